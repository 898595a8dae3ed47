"""Which hosts to use: a host file, or the current SLURM allocation."""

import os
import re
import socket
import subprocess
import sys
from dataclasses import dataclass

from evomed import EvomedError, check_number
from evomed_plugins.files import read_limited

MAX_WORKERS = 1024
MAX_FILE_BYTES = 2**20
# ssh may hand a name to a shell, through `%h` in a ProxyCommand.
NAME = re.compile(r"[\w:][\w.@:-]*", re.ASCII)
RANGES = re.compile(r"\w[\w.,\[\]-]*", re.ASCII)
LINE = re.compile(r"([^\s=]+)(?:(?:\s+slots\s*=\s*|\s*=\s*|\s+)(\d{1,9}))?(?:\s+([~/].*))?")


@dataclass(frozen=True)
class Host:
    """A machine, as ssh knows it.

    Parameters
    ----------
    workers : int, optional
        By default one for each of its cores.
    python : str
        The interpreter there; by default the path that it has here.
    """

    name: str = "localhost"
    workers: int | None = None
    python: str = sys.executable

    def __post_init__(self) -> None:
        if not NAME.fullmatch(self.name):
            raise EvomedError(f"{self.name!r} is no host name")
        if self.workers is not None:
            check_number(f"workers on {self.name}", self.workers, 1, MAX_WORKERS, whole=True)

    @property
    def is_local(self) -> bool:
        own = socket.gethostname().lower()
        return self.name.lower() in ("localhost", "127.0.0.1", "::1", own, own.partition(".")[0])


def read_hosts(source: str | os.PathLike[str]) -> list[Host]:
    """The hosts in a file of lines `NAME [WORKERS] [PYTHON]`, or for "slurm" the job's."""
    if source == "slurm":
        return _allocation()
    text = read_limited(source, MAX_FILE_BYTES, "a host file").decode(errors="replace")
    hosts: list[Host] = []
    for number, line in enumerate(text.splitlines(), 1):
        try:
            hosts += _read_line(re.split(r"(?:^|\s)#", line)[0].strip())
        except EvomedError as error:
            raise EvomedError(f"{source}, line {number}: {error}") from error
    if not hosts:
        raise EvomedError(f"{source} names no host")
    return _merged(hosts)


def _read_line(line: str) -> list[Host]:
    if not line:
        return []
    if not (match := LINE.fullmatch(line)):
        raise EvomedError(f"expected NAME [WORKERS] [/PATH/TO/PYTHON], not {line[:80]!r}")
    name, workers, python = match.groups()
    names = _expand(name) if "[" in name else [name]
    # As in SCOOP, 0 stands for every core.
    return [Host(each, int(workers or 0) or None, python or sys.executable) for each in names]


def _merged(hosts: list[Host]) -> list[Host]:
    """A host that is named on several lines gets one worker for each that has no count."""
    lines: dict[tuple[str, str], list[Host]] = {}
    for host in hosts:
        lines.setdefault((host.name, host.python), []).append(host)
    return [
        Host(name, sum(host.workers or 1 for host in same), python) if same[1:] else same[0]
        for (name, python), same in lines.items()
    ]


def _allocation() -> list[Host]:
    """A worker for each CPU of each task, in every component of a heterogeneous job."""
    groups = [f"_HET_GROUP_{n}" for n in range(int(os.environ.get("SLURM_HET_SIZE", 0)))] or [""]
    return _merged([host for group in groups for host in _component(group)])


def _component(group: str) -> list[Host]:
    names = (f"SLURM_{name}{group}" for name in ("JOB_NODELIST", "TASKS_PER_NODE", "CPUS_PER_TASK"))
    nodes, tasks, cpus = map(os.environ.get, names)
    if not (nodes and tasks):
        raise EvomedError(
            f"--hosts slurm works inside a SLURM job, but SLURM_JOB_NODELIST{group} or "
            f"SLURM_TASKS_PER_NODE{group} is not set"
        )
    listed = _expand(nodes)
    # "2(x3),1" stands for 2, 2, 2, 1.
    repeats = re.findall(r"(\d+)(?:\(x(\d+)\))?", tasks)
    counts = [int(count) for count, times in repeats for _ in range(int(times or 1))]
    if len(counts) != len(listed):
        raise EvomedError(f"SLURM_TASKS_PER_NODE{group}={tasks} does not fit the nodes {nodes}")
    # SLURM's name for a node need not be one that ssh knows.
    known = dict(re.findall(r"NodeName=(\S+).*?NodeHostName=(\S+)", _scontrol("node", nodes), re.S))
    known[os.environ.get("SLURMD_NODENAME", "")] = "localhost"
    pairs = zip(listed, counts, strict=True)
    return [Host(known.get(name, name), count * int(cpus or 1)) for name, count in pairs]


def _expand(ranges: str) -> list[str]:
    """The names in a list of SLURM's, such as node[01-04]."""
    return _scontrol("hostnames", ranges).split()


def _scontrol(what: str, ranges: str) -> str:
    if not RANGES.fullmatch(ranges):
        raise EvomedError(f"{ranges!r} is no list of hosts")
    command = ["scontrol", "show", what, ranges]
    try:
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError) as error:
        # A site may hide its nodes' details.
        if what == "node":
            return ""
        cause = str(getattr(error, "stderr", None) or error).strip()
        raise EvomedError(f"SLURM's scontrol could not list {ranges}: {cause}") from error
