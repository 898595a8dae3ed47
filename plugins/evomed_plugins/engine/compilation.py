"""How our numba kernels are compiled, cached and announced."""

import hashlib
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from pickle import UnpicklingError
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import binding
from numba.core import caching, codegen, event

F = TypeVar("F", bound=Callable[..., Any])

# In kernels: widen a number to 64 bits, and spare an index numba's check for negative ones.
signed: Callable[[Any], int] = cast(Any, np.int64)
unsigned: Callable[[Any], int] = cast(Any, np.uint64)

# Without numba's runtime a kernel cannot allocate, and is spared all reference counting.
_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def helper(function: F) -> F:
    """Compile a function that only kernels call. Inlined, as arrays are dear to pass."""
    return cast(F, numba.njit(function, no_cpython_wrapper=True, forceinline=True, **_OPTIONS))


def summing_kernel(function: F) -> F:
    """A kernel whose sums may be taken in any order, so that they can use vectors."""
    return kernel(function, fastmath={"reassoc", "contract"})


def kernel(function: F, **options: Any) -> F:
    """Compile a function that Python calls. It releases the GIL, and is cached if it can be."""
    compiled = numba.njit(function, nogil=True, **_OPTIONS, **options)
    try:
        compiled.enable_caching()
    except RuntimeError:
        # A shared temporary folder would not do: numba unpickles what it finds there.
        compiled.evomed_cache_note = (
            "to keep the result, set NUMBA_CACHE_DIR to a folder that you can write to"
        )
    else:
        # numba would keep the cache when a helper in another file changes.
        stamp, found = _digest_of_sources(function.__module__), compiled._cache
        folder = str(Path(found.cache_path, _kind_of_cpu()))
        found._cache_file = _CacheFiles(folder, found._impl.filename_base, stamp)
        compiled.evomed_cache_note = "the result is cached"
    return cast(F, compiled)


class _CacheFiles(caching.IndexDataCacheFile):  # type: ignore[misc]
    """A cache that cannot be read or written only costs the time to compile."""

    def _load_index(self) -> Any:
        with suppress(OSError, EOFError, UnpicklingError):
            return super()._load_index()
        return {}

    def load(self, key: Any) -> Any:
        with suppress(EOFError, UnpicklingError):
            return super().load(key)

    def save(self, key: Any, data: Any) -> None:
        with suppress(OSError):
            Path(self._cache_path).mkdir(exist_ok=True)
            super().save(key, data)


def cpu_features() -> str:
    """What numba compiles for, as in "+avx2,-avx512f"."""
    chosen = numba.config.CPU_FEATURES
    return str(codegen.get_host_cpu_features() if chosen is None else chosen)


@cache
def _kind_of_cpu() -> str:
    """Unlike hosts that compile at once into one folder could mix up its index."""
    name = numba.config.CPU_NAME or binding.get_host_cpu_name()
    return f"{name}-{hashlib.sha256(cpu_features().encode()).hexdigest()[:12]}"


def _digest_of_sources(root: str) -> str:
    """Hash a module, and every module of its package and of ours that it draws on."""
    packages, names = ("evomed_plugins", root.partition(".")[0]), [root]
    for name in names:
        for value in vars(sys.modules[name]).values():
            origin = str(getattr(value, "__module__", ""))
            if origin.partition(".")[0] in packages and origin not in names:
                names.append(origin)
    sources = (Path(str(sys.modules[name].__file__)).read_bytes() for name in sorted(names))
    return hashlib.sha256(b"".join(sources)).hexdigest()


class _Announcer(event.Listener):  # type: ignore[misc]
    announced = False

    def on_start(self, started: Any) -> None:
        note = getattr(started.data["dispatcher"], "evomed_cache_note", None)
        if note and not self.announced:
            self.announced = True
            print(f"evomed: compiling for this machine; {note}", file=sys.stderr)

    def on_end(self, ended: Any) -> None:
        """Only the start is news."""


event.register("numba:compile", _Announcer())
