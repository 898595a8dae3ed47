"""The best individuals of a whole run."""

from dataclasses import dataclass

from evomed import Batch, Run, check_number, hookimpl
from evomed.result import pareto_front
from evomed_plugins.genes import gene_keys
from evomed_plugins.selection.pareto import best_first

DEFAULT_SIZE, DEFAULT_FRONT_SIZE = 10, 1000


@dataclass(frozen=True)
class HallOfFame:
    """Keep the best distinct individuals ever bred or, among several objectives, their front.

    They are the batch `result.state["hall_of_fame"]`, best first.

    Parameters
    ----------
    size : int, optional
        By default 10, or 1,000 for a front. A larger front loses its most crowded members.
    """

    size: int | None = None

    def __post_init__(self) -> None:
        if self.size is not None:
            check_number("HallOfFame's size", self.size, 1, whole=True)

    @hookimpl
    def evomed_record(self, population: Batch, children: Batch, run: Run) -> None:
        known = Batch.concat([run.state.get("hall_of_fame", Batch()), population, children])
        if known.cost.shape[1] > 1:
            hall, size = pareto_front(known), self.size or DEFAULT_FRONT_SIZE
            if len(hall) > size:
                hall = hall.take(best_first(hall)[:size]).best(size)
        else:
            rows: dict[object, int] = {}
            for row in known.order():
                (key,) = gene_keys(known.genes[row : row + 1], run.algorithm.representation)
                rows.setdefault(key, row)
                if len(rows) == (self.size or DEFAULT_SIZE):
                    break
            hall = known.take(list(rows.values()))
        run.state["hall_of_fame"] = hall
