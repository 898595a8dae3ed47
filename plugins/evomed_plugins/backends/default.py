"""What `evomed.map_plugin` answers."""

from evomed_plugins.backends.local import LocalCores


def default_map(n_jobs: int) -> object:
    """The map plugin of a run that names none: the program's pool, else local cores."""
    return LocalCores(n_jobs)
