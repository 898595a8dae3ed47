"""The launcher's connection to one host's agent, and the check of all hosts."""

import math
import os
import secrets
import shlex
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from evomed import EvomedError
from evomed.algorithm import count_jobs
from evomed_plugins.backends.cluster import agent
from evomed_plugins.backends.cluster.hosts import Host
from evomed_plugins.backends.tasks import THREAD_LIMITS

# An sshd, such as a jump host's, refuses more than ten logins at once.
MAX_LOGINS = 8
SSH_OPTIONS = (
    "BatchMode=yes",
    "StrictHostKeyChecking=yes",
    # An open master connection is used, but none is left behind.
    "ControlMaster=no",
    "ClearAllForwardings=no",
    "RemoteCommand=none",
)


def host_timeout() -> float:
    """The seconds of silence after which a host counts as lost."""
    text = os.environ.get("EVOMED_HOST_TIMEOUT", "30")
    with suppress(ValueError):
        if 1 <= float(text) <= 86400:
            return float(text)
    raise EvomedError(f"EVOMED_HOST_TIMEOUT must be from 1 to 86400 seconds, not {text!r}")


class Link:
    """An agent, started directly or through ssh.

    Attributes
    ----------
    address : str
        Where that host's workers find the broker.
    """

    def __init__(self, host: Host, port: int) -> None:
        self.host, self.is_local, self.timeout = host, host.is_local, host_timeout()
        self.workers = host.workers or count_jobs(-1)
        self.address = f"tcp://127.0.0.1:{port}"
        command = [host.python.removeprefix("~/"), "-P", "-m", agent.__name__]
        if self.is_local:
            command[0] = sys.executable
        else:
            # A socket file that only its owner can open. An sshd with `GatewayPorts yes` would
            # open a forwarded port on every interface, whatever we ask for.
            self.tunnel = f"/tmp/evomed-{secrets.token_hex(12)}"
            self.address = f"ipc://{self.tunnel}"
            options = [*SSH_OPTIONS, f"ServerAliveInterval={math.ceil(self.timeout)}"]
            remote = f"{shlex.join(command)}; rm -f {self.tunnel}"
            command = ["ssh", "-T", *(f"-o{option}" for option in options)]
            command += ["-R", f"{self.tunnel}:127.0.0.1:{port}", "--", host.name, remote]
        pipes: dict[str, Any] = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        # In a session of its own, so that a terminal's Ctrl-C reaches the launcher alone.
        process: Any = subprocess.Popen(command, start_new_session=True, **pipes)
        self._process = process
        self._reports = agent.Lines(self._process.stdout.fileno())
        self._output = agent.Lines(self._process.stderr.fileno())
        self._heard, self._lock = time.monotonic(), threading.Lock()
        # Before anything there imports numpy.
        self.send("limit", THREAD_LIMITS)

    def send(self, *message: object) -> None:
        with self._lock, suppress(OSError, ValueError):
            self._process.stdin.write(agent.line_of(*message))
            self._process.stdin.flush()

    def reports(self) -> list[list[Any]]:
        if reports := self._reports.messages():
            self._heard = time.monotonic()
        return reports

    def output(self) -> list[str]:
        """What ssh, the agent and the tasks have printed since the last call."""
        return [line.decode(errors="replace").rstrip() for line in self._output.raw()]

    def pass_output_on(self) -> None:
        for line in self.output():
            with suppress(OSError):
                print(line if self.is_local else f"{self.host.name}: {line}", file=sys.stderr)

    def failure_cause(self) -> str | None:
        """Why the host is lost, if it is. Ask right after `reports`."""
        if self._reports.ended:
            return "its agent ended" if self.is_local else "the connection ended"
        if not self.is_local and time.monotonic() - self._heard > self.timeout:
            return f"no answer for {self.timeout:g} s"
        return None

    def disconnect(self) -> None:
        """Make the agent end its workers and itself."""
        with self._lock, suppress(OSError):
            self._process.stdin.close()

    def close(self, deadline: float = 0) -> None:
        """Give a remote agent until the deadline to end, and leave no process here."""
        if self._process.stdout.closed:
            return
        self.disconnect()
        while not self.is_local and time.monotonic() < deadline and not self._reports.ended:
            self.reports()
            time.sleep(0.005)
        with suppress(OSError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        self.pass_output_on()
        self._process.stdout.close()
        self._process.stderr.close()


def connect(hosts: Sequence[Host], port: int, links: list[Link]) -> None:
    """Add a link for each host. If any is unfit, raise an error that names each such one."""
    waiting, problems = list(hosts), []
    said: dict[Link, list[str]] = {}
    while waiting or said:
        while waiting and len(said) < MAX_LOGINS:
            links.append(link := Link(waiting.pop(0), port))
            if not link.is_local:
                link.send("check", link.tunnel)
                said[link] = []
        for link in list(said):
            facts = [report[1:] for report in link.reports() if report[0] == "facts"]
            said[link] += link.output()
            if facts:
                versions, cores, has_tunnel = facts[0]
                link.workers = link.host.workers or cores
                problem = _incompatibility(versions, has_tunnel)
            elif problem := link.failure_cause():
                problem = " ".join(said[link][-3:]) or problem
            else:
                continue
            del said[link]
            problems += [f"host {link.host.name}: {problem}"] if problem else []
        time.sleep(0.005)
    if problems:
        raise EvomedError("; ".join(sorted(problems)))


def _incompatibility(theirs: dict[str, str], has_tunnel: bool) -> str | None:
    if differences := [
        f"{name} is {theirs.get(name, 'missing')} there and {version} here"
        for name, version in agent.versions().items()
        if theirs.get(name) != version
    ]:
        return ", ".join(differences)
    if not has_tunnel:
        return "its sshd refuses to forward a socket (see AllowStreamLocalForwarding there)"
    return None
