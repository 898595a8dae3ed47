"""The hooks. An implementation names only the arguments that it needs."""

# mypy: disable-error-code="empty-body"
from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Final, Literal

import pluggy

if TYPE_CHECKING:
    from evomed.algorithm import Algorithm
    from evomed.batch import Array, Batch, Brood
    from evomed.catalogue import Command
    from evomed.deme import Deme
    from evomed.run import Run

hookimpl = pluggy.HookimplMarker("evomed")
"""Marks a plugin's method as a hook; with `wrapper=True` it runs around the role's owner."""
hookspec = pluggy.HookspecMarker("evomed")

STALLED: Final = "stalled"
"""What `evomed_survive` returns to keep its population and rest until a migration."""


class LoopHooks:
    """The steps of a run, in the order in which they are called."""

    @hookspec
    def evomed_start(self, run: Run) -> None:
        """Prepare the run, or refuse it. Giving it demes, as a checkpoint does, resumes it."""

    @hookspec(firstresult=True)
    def evomed_setup(self, algorithm: Algorithm) -> Sequence[tuple[int, dict[str, Any]]]:
        """Return each first deme's size and state. The sizes add up to the population size."""

    @hookspec(firstresult=True)
    def evomed_populate(
        self, count: int, columns: dict[str, Array], deme: Deme, algorithm: Algorithm
    ) -> Array:
        """Return the genes of `count` new individuals. The owner is the representation.

        Arrays put into `columns` become the first population's columns.
        """

    @hookspec(firstresult=True)
    def evomed_resample(self, deme: Deme, algorithm: Algorithm) -> bool:
        """Begin a generation. Return true if the fitness has changed, to evaluate everyone anew."""

    @hookspec(firstresult=True)
    def evomed_demand(self, brood: Brood, deme: Deme, algorithm: Algorithm) -> int:
        """Return how many more children to breed; 0 ends the generation."""

    @hookspec(firstresult=True)
    def evomed_select(
        self,
        count: int,
        n_parents: int,
        columns: dict[str, Array],
        deme: Deme,
        algorithm: Algorithm,
    ) -> Array:
        """Return indices into the deme's population, of shape (count, n_parents).

        Arrays put into `columns`, here or in the next two hooks, become the children's columns.
        Without an owner, each individual in turn is a first parent, and its mates are random.
        """

    @hookspec(firstresult=True)
    def evomed_cross(
        self, parents: Array, columns: dict[str, Array], deme: Deme, algorithm: Algorithm
    ) -> Array:
        """Return one child's genes for each row of parent indices."""

    @hookspec(firstresult=True)
    def evomed_mutate(
        self, genes: Array, columns: dict[str, Array], deme: Deme, algorithm: Algorithm
    ) -> Array:
        """Return the genes after mutation, leaving the given array as it is. Owners take turns."""

    @hookspec(firstresult=True)
    def evomed_cost_limit(self, parents: Array, deme: Deme, algorithm: Algorithm) -> Array | None:
        """Return, per child, a cost past which its exact value is not needed.

        Not called when any plugin declares `reads_failures`.
        """

    @hookspec(firstresult=True)
    def evomed_evaluate(
        self,
        genes: Array,
        seeds: Array,
        limit: Array | None,
        deme: Deme | None,
        algorithm: Algorithm,
    ) -> Array | Batch:
        """Return costs, or a batch with `cost`, extra columns and, optionally, tuned `genes`.

        Costs have the shape (rows,) or (rows, objectives) and are minimised; NaN counts as
        infinity, which may also stand for any cost above `limit`. A batch can arrive in any
        number of pieces, so a row's result must depend on its genes and its seed alone. A
        plugin that declares `dear` has the pieces spread through `map`, and gets no deme.
        """

    @hookspec(firstresult=True)
    def evomed_survive(
        self, brood: Brood, deme: Deme, algorithm: Algorithm
    ) -> Batch | Literal["stalled"]:
        """Return the next population, of any size, or `STALLED` to keep this one and rest."""

    @hookspec
    def evomed_adapt(self, brood: Brood, deme: Deme, algorithm: Algorithm) -> None:
        """Update the deme's state and log after a generation."""

    @hookspec
    def evomed_record(self, population: Batch, children: Batch, run: Run) -> None:
        """See each generation over all demes, after its epoch. Its row is the logbook's last."""

    @hookspec(firstresult=True)
    def evomed_migrate(self, demes: list[Deme], run: Run) -> list[Deme]:
        """Return the demes of the next epoch, which lasts the plugin's `interval` generations."""

    @hookspec
    def evomed_observe(self, run: Run) -> str | None:
        """Look at the run after its first population and each epoch; return a reason to stop.

        In the last call `run.stop_reason` is set. When an observer gave the reason, that
        call is an extra one for the same generation.
        """

    @hookspec
    def evomed_pause(self, run: Run) -> None:
        """`AskTell` is about to wait for costs, and the process may end meanwhile."""

    @hookspec(firstresult=True)
    def evomed_map(
        self, function: Callable[[Any, Any], Any], shared: Any, tasks: Sequence[Any], n_jobs: int
    ) -> list[Any]:
        """Return `function(shared, task)` for each task, in order.

        `shared` never changes and may be large, so it should reach each worker once. At
        Ctrl-C, raising `Interrupted` instead of a plain `KeyboardInterrupt` saves the work done.
        """


class CatalogueHooks:
    """What a package in the entry-point group `evomed` offers. Installing activates nothing."""

    @hookspec
    def evomed_components(self) -> Mapping[str, object]:
        """Return factories by name. A "module:attribute" text is imported when first used."""

    @hookspec
    def evomed_commands(self) -> Mapping[str, Command | str]:
        """Return subcommands of `evomed` by name, or likewise texts that point at them."""

    @hookspec
    def evomed_hookspecs(self) -> type:
        """Return a class of further hooks of this kind, which any package may then implement."""
