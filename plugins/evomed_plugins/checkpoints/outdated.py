"""Stages that an earlier revision of a search saved: they give the first population."""

from typing import Any

import numpy as np

from evomed import Algorithm, Array, Deme
from evomed.roles import expand, name_of
from evomed_plugins.backends.home import at_home
from evomed_plugins.checkpoints.encoding import unpack
from evomed_plugins.checkpoints.journal import Journal

OUTDATED = "{} (outdated)"


def set_aside(
    journal: Journal,
    stage: str,
    saved: dict[str, Any],
    state: Any,
    current: dict[str, Any],
    algorithm: Algorithm,
) -> None:
    """Keep the stage under another name, noting whether its genes still mean the same."""
    kind = type(algorithm.representation)
    holders = (each for each in algorithm.plugins if kind in map(type, expand([each])))
    name, was = name_of(next(holders)), saved["settings"]
    own = {k: v for k, v in current["settings"].items() if k.startswith(f"{name}.")}
    usable = f"the code of {name}" in was and all(was.get(k, v) == v for k, v in own.items())
    at_home(journal.write, OUTDATED.format(stage), saved | {"usable": usable}, state)


def with_outdated(
    genes: Array, journal: Journal, stage: str, deme: Deme, algorithm: Algorithm
) -> Array:
    """New genes, with the outdated stage's last population in place of as many as it has."""
    headers, state = at_home(journal.read, name := OUTDATED.format(stage))
    adopt = getattr(algorithm.representation, "adopt", None)
    if state is None or not (adopt or headers[name]["usable"]):
        return genes
    try:
        states = unpack(state, algorithm.representation)
        demes = (states["ahead"] or states["boundary"])["demes"]
        old = [each["population"].genes for each in demes if len(each["population"])]
        pool = np.concatenate([genes[:0], *(old if headers[name]["usable"] else map(adopt, old))])  # type: ignore[arg-type]
    except Exception as error:
        raise journal.damaged(repr(error)) from error
    drawn = pool[deme.rng.permutation(len(pool))[: len(genes)]]
    return np.concatenate([drawn, genes[len(drawn) :]])
