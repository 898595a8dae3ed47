"""What `evomed.map_plugin` answers."""

from evomed_plugins.backends.local import LocalCores
from evomed_plugins.backends.scoop_map import ScoopPool, running_pool
from evomed_plugins.backends.tasks import in_task


def default_map(n_jobs: int) -> object:
    """The map plugin of a run that names none: the program's pool, else local cores."""
    if in_task():
        return LocalCores(1)
    return ScoopPool() if running_pool() else LocalCores(n_jobs)
