"""A run's result as JSON."""

import json
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

import evomed_plugins
from evomed import Array, Result


def to_json(result: Result, names: Sequence[str] | None = None) -> str:
    """One line for each entry, and for each row of the front and the logbook."""
    summary = {
        "best": _individual(result, result.winner.genes[0], names),
        "best_fitness": result.best_fitness,
        "stop_reason": result.stop_reason,
        "n_evaluations": result.n_evaluations,
        "n_generations": len(result.logbook) - 1,
    }
    if "violation" in result.winner:
        summary |= {"feasible": result.feasible, "violation": result.winner.violation[0]}
    tables: dict[str, Any] = {"logbook": result.logbook}
    if result.winner.cost.shape[1] > 1:
        front = [
            {"individual": _individual(result, genes, names), "fitness": fitness}
            for genes, fitness in zip(result.front.genes, result.front_fitness, strict=True)
        ]
        tables = {"front": front} | tables
    lines = [f'  "{name}": {_text(value)}' for name, value in summary.items()]
    for name, rows in tables.items():
        lines.append(f'  "{name}": [\n    ' + ",\n    ".join(map(_text, rows)) + "\n  ]")
    return "{\n" + ",\n".join(lines) + "\n}"


def _individual(result: Result, genes: Array, names: Sequence[str] | None) -> Any:
    trees = result.algorithm.representation
    if not any(hasattr(plugin, "exact_cost") for plugin in result.algorithm.everything):
        decoded = result.decode(genes)
        return str(decoded) if getattr(trees, "encoding", None) == "tree" else decoded
    expression = evomed_plugins.to_expression(trees, genes)
    expression = result.algorithm.declared("evaluate", "finish", lambda same: same)(expression)
    return evomed_plugins.format_formula(expression, names or trees.primitives.arguments)


def _text(value: Any) -> str:
    return json.dumps(_plain(value))


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(name): _plain(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    if isinstance(value, float):
        # JSON has no infinity.
        return value if math.isfinite(value) else None
    return value if isinstance(value, int | str | None) else str(value)
