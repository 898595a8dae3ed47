"""SCOOP's broker behind keys, with an eye on which worker holds which task."""

import pickle
import sys
import threading
import time
from collections import Counter, deque
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count

import zmq
from zmq.utils import z85

from evomed import EvomedError
from evomed_plugins.backends.cluster import scoop_internals as scoop
from evomed_plugins.backends.cluster.link import Link
from evomed_plugins.backends.cluster.scoop_internals import CALL, INIT, LISTEN, RETIRE, TASK, Keys
from evomed_plugins.backends.tasks import failure, success
from evomed_plugins.cli import tell

MAX_RETRIES = 3
SECONDS_BETWEEN_CHECKS = 0.05
# Slow to import, and known to do nothing else when they are.
PRELOADED = ("evomed", "evomed_learn", "evomed_plugins", "numba", "scipy", "sklearn")


class _Closed(Exception):
    """Ends the broker's loop."""


@dataclass(eq=False)
class _Worker:
    link: Link
    joined: bool = False
    tasks: dict[tuple[bytes, int], "_Task"] = field(default_factory=dict)


@dataclass(eq=False)
class _Task:
    name: bytes
    message: bytes
    losses: int = 0


class Broker(threading.Thread):
    """Runs SCOOP's broker, and stands in for its socket so as to see each message.

    SCOOP decides who runs what. This class hands it a lost worker's tasks anew.
    """

    def __init__(self) -> None:
        super().__init__(name="evomed-broker", daemon=True)
        self._scoop = scoop.ScoopBroker(self, self._announce)
        self._socket = self._scoop.socket
        self._key_requests = self._socket.context.socket(zmq.REP)
        self._key_requests.bind("inproc://zeromq.zap.01")
        public, self._socket.curve_secretkey = zmq.curve_keypair()
        self.keys = Keys(*(key.decode() for key in (public, *zmq.curve_keypair())))
        self._socket.curve_server, self._socket.ipv6, self._socket.backlog = True, False, 4096
        self.port: int = self._socket.bind_to_random_port("tcp://127.0.0.1")
        self._poller = zmq.Poller()
        for socket in self._socket, self._key_requests:
            self._poller.register(socket, zmq.POLLIN)
        self._links: list[Link] = []
        self._workers: dict[bytes, _Worker] = {}
        self._gone: set[bytes] = set()
        self._listeners: list[bytes] = []
        self._failed_starts: Counter[Link] = Counter()
        self._numbers = count(1)
        # By the pickled future, which is all of a task that SCOOP sends to a worker.
        self._tasks: dict[bytes, _Task] = {}
        self._to_repeat: deque[_Task] = deque()
        self._imported: set[str] = set()
        self.was_used = False
        self._next_check, self._closing, self._last_loss = 0.0, False, ""

    def serve(self, links: list[Link]) -> None:
        """Begin to serve. The hosts fork their workers when the first task comes."""
        self._links = list(links)
        self.start()

    def run(self) -> None:
        with suppress(_Closed):
            self._scoop.run()

    def close(self) -> None:
        self._closing = True
        if self.is_alive():
            self.join()
        self._socket.context.destroy(0)

    def poll(self, timeout: int) -> bool:
        return True

    def recv_multipart(self) -> list[bytes]:
        """The next message for SCOOP's broker."""
        while not self._closing:
            if time.monotonic() >= self._next_check:
                self._check_hosts()
            if self._to_repeat:
                task = self._to_repeat.popleft()
                self._tasks[task.message] = task
                return [b"", TASK, task.name, task.message]
            ready = dict(self._poller.poll(int(1000 * SECONDS_BETWEEN_CHECKS)))
            if self._key_requests in ready:
                self._check_key()
            if self._socket in ready and self._note(message := self._socket.recv_multipart()):
                return list(message)
        raise _Closed

    def send_multipart(self, message: list[bytes]) -> None:
        address, kind, *_ = message
        delivered = self._send(message)
        if kind == TASK:
            task = self._tasks.pop(message[2])
            if delivered:
                self._workers[address].tasks[pickle.loads(task.name)] = task
            else:
                self._to_repeat.append(task)

    def _send(self, message: list[bytes]) -> bool:
        if message[0] in self._gone:
            return False
        try:
            self._socket.send_multipart(message, copy=False)
        except zmq.ZMQError as error:
            if error.errno != zmq.EHOSTUNREACH:
                raise
            return False
        return True

    def _announce(self, message: list[bytes]) -> None:
        self._listeners = [each for each in self._listeners if self._send([each, *message])]

    def _check_key(self) -> None:
        """Answer ZeroMQ's question whether to admit a client (ZAP, RFC 27)."""
        version, request, *_, mechanism, key = self._key_requests.recv_multipart()
        admitted = mechanism == b"CURVE" and key == z85.decode(self.keys.public.encode())
        self._key_requests.send_multipart(
            [version, request, b"200" if admitted else b"400", b"", b"", b""]
        )

    def _note(self, message: list[bytes]) -> bool:
        """Act on a message, and tell whether SCOOP's broker needs it too."""
        sender, kind, *parts = message
        worker = self._workers.get(sender)
        # Such a worker's tasks have been handed out again, and each must be answered once.
        if sender in self._gone:
            return False
        if kind in (TASK, scoop.REPLY) and worker:
            worker.tasks.pop(pickle.loads(parts[0] if kind == TASK else parts[1]), None)
            self._scoop.forget(sender)
        if kind == TASK:
            self._tasks[parts[1]] = _Task(parts[0], parts[1])
            if not self.was_used:
                self._start_workers()
        elif kind == INIT and worker:
            worker.joined = True
        elif kind == LISTEN:
            self._listeners.append(sender)
            self._send([sender, b""])
        elif kind == CALL:
            self._send([sender, _answer(parts[0])])
        elif kind == RETIRE and worker:
            worker.link.send("end", sender.decode())
            self._remove_worker(sender, "it was interrupted")
            self._start_worker(worker.link)
        return kind not in (LISTEN, CALL, RETIRE)

    def _check_hosts(self) -> None:
        if not self.was_used:
            self._share_imports()
        for link in list(self._links):
            link.pass_output_on()
            for kind, *details in link.reports():
                if kind == "died":
                    self._replace(*details)
            if self._failed_starts[link] > MAX_RETRIES * link.workers:
                self._drop_host(link, "its workers die as they start")
            elif failure_cause := link.failure_cause():
                self._drop_host(link, failure_cause)
        for message in () if self._links else self._scoop.unassigned():
            error = EvomedError(f"no host is left; the last was {self._last_loss}")
            self._send(scoop.failed(self._tasks.pop(message).name, error))
        self._next_check = time.monotonic() + SECONDS_BETWEEN_CHECKS

    def _share_imports(self) -> None:
        """Have each host import what this process does, meanwhile and once for all its workers."""
        followed = (name for name in list(sys.modules) if name.partition(".")[0] in PRELOADED)
        if new := [name for name in followed if name not in self._imported]:
            self._imported.update(new)
            for link in self._links:
                link.send("import", new)

    def _start_workers(self) -> None:
        self._share_imports()
        self.was_used = True
        for link in self._links:
            for _ in range(link.workers):
                self._start_worker(link)

    def _start_worker(self, link: Link) -> None:
        name = f"{link.host.name[:200]}/{next(self._numbers)}"
        self._workers[name.encode()] = _Worker(link)
        link.send("start", name)

    def _replace(self, name: str, exit_code: int) -> None:
        if worker := self._workers.get(name.encode()):
            link = worker.link
            how = f"exit code {exit_code}" if exit_code >= 0 else f"signal {-exit_code}"
            tell(f"warning: a worker on {link.host.name} died ({how}); starting another")
            self._failed_starts[link] = 0 if worker.joined else self._failed_starts[link] + 1
            self._remove_worker(name.encode(), f"{how} on {link.host.name}")
            self._start_worker(link)

    def _drop_host(self, link: Link, cause: str) -> None:
        self._links.remove(link)
        link.close()
        self._last_loss = f"{link.host.name} ({cause})"
        tell(f"warning: lost the host {self._last_loss}")
        for name in [name for name, worker in self._workers.items() if worker.link is link]:
            self._remove_worker(name, f"the host {self._last_loss}")

    def _remove_worker(self, name: bytes, cause: str) -> None:
        self._gone.add(name)
        for (owner, _), task in self._workers.pop(name).tasks.items():
            # A task that was started by a lost one is started again with it.
            if owner in self._gone:
                continue
            task.losses += 1
            if task.losses <= MAX_RETRIES:
                self._to_repeat.append(task)
            else:
                lost = f"a task lost its worker {task.losses} times, last to {cause}"
                error = EvomedError(f"{lost}; it may crash or run out of memory")
                self._send(scoop.failed(task.name, error))


def _answer(call: bytes) -> bytes:
    try:
        return success(pickle.loads(call)())
    except Exception as error:
        return failure(error)
