"""Individuals in bulk. A Python call per child would cost more than evaluating it."""

from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evomed.errors import MissingColumn, suggestion

Array: TypeAlias = NDArray[Any]


class Batch:
    """Named arrays that share a first axis, one row an individual.

    Evaluated individuals have `genes`, and `cost` of shape (rows, objectives). Children
    also have `parents`. A fitness may add `violation` (0 is feasible) and `cases` (errors by
    case), and plugins add columns of their own. Treat the arrays as read-only.
    """

    def __init__(self, **columns: Array) -> None:
        if len(lengths := set(map(len, columns.values()))) > 1:
            by_name = {name: len(column) for name, column in columns.items()}
            raise ValueError(f"the columns of a batch must be equally long, not {by_name}")
        self.columns, self._length = columns, lengths.pop() if lengths else 0

    @staticmethod
    def _unchecked(columns: dict[str, Array], length: int) -> "Batch":
        """For columns that are known to be this long. A small generation makes many batches."""
        batch = object.__new__(Batch)
        batch.columns, batch._length = columns, length if columns else 0
        return batch

    @property
    def genes(self) -> Array:
        return self.columns["genes"]

    @property
    def cost(self) -> Array:
        return self.columns["cost"]

    @property
    def violation(self) -> Array:
        """How far each row is from meeting the constraints."""
        return self.columns["violation"] if "violation" in self.columns else np.zeros(len(self))

    @property
    def penalised_cost(self) -> Array:
        """What selections compare: `cost`, but infeasible rows come last, in order of violation.

        These are Deb's (2000) feasibility rules. The values hold within this batch only.
        """
        if "violation" not in self.columns:
            return self.columns["cost"]
        cost, infeasible = self.cost.copy(), self.violation > 0
        worst = cost.max(initial=0, where=np.isfinite(cost) & ~infeasible[:, None])
        places = 1 + np.sort(self.violation[infeasible]).searchsorted(self.violation[infeasible])
        cost[infeasible] = (worst + max(worst / len(self), 1) * places)[:, None]
        return cost

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, name: str) -> Array:
        if name not in self.columns:
            hint = suggestion(str(name), self.columns)
            raise MissingColumn(f"the fitness and the operators wrote no column {name!r}; {hint}")
        return self.columns[name]

    def __contains__(self, name: str) -> bool:
        return name in self.columns

    def __repr__(self) -> str:
        return f"<Batch of {len(self)}: {', '.join(self.columns)}>"

    def take(self, rows: ArrayLike) -> "Batch":
        """Copy the rows that an array of indices or a mask picks."""
        picked = np.asarray(rows)
        if picked.dtype.kind != "i":
            picked = np.flatnonzero(picked) if picked.dtype == bool else picked.astype(np.intp)
        columns = {name: each.take(picked, 0) for name, each in self.columns.items()}
        return Batch._unchecked(columns, len(picked))

    def order(self) -> Array:
        """The rows, best first: by `penalised_cost`, objective by objective, and then by row."""
        keys = self.penalised_cost.T[::-1]
        # Of equally infeasible rows, the one of less cost comes first.
        return np.lexsort([*self.cost.T[::-1], *keys] if "violation" in self.columns else keys)

    def best(self, count: int = 1) -> "Batch":
        """The first `count` rows of `order`. No row dominates the very first."""
        if not self._length:
            return self
        if count == 1 and self._is_one_number():
            return self.take(self.columns["cost"].argmin(0))
        return self.take(self.order()[:count])

    def _is_one_number(self) -> bool:
        return self.columns["cost"].shape[1] == 1 and "violation" not in self.columns

    def _least(self) -> tuple[float, list[float]]:
        """The violation and the cost of the best row."""
        cost = self.columns["cost"]
        if self._is_one_number():
            return 0, [cost.item(cost.argmin())]
        row = self.order()[0] if self._length > 1 else 0
        return self.violation[row], cost[row].tolist()

    def only(self, *names: str) -> "Batch":
        """A batch of those of these columns that it has."""
        columns = {name: self.columns[name] for name in names if name in self.columns}
        return Batch._unchecked(columns, self._length)

    def replace(self, **columns: Array) -> "Batch":
        """A batch with these columns added or exchanged."""
        return Batch(**self.columns | columns)

    @staticmethod
    def concat(batches: Iterable["Batch"]) -> "Batch":
        """Join batches end to end, keeping the columns that all of them have."""
        filled = [batch for batch in batches if batch._length]
        if len(filled) <= 1:
            return filled[0] if filled else Batch()
        tables = [batch.columns for batch in filled]
        shared = set(tables[0]).intersection(*tables)
        columns = {n: join([each[n] for each in tables]) for n in tables[0] if n in shared}
        return Batch._unchecked(columns, sum(map(len, filled)))


def best_of(leader: Batch, others: Batch) -> Batch:
    """The leader, which has at most one row, unless the best of the others is better."""
    if others is leader or not others._length:
        return leader
    return others.best() if not leader._length or others._least() < leader._least() else leader


def join(arrays: list[Array]) -> Array:
    """Concatenate arrays of genes or of any other column."""
    record = arrays[0].dtype
    if not record.names:
        return np.concatenate(arrays)
    # numpy copies records field by field, and plain bytes many times faster.
    as_bytes = np.dtype((np.void, record.itemsize))
    return np.concatenate([each.view(as_bytes) for each in arrays]).view(record)


class Brood:
    """The children that one deme has tried so far in this generation.

    Attributes
    ----------
    born : int
        How many were evaluated, kept or not.
    batches : list of Batch
        The kept ones, in birth order.
    """

    def __init__(self) -> None:
        self.born = 0
        self.batches: list[Batch] = []
        self._everyone: list[dict[str, Array]] = []

    def add(self, children: Batch) -> None:
        self.born += len(children)
        self.batches.append(children)
        self._everyone.append(children.columns)

    def keep(self, rows: ArrayLike, **columns: Array) -> None:
        """Add columns to the newest batch and cut it to `rows`, freeing the others' genes."""
        self.batches[-1] = self.batches[-1].replace(**columns).take(rows)
        self._everyone[-1] = {k: v for k, v in self._everyone[-1].items() if k != "genes"}

    def children(self) -> Batch:
        """All kept children."""
        return Batch.concat(self.batches)

    def column(self, name: str) -> Array:
        """One column, other than the genes, for every child born."""
        return np.concatenate([columns[name] for columns in self._everyone])
