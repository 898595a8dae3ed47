"""All that imports or patches SCOOP 0.7.2.0. Its workers and origin talk to our broker alone."""

import logging
import pickle
import random
import signal
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from types import SimpleNamespace
from typing import Any

import zmq

from evomed import EvomedError
from evomed_plugins.backends.tasks import WorkerTraceback, outcome, pack

# SCOOP's source has invalid escape sequences.
with warnings.catch_warnings(action="ignore"):
    import scoop
    from scoop import _control, _types, shared
    from scoop import futures as futures
    from scoop._comm.scoopzmq import ZMQCommunicator
    from scoop.broker import brokerzmq, structs

INIT, REPLY, TASK = brokerzmq.INIT, brokerzmq.REPLY, brokerzmq.TASK
# Our messages to the broker, beside SCOOP's.
LISTEN, CALL, RETIRE = b"listen", b"call", b"retire"
ORIGIN = "origin"
SECONDS_FOR_A_CONSTANT = 1


@dataclass(frozen=True)
class Keys:
    """The broker's public CURVE key, and the one pair that it admits."""

    broker: str
    public: str = field(repr=False)
    secret: str = field(repr=False)


class ScoopBroker(brokerzmq.Broker):  # type: ignore[misc]
    """SCOOP's broker with no port yet. It reaches its `socket` only through a stand-in."""

    def __init__(self, stand_in: object, announce: Callable[[list[bytes]], None]) -> None:
        # SCOOP's way to make a logger would disable all others.
        logger = logging.Logger("scoop.broker", logging.WARNING)
        logger.addHandler(logging.StreamHandler())
        brokerzmq.utils = SimpleNamespace(initLogging=lambda *_, **__: logger)
        super().__init__("inproc://tasks", "inproc://constants")
        vars(self)["info_socket"].close()
        self.socket, self.task_socket = vars(self)["task_socket"], stand_in
        self.info_socket = SimpleNamespace(send_multipart=announce)

    def forget(self, worker: bytes) -> None:
        """SCOOP's own record of who has what is never read."""
        self.assigned_tasks.pop(worker, None)

    def unassigned(self) -> Iterator[bytes]:
        while self.unassigned_tasks:
            yield self.unassigned_tasks.popleft()[1]


def failed(name: bytes, error: Exception) -> list[bytes]:
    """The reply of a task that has raised this error."""
    future = _types.Future.__new__(_types.Future)
    vars(future).update(dict.fromkeys(["parentId", "callable", "executor", "resultValue"]))
    vars(future).update(id=pickle.loads(name), children={}, isDone=True, exceptionValue=error)
    return [future.id[0], REPLY, pickle.dumps(future)]


class Communicator(ZMQCommunicator):  # type: ignore[misc]
    """Encrypted connections to the broker. It listens nowhere, so the broker relays replies."""

    def __init__(self, name: str, address: str, keys: Keys) -> None:
        self.name, self.address, self.keys = name.encode(), address, keys
        # SCOOP draws a port from the global generator.
        state = random.getstate()
        super().__init__()
        random.setstate(state)

    def createZMQSocket(self, kind: int) -> Any:
        scoop.worker = self.name
        socket = super().createZMQSocket(zmq.DEALER if kind == zmq.SUB else kind)
        socket.linger = 0
        if kind == zmq.ROUTER:
            socket.bind = lambda address: None
        else:
            socket.curve_serverkey = self.keys.broker.encode()
            socket.curve_publickey = self.keys.public.encode()
            socket.curve_secretkey = self.keys.secret.encode()
        return socket

    def _addBroker(self, broker: Any) -> None:
        self.broker_set.add(broker)
        self.socket.connect(self.address)
        # In place of a subscription, which can miss a constant that is set while it begins.
        self.infoSocket.connect(self.address)
        self.infoSocket.send(LISTEN)
        self.infoSocket.recv()

    def addPeer(self, peer: bytes) -> None:
        """Peers cannot be reached."""

    def _sendReply(self, destination: bytes, name: bytes, future: bytes) -> None:
        """One message, so that no worker can die between its reply and being done."""
        self.socket.send_multipart([REPLY, future, name, destination])

    def _reportFutures(self) -> None:
        """The broker keeps track, and this would use a socket from a second thread."""

    def shutdown(self) -> None:
        """Only the launcher ends the pool."""

    def recvFuture(self) -> Iterator[Any]:
        self.pumpInfoSocket()
        while self.socket.poll(0):
            future = self._recv()
            if trace := getattr(future, "exceptionTraceback", None):
                future.exceptionValue.__cause__ = WorkerTraceback(f"\n{trace}")
            yield future

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Run a function in the broker's thread. An interrupt spoils only this call's socket."""
        with self.createZMQSocket(zmq.DEALER) as socket:
            socket.connect(self.address)
            socket.send_multipart([CALL, pack(partial(function, *arguments))])
            return outcome(socket.recv())


class WorkerQueue(_types.FutureQueue):  # type: ignore[misc]
    def askForPreviousFutures(self) -> None:
        """The broker repeats lost tasks. SCOOP's own search repeats healthy ones as well."""

    interrupted = False

    def sendResult(self, future: Any) -> None:
        try:
            super().sendResult(future)
        except Exception as error:
            future.resultValue = None
            future.exceptionValue = EvomedError(f"a task's result must be picklable: {error}")
            super().sendResult(future)
        if self.interrupted:
            # The interrupt may have left a module half imported, so a fresh worker takes over.
            self.socket.socket.send(RETIRE)
            threading.Event().wait()


