"""Ensembles of evolved networks and formulas, combined by an evolved formula."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from msgspec import structs
from sklearn.base import is_classifier

from evomed import EvomedError, check_number, suggestion
from evomed.roles import expand, name_of, roles_of
from evomed_learn.methods.base import EvolvedClassifier
from evomed_learn.methods.context import FitContext
from evomed_learn.methods.ensemble.combining import COMBINATIONS, Pool
from evomed_learn.methods.ensemble.description import FittedEnsemble
from evomed_learn.methods.ensemble.members import MemberBuilder, MemberSpec, features_for_members
from evomed_learn.methods.network.search import NetworkSearch, compile_networks, networks_for
from evomed_learn.methods.recipes import owner_of
from evomed_learn.methods.symbolic.search import compile_recipe
from evomed_learn.methods.symbolic.self_configuring_search import SelfConfiguringSearch
from evomed_learn.model_selection.dataset import Dataset
from evomed_learn.model_selection.splits import hold_out
from evomed_learn.models.ensemble import EnsembleModel
from evomed_plugins import NetworkLoss

# A network's default budget, in networks × rows × outputs, and its bounds in networks.
WORK, MIN_EVALUATIONS, MAX_EVALUATIONS = 1e7, 300, 4000
# A formula's population and evaluations, as a multiple of a network's, which cost far more.
FORMULA_SHARE = 5
# Averaging cancels some overfitting, and under the usual penalty most members would be alike.
MEMBER_LOSS = NetworkLoss(size_penalty=2.0)


@dataclass(kw_only=True, eq=False, repr=False)
class EnsembleClassifier(FittedEnsemble, EvolvedClassifier):
    """A pool of evolved networks and formulas, and a formula that combines some of them.

    The members are built on most rows, and combined on the others. Members that the
    combination does not use are dropped. See docs/methods/ensembles.md.

    Parameters
    ----------
    n_networks, n_formulas : int
        How many of each to evolve for the pool.
    classifiers : list of scikit-learn classifiers, optional
        Further members. They get the prepared features, unscaled. An ensemble that keeps
        one cannot be written by `save`.
    combine : "formula", "mean", "weighted" or "best"
        An evolved formula over the members' probabilities, their mean, their mean weighted by
        held-out error, or the best member alone.
    bagging : bool
        Whether each member gets a bootstrap sample of the patients. Classic bagging is this
        with `combine="mean"`.
    consensus : float
        The combining formula also follows the pool's weighted mean, which counts as this many
        rows. With 0 it fits the held-out rows alone.
    validation_fraction : float
        The share of rows that is kept from the members to combine them; 0 for none.
        "mean" needs none and keeps none.
    population_size : int
        Of each search; a member formula's is five times this.
    functions, activations : lists, optional
        For the member formulas and networks; see `SelfConfiguringClassifier` and
        `NetworkClassifier`.
    max_depth, max_length : int, optional
        For the members' trees; by default as in those two.
    pos_label : label, optional
        Of two classes, the one whose probability the formulas give.
    max_evaluations : int, optional
        For all searches together, though each evaluates at least one tree. A formula gets five
        times as many as a network, which by default gets 1e7 ÷ rows, from 300 to 4,000.
    max_time : float, optional
        Seconds for the whole fit. A short limit means fewer members.
    plugins : list, optional
        One that owns `map` spreads the members. The others join every search, so they cannot
        be a representation or a fitness.
    categorical, missing_values, checkpoint, random_state, n_jobs, verbose
        See `EvolvedClassifier`.

    Attributes
    ----------
    classes_, formula_, members_, used_columns_, n_evaluations_, logbook_, stop_reason_
    """

    n_networks: int = 20
    n_formulas: int = 20
    classifiers: Sequence[Any] | None = None
    combine: str = "formula"
    bagging: bool = False
    consensus: float = 500
    validation_fraction: float = 0.25
    functions: Sequence[Any] | None = None
    activations: Sequence[str] | None = None
    max_depth: int | None = None
    max_length: int | None = None

    def evolve_model(self, dataset: Dataset, context: FitContext) -> EnsembleModel:
        context.spare_workers()
        self._check_settings()
        fraction = 0 if self.combine == "mean" else self.validation_fraction
        held = hold_out(dataset, fraction, context.rng("combination rows"))
        spreader, plugins = self._plugins()
        caps = {k: v for k in ("max_depth", "max_length") if (v := getattr(self, k)) is not None}
        builder = MemberBuilder(
            NetworkSearch(self.activations, loss=MEMBER_LOSS, plugins=plugins, **caps),
            SelfConfiguringSearch(self.functions, plugins=plugins, **caps),
            dataset,
            ~held,
            features_for_members(dataset, ~held),
            positive=int(self.positive_class_ != 0),
            bagging=bool(self.bagging),
        )
        share = (context.budget.max_evaluations or 0) // self._shares(dataset)
        size, scores = self.population_size, dataset.outcome.n_scores
        kinds = {
            "network": (self.n_networks, size, share),
            "formula": (self.n_formulas, FORMULA_SHARE * size, FORMULA_SHARE * share * scores),
        }
        # Classifiers cannot be cut short, so they come while there is still time.
        specs = [MemberSpec(f"classifier {k + 1}", c) for k, c in enumerate(self.classifiers or ())]
        for kind, (count, *sizes) in kinds.items():
            specs += [MemberSpec(f"{kind} {k + 1}", kind, *sizes) for k in range(count)]
        members = builder.build(specs, context, spreader)
        validation = dataset.take(held) if held.any() else dataset
        pool = Pool.rank(members, dataset, validation, builder.positive)
        if self.combine == "formula":
            model = pool.evolve(context, self.consensus, plugins)
        else:
            model = pool.average(self.combine)
        if self.bagging or not held.any():
            return model
        return structs.replace(model, members=builder.retrained(model.members, context))

    def _check_settings(self) -> None:
        check_number("n_networks", self.n_networks, 0, 10_000, whole=True)
        check_number("n_formulas", self.n_formulas, 0, 10_000, whole=True)
        check_number("consensus", self.consensus, 0, 1e12)
        check_number("validation_fraction", self.validation_fraction, 0, 0.9)
        if self.combine not in COMBINATIONS:
            hint = suggestion(str(self.combine), COMBINATIONS)
            raise EvomedError(f"combine cannot be {self.combine!r}; {hint}")
        if not isinstance(self.bagging, bool | np.bool_):
            raise EvomedError(f"bagging must be True or False, not {self.bagging!r}")
        if not isinstance(self.classifiers, list | tuple | None):
            raise EvomedError(f"classifiers must be a list, not {self.classifiers!r}")
        for each in self.classifiers or ():
            if isinstance(each, type) or not (hasattr(each, "get_params") and is_classifier(each)):
                raise EvomedError(
                    f"classifiers holds {each!r}, which is no scikit-learn classifier"
                )
        if not (self.n_networks or self.n_formulas or self.classifiers):
            raise EvomedError("the pool is empty; ask for networks, formulas or classifiers")

    def _plugins(self) -> tuple[object, list[object]]:
        """The user's plugin that spreads members, if any, and those that join every search."""
        given = list(self.plugins or ())
        for plugin in expand(given):
            if {"populate", "evaluate"} & set(roles_of(plugin)):
                raise EvomedError(
                    f"an ensemble evolves several kinds of tree, so it cannot take one "
                    f"representation or fitness for all, such as {name_of(plugin)}"
                )
        spreader = owner_of("map", given)
        return spreader, [plugin for plugin in given if plugin is not spreader]

    def _shares(self, dataset: Dataset) -> int:
        """The whole budget, in units of one network's."""
        formulas = self.n_formulas * dataset.outcome.n_scores + (self.combine == "formula")
        return max(1, self.n_networks + FORMULA_SHARE * formulas)

    def _default_evaluations(self, dataset: Dataset) -> int:
        self._check_settings()
        each = networks_for(WORK, dataset, MIN_EVALUATIONS, MAX_EVALUATIONS)
        return self._shares(dataset) * each

    def _compile(self) -> None:
        compile_networks()
        compile_recipe(SelfConfiguringSearch().recipe(1))
