"""The options `--workers` and `--hosts`, for any command."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from evomed import EvomedError
from evomed_plugins.cli import tell

Run = Callable[[Namespace], None]


def add_worker_arguments(parser: ArgumentParser, *, required: bool = False) -> None:
    add = parser.add_mutually_exclusive_group(required=required).add_argument
    add("--workers", type=int, metavar="N", help="spread the work over N processes here")
    add("--hosts", metavar="FILE", help="spread it over the hosts in this file, or 'slurm'")


@contextmanager
def workers_of(arguments: Namespace, script: Sequence[str] = ()) -> Iterator[None]:
    """Run the block on the pool that the options ask for."""
    from evomed_plugins.backends.cluster.hosts import Host, read_hosts
    from evomed_plugins.backends.cluster.pools import open_pool

    here = arguments.hosts is None
    hosts = [Host(workers=arguments.workers)] if here else read_hosts(arguments.hosts)
    with open_pool(hosts, script) as pool:
        yield
        if not pool.broker.was_used:
            tell(
                "warning: the workers got no task. Only islands, dear fitness, ensemble members "
                "and folds are spread, and the first two need at least two workers"
            )


def on_workers(run: Run) -> Run:
    """A command's `run`, on a pool if the options ask for one."""

    def run_on_workers(arguments: Namespace) -> None:
        if arguments.workers is None and arguments.hosts is None:
            return run(arguments)
        try:
            with workers_of(arguments):
                return run(arguments)
        except (ValueError, OSError) as error:
            _show_worker_traceback(error)
            raise

    return run_on_workers


def _show_worker_traceback(error: BaseException) -> None:
    """The command will give this error one line, which is too little for a task's fault."""
    from evomed_plugins.backends.tasks import WorkerTraceback

    while cause := error.__cause__:
        if isinstance(cause, WorkerTraceback) and not isinstance(error, EvomedError):
            print(str(cause).strip(), file=sys.stderr)
        error = cause