class OriginQueue(_types.FutureQueue):  # type: ignore[misc]
    """The origin runs no tasks, so none can kill it, and it needs no greenlets."""

    broker: threading.Thread

    def __bool__(self) -> bool:
        """SCOOP takes a false controller for none."""
        return True

    def append(self, future: Any) -> None:
        if future._ended():
            super().append(future)
        else:
            with _uninterrupted():
                self.socket.sendFuture(future)

    def updateQueue(self) -> None:
        with _uninterrupted():
            super().updateQueue()

    def requestFuture(self) -> None:
        """The origin asks for no work."""

    def askForPreviousFutures(self) -> None:
        if not self.broker.is_alive():
            raise EvomedError("the pool's broker has failed")

    def switch(self, waiting: Any) -> Any:
        """Stand in for SCOOP's controller: wait for the next future that ends."""
        return self.pop()


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Hold Ctrl-C back, as half a message would spoil the connection."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    held: list[int] = []
    handler = signal.signal(signal.SIGINT, lambda number, _: held.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if held:
            signal.raise_signal(signal.SIGINT)


def join(kind: type, name: str, address: str, keys: Keys, size: int) -> Any:
    """Make this process a member of the pool, as SCOOP's bootstrap does. Return its queue."""
    scoop.IS_ORIGIN, scoop.SIZE, scoop.MAIN_MODULE = name == ORIGIN, size, __name__
    scoop.BROKER = structs.BrokerInfo("127.0.0.1", 1, 1, "127.0.0.1")
    scoop.logger = logging.getLogger("scoop")
    _types.Communicator = partial(Communicator, name, address, keys)
    queue = _control.execQueue = kind()
    if scoop.IS_ORIGIN:
        futures._controller, _control.current = queue, _types.Future((-1, 0), None)
    scoop.IS_RUNNING = True
    return queue


def leave() -> None:
    """Undo the origin's `join`."""
    scoop.IS_RUNNING = False
    if _control.execQueue is not None:
        _control.execQueue.socket.ZMQcontext.destroy(0)
    _control.execQueue = _control.current = futures._controller = None
    _control.futureDict.clear()


def run_tasks() -> None:
    """SCOOP's worker loop, which never returns."""
    futures._startup(None)


def abandon(some: list[Any]) -> None:
    for future in some:
        future.index = None
        if future in _control.execQueue.ready:
            _control.execQueue.ready.remove(future)
        future.isDone |= future.cancel()


def in_script() -> bool:
    return bool(_control.current.parentId == (-1, 0))


def set_constant(name: str, value: bytes) -> None:
    """`shared.setConst` would send the value again every 0.1 s, and never free the last one."""
    _control.execQueue.socket.sendVariable(name, value)


def constant(name: str) -> bytes:
    """A constant under `python -m scoop`, whose workers miss one that is set as they join."""
    if found := shared.getConst(name, SECONDS_FOR_A_CONSTANT):
        return bytes(found)
    with _control.execQueue.socket.createZMQSocket(zmq.DEALER) as socket:
        socket.connect(f"tcp://{scoop.BROKER.hostname}:{scoop.BROKER.task_port}")
        socket.send_multipart([INIT, pickle.dumps({})])
        (_, constants), _ = socket.recv_multipart(), socket.recv()
    by_owner = pickle.loads(constants).values()
    known = {pickle.loads(key): value for some in by_owner for key, value in some.items()}
    return bytes(pickle.loads(known[name]))
