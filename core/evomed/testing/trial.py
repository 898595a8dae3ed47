"""A small algorithm around the plugin under test."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from evomed import Array, Result, catalogue, evolve, hookimpl, override
from evomed.roles import expand, roles_of, walk
from evomed.testing.contracts import contents

POPULATION_SIZE, MIN_GENERATIONS = 24, 6


class ArbitraryFitness:
    """Fits any genes. Its noise lets children beat parents that they are copies of."""

    @hookimpl
    def evomed_evaluate(self, genes: Array, seeds: Array) -> Array:
        digests = [zlib.crc32(repr(row).encode()) for row in genes.tolist()]
        return np.asarray(np.array(digests) / 2**32 + seeds / 2**64)


@dataclass(frozen=True)
class Trial:
    """`plugins` begins with the one under test."""

    plugins: Sequence[object]
    settings: dict[str, Any]

    @classmethod
    def around(cls, plugin: object, others: Sequence[object], settings: dict[str, Any]) -> "Trial":
        given, find = [plugin, *others], catalogue().component
        roles = {role for each in expand(given) for role in roles_of(each)}
        usual = [ArbitraryFitness(), find("crowded-tournament")(), find("elitist-replacement")(0)]
        if "populate" not in roles:
            usual += [find("real-vectors")(-1, 1, 5), find("arithmetic-crossover")()]
            usual += [find("gaussian-mutation")()]
        if roles & {"map", "migrate"}:
            usual += [find("ring")(islands=2, interval=2)]
        plugins = [*given, *override(usual, given)[: -len(given)]]
        longest = max(getattr(each, "interval", 1) for each in walk(plugins))
        generations = max(MIN_GENERATIONS, 3 * longest)
        defaults = {"population_size": POPULATION_SIZE, "max_generations": generations, "seed": 0}
        return cls(plugins, defaults | settings)

    def run(self, *extra: object, **settings: Any) -> Result:
        return evolve([*self.plugins, *extra], **self.settings | settings)


def outcome(result: Result) -> Any:
    """All of a result that two equal runs must share."""
    parts = result.winner, result.population, list(result.logbook), result.stop_reason
    return contents(list(parts))
