"""A memory of costs, for fitness that is dear."""

import hashlib
import inspect
from dataclasses import dataclass
from typing import Any

import numpy as np

from evomed import Algorithm, Array, Batch, Deme, EvomedError, check_number, hookimpl


@dataclass(frozen=True)
class Cached:
    """Evaluate equal individuals once, and remember the `size` most recently seen in each deme.

    Individuals are equal if their genes are, or if the fitness has a method
    `cache_keys(genes, algorithm)` and that gives both the same bytes, text, number or array.
    A remembered cost still counts as an evaluation; the logbook's `cache_hits` counts those.
    """

    fitness: Any
    size: int = 10_000

    def __post_init__(self) -> None:
        if not hasattr(self.fitness, "evomed_evaluate"):
            raise EvomedError(f"Cached needs a fitness plugin, not {self.fitness!r}")
        check_number("Cached's size", self.size, 1, whole=True)

    @hookimpl
    def evomed_evaluate(
        self,
        genes: Array,
        seeds: Array,
        limit: Array | None,
        deme: Deme | None,
        algorithm: Algorithm,
    ) -> Batch:
        table: Batch = deme.state.get("cache", Batch()) if deme else Batch()
        keys = self._keys(genes, algorithm)
        known = table["cache_key"] if len(table) else keys[:0]
        # numpy 2.0's other way overflows on 64-bit keys.
        new = np.flatnonzero(~np.isin(keys, known, kind="sort"))
        _, first, twins = np.unique(keys[new], return_index=True, return_inverse=True)
        rows = new[first]
        if len(rows):
            loosest = None
            if limit is not None and self._cuts_off():
                loosest = np.full(len(rows), -np.inf)
                np.maximum.at(loosest, twins, limit[new])
            found = algorithm.evaluate(genes[rows], seeds[rows], loosest, deme, self.fitness)
            table = _extend(table, found, genes[rows], keys[rows], loosest)

        order = table["cache_key"].argsort()
        places = order[np.searchsorted(table["cache_key"], keys, sorter=order)]
        if deme:
            seen = np.zeros(len(table), dtype=bool)
            seen[places] = True
            by_age = seen.argsort(kind="stable")
            deme.state["cache"] = table.take(by_age[table["cache_exact"][by_age]][-self.size :])
            deme.log["cache_hits"] = deme.log.get("cache_hits", 0) + len(genes) - len(rows)
        return _answer(table.take(places), genes)

    def _cuts_off(self) -> bool:
        return "limit" in inspect.signature(self.fitness.evomed_evaluate).parameters

    def _keys(self, genes: Array, algorithm: Algorithm) -> Array:
        own = getattr(self.fitness, "cache_keys", None)
        keys = own(genes, algorithm) if own else genes
        if len(keys) != len(genes):
            raise EvomedError(f"cache_keys gave {len(keys)} keys for {len(genes)} individuals")
        digests = (hashlib.blake2b(_as_bytes(key), digest_size=8).digest() for key in keys)
        return np.frombuffer(b"".join(digests), dtype="<u8")


def _as_bytes(key: Any) -> bytes:
    if isinstance(key, bytes):
        return key
    array = np.asarray(key)
    if array.dtype.hasobject:
        raise EvomedError(
            f"Cached cannot compare {key!r}; give the fitness a cache_keys method that returns "
            "bytes, text, numbers or arrays"
        )
    return array.tobytes()


def _extend(table: Batch, found: Batch, given: Array, keys: Array, limit: Array | None) -> Batch:
    """Add rows to the table, which holds genes only once the fitness has tuned some."""
    tuned = np.array([a.tobytes() != b.tobytes() for a, b in zip(found.genes, given, strict=True)])
    exact = np.ones(len(found), dtype=bool) if limit is None else found.cost[:, 0] <= limit
    columns = found.replace(cache_key=keys, cache_tuned=tuned, cache_exact=exact).columns
    if "genes" not in table:
        if not tuned.any():
            del columns["genes"]
        elif len(table):
            table = table.replace(genes=np.zeros((len(table), *given.shape[1:]), given.dtype))
    return Batch.concat([table, Batch(**columns)])


def _answer(entries: Batch, genes: Array) -> Batch:
    """Each individual keeps its own genes, unless the cost is that of tuned ones."""
    columns = dict(entries.columns)
    del columns["cache_key"], columns["cache_exact"]
    if (tuned := columns.pop("cache_tuned")).any():
        genes = genes.copy()
        genes[tuned] = entries.genes[tuned]
    return Batch(**columns | {"genes": genes})
