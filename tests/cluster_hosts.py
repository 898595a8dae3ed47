"""A head and three hosts: network namespaces on a bridge of their own, each with an sshd."""

import os
import secrets
import shlex
import shutil
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

HOSTS = ("ada", "bo", "cy")
SSHD = "/usr/sbin/sshd"
EVOMED = [sys.executable, "-m", "evomed_plugins"]
# Ports are forwarded as openly as an sshd allows, and not at all on port 23.
SSHD_CONFIG = """
ListenAddress {address}:22
ListenAddress {address}:23
HostKey {folder}/host_key
AuthorizedKeysFile {folder}/user_key.pub
PidFile none
StrictModes no
PasswordAuthentication no
PermitUserRC no
GatewayPorts yes
SetEnv TEST_HOST={name} HOME={folder} {blas}
Match LocalPort 23
    AllowStreamLocalForwarding no
"""
SSH_CONFIG = """
Host closed
    Port 24
Host strict
    Port 23
Host stranger
    HostKeyAlias stranger
Host *
    HostName 10.77.0.2
    HostKeyAlias known
    StrictHostKeyChecking no
    UserKnownHostsFile {folder}/known_hosts
    GlobalKnownHostsFile none
    IdentityFile {folder}/user_key
    IdentitiesOnly yes
    IdentityAgent none
    KexAlgorithms curve25519-sha256
"""


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return found


def meet(folder):
    """Wait for the other worker, or the first to start would take every task."""
    (folder / f"worker {os.getpid()}").touch()
    while len(list(folder.glob("worker *"))) < 2:
        time.sleep(0.01)


def is_running(process):
    try:
        return Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def run(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def why_not():
    """The reason why no hosts can be made here, if any."""
    if sys.platform != "linux" or os.geteuid():
        return "making network namespaces needs root on Linux"
    if missing := [tool for tool in ("ip", "ss", "ssh", SSHD) if not shutil.which(tool)]:
        return f"needs {', '.join(missing)}"
    if subprocess.run(["unshare", "--net", "--mount", "true"], capture_output=True).returncode:
        return "this root may not make namespaces"
    return None


class Cluster:
    """`disk` is a folder that only the head sees. All of them see the rest of `folder`."""

    def __init__(self, folder):
        self.folder, self.disk, self.servers = folder, folder / "disk", {}
        prefix = f"evomed-{secrets.token_hex(4)}"
        self.spaces = {name: f"{prefix}-{name}" for name in ("head", *HOSTS)}

    def inside(self, name, *command):
        return ["ip", "netns", "exec", self.spaces[name], *map(str, command)]

    def ip(self, name, words):
        run("ip", "-n", self.spaces[name], *words.split())

    def start(self, *command, **variables):
        """Run a command on the head, as a terminal would."""
        path = f"{self.folder / 'bin'}:{os.environ['PATH']}"
        return subprocess.Popen(
            self.inside("head", *command),
            cwd=self.disk,
            env=os.environ | {"PATH": path} | variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )

    def processes(self):
        """Those of all four, but for the listening sshds."""
        found = (run("ip", "netns", "pids", space).split() for space in self.spaces.values())
        return {int(each) for some in found for each in some} - set(self.servers.values())

    def listening(self, name):
        lines = run(*self.inside(name, "ss", "-Hlntu")).splitlines()
        return {line.split()[4] for line in lines}

    def plug(self, name, state):
        self.ip("head", f"link set dev {name} {state}")

    def clear(self):
        def ended():
            for process in (left := self.processes()):
                with suppress(ProcessLookupError):
                    os.kill(process, signal.SIGKILL)
            return not left

        wait_for(ended)

    def build(self, stack):
        folder = self.folder
        self.disk.mkdir()
        for key in "host_key", "user_key":
            run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key)
        (folder / "known_hosts").write_text("known " + (folder / "host_key.pub").read_text())
        (folder / "bin").mkdir()
        wrapper = shlex.join([shutil.which("ssh"), "-F", str(folder / "ssh_config")])
        (folder / "bin/ssh").write_text(f'#!/bin/sh\nexec {wrapper} "$@"\n')
        (folder / "bin/ssh").chmod(0o755)
        for name, space in self.spaces.items():
            run("ip", "netns", "add", space)
            stack.callback(run, "ip", "netns", "delete", space)
            self.ip(name, "link set lo up")
        stack.callback(self.clear)
        self.ip("head", "link add hub type bridge")
        self.ip("head", "address add 10.77.0.1/24 dev hub")
        self.plug("hub", "up")
        addresses = {name: f"10.77.0.{number}" for number, name in enumerate(HOSTS, 2)}
        entries = [f"Host {name}\n    HostName {address}\n" for name, address in addresses.items()]
        (folder / "ssh_config").write_text("".join(entries) + SSH_CONFIG.format(folder=folder))
        for name, address in addresses.items():
            self._add_host(name, address, stack)
        wait_for(lambda: all(len(self.listening(name)) == 2 for name in HOSTS))

    def _add_host(self, name, address, stack):
        self.ip("head", f"link add name {name} type veth peer name cable netns {self.spaces[name]}")
        self.ip("head", f"link set dev {name} master hub up")
        self.ip(name, f"address add {address}/24 dev cable")
        self.ip(name, "link set cable up")
        config = self.folder / f"sshd_{name}"
        # These choose BLAS's kernels, and so the last digits of results.
        blas = " ".join(f"{k}={v}" for k, v in os.environ.items() if k.startswith("OPENBLAS_"))
        facts = {"address": address, "folder": self.folder, "name": name, "blas": blas}
        config.write_text(SSHD_CONFIG.format(**facts))
        # `ip netns exec` keeps these mounts from the machine.
        mounts = 'mount -t tmpfs none /run && mkdir /run/sshd && mount -t tmpfs none "$0"'
        server = SSHD, "-D", "-f", config, "-E", f"{config}.log"
        command = self.inside(name, "sh", "-c", f'{mounts} && exec "$@"', self.disk, *server)
        process = stack.enter_context(subprocess.Popen(command, stdin=subprocess.DEVNULL))
        stack.callback(process.kill)
        self.servers[name] = process.pid


@contextmanager
def three_hosts(folder):
    with ExitStack() as stack:
        cluster = Cluster(folder)
        cluster.build(stack)
        yield cluster
