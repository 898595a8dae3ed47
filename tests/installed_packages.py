"""Packages that look installed, for as long as a test lasts."""

import sys
from contextlib import contextmanager

from evomed import catalogue


@contextmanager
def installed(folder, packages):
    """`packages` gives each name the source of its entry point's module."""
    modules = [name.replace("-", "_") for name in packages]
    for module, (name, source) in zip(modules, packages.items(), strict=True):
        (folder / f"{module}.py").write_text(source)
        (info := folder / f"{module}-1.0.dist-info").mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(f"[evomed]\noffers = {module}\n")
    sys.path.insert(0, str(folder))
    catalogue.cache_clear()
    try:
        yield catalogue()
    finally:
        sys.path.remove(str(folder))
        catalogue.cache_clear()
        for module in modules:
            sys.modules.pop(module, None)


def offering(offers, hook="evomed_components"):
    return f"import evomed\n@evomed.hookimpl\ndef {hook}():\n    return {offers}\n"
