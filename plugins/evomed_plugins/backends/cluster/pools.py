"""The two kinds of SCOOP pool: one that we start, and one of `python -m scoop`."""

import os
import sys
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from functools import cache, partial
from importlib.util import decode_source
from pathlib import Path
from typing import Any

from evomed import EvomedError
from evomed_plugins.backends import tasks
from evomed_plugins.backends.cluster import scoop_internals as scoop
from evomed_plugins.backends.cluster import work
from evomed_plugins.backends.cluster.broker import Broker
from evomed_plugins.backends.cluster.hosts import Host
from evomed_plugins.backends.cluster.link import Link, connect
from evomed_plugins.cli import tell

SECONDS_TO_END = 5


class Pool(ABC):
    """What `ScoopPool` needs beyond `scoop.futures`.

    Attributes
    ----------
    shared_key : str or None
        The key of the last shared value.
    perform : function
        What a worker runs, given the number of the call of `map`, that key and the work.
    """

    shared_key: str | None = None
    perform: Callable[[int, str, bytes], bytes]

    @abstractmethod
    def share(self, key: str, data: bytes) -> None:
        """Let workers get this shared value in place of the last."""

    def abandon(self, call: int, futures: list[Any]) -> None:
        """Stop the tasks of a call as far as possible. No later call will hear of them."""
        scoop.abandon(futures)


class OwnPool(Pool):
    def __init__(self, links: list[Link], broker: Broker) -> None:
        self.links, self.perform, self.broker = links, work.perform, broker

    def share(self, key: str, data: bytes) -> None:
        work.shared_values, self.shared_key = {key: data}, key

    def abandon(self, call: int, futures: list[Any]) -> None:
        for link in self.links:
            link.send("abandon", call)
        super().abandon(call, futures)


class _StockPool(Pool):
    def __init__(self) -> None:
        self.perform = _perform_with_constant
        tell(
            "warning: `python -m scoop` opens ports on every interface, through which anyone who "
            "reaches them can run code as you. Use `evomed launch` instead"
        )

    def share(self, key: str, data: bytes) -> None:
        if self.shared_key:
            scoop.set_constant(self.shared_key, b"")
        scoop.set_constant(key, data)
        self.shared_key = key


def _perform_with_constant(call: int, key: str, work: bytes) -> bytes:
    return tasks.perform(key, partial(scoop.constant, key), work)


_own: OwnPool | None = None
_stock = cache(_StockPool)


def current_pool() -> Pool | None:
    """The pool of the origin. SCOOP's own serves only the script's greenlet, not its tasks."""
    on_main_thread = threading.current_thread() is threading.main_thread()
    return _own or (_stock() if on_main_thread and scoop.in_script() else None)


@contextmanager
def open_pool(hosts: Sequence[Host], script: Sequence[str] = ()) -> Iterator[OwnPool]:
    """Check the hosts and start their workers. Within the block, runs use them by themselves.

    Parameters
    ----------
    script : list of str
        The path and arguments of the script whose functions `scoop.futures` may be given.
    """
    global _own
    if not hasattr(os, "fork"):
        raise EvomedError("a pool needs Linux or macOS; on this system use n_jobs or --jobs")
    if sys.modules["scoop"].IS_RUNNING:
        raise EvomedError("this program already runs on a SCOOP pool")
    if not hosts:
        raise EvomedError("a pool needs a host")
    folders = [str(Path(path).resolve().parent) for path in script[:1]]
    setup: dict[str, Any] = {
        "script": script and (script, decode_source(Path(script[0]).read_bytes())),
        "folder": str(Path.cwd()),
    }
    links: list[Link] = []
    with ExitStack() as stack:
        stack.callback(_close, links)
        stack.callback((broker := Broker()).close)
        connect(hosts, broker.port, links)
        setup |= {
            "size": (size := sum(link.workers for link in links)),
            "keys": asdict(broker.keys),
        }
        for link in links:
            paths = folders + (list(map(str, sys.path)) if link.is_local else [])
            link.send("setup", setup | {"address": link.address, "paths": paths})
        broker.serve(links)
        stack.callback(scoop.leave)
        address = f"tcp://127.0.0.1:{broker.port}"
        scoop.join(scoop.OriginQueue, scoop.ORIGIN, address, broker.keys, size).broker = broker
        try:
            yield (_own := OwnPool(links, broker))
        finally:
            _own, work.shared_values = None, {}


def _close(links: list[Link]) -> None:
    for link in links:
        link.disconnect()
    deadline = time.monotonic() + SECONDS_TO_END
    for link in links:
        link.close(deadline)
