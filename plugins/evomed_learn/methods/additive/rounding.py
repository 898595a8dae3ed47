"""Writing a working model as sums over the schema's features, with few digits."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from evomed import Array
from evomed_learn.methods.additive.grammar import first_place
from evomed_learn.methods.additive.terms import Candidate
from evomed_learn.methods.additive.variables import Variable
from evomed_learn.methods.additive.working_model import Member, WorkingModel
from evomed_learn.models.additive import Average, Sum, Term, one_input_parts
from evomed_learn.models.formula import Formula
from evomed_learn.preprocessing.columns import CategoryColumn
from evomed_learn.preprocessing.features import Feature
from evomed_learn.preprocessing.schema import Schema
from evomed_plugins.expressions import Input, compute, renumbered

DIGITS = 3
# The effects of many levels are merged into so many, which keep about 92% of their variance.
MERGED_LEVELS = 5
# A merged level of more levels than this is named by a number.
MAX_NAMED = 3


@dataclass(eq=False)
class Writer:
    """Gathers the features that the sums read. `unit` is the size of a score of 1."""

    schema: Schema
    unit: float = 1.0
    features: dict[Feature, int] = field(default_factory=dict)

    def sums(self, model: WorkingModel) -> tuple[Sum, ...]:
        """A column's terms stand together, the strongest columns first; then interactions."""
        columns, sums = model.space.variables.columns, []
        for score, intercept in enumerate(self.unit * model.fit.coefficients[: model.n_scores]):
            members = [each for each in model.members if each.score == score]
            members.sort(key=lambda each: (len(each.slots) > 1, -abs(each.coefficient)))
            effects: dict[frozenset[int], list[Term]] = {}
            for member in members:
                own = effects.setdefault(frozenset(columns[list(member.term.variables)]), [])
                for term, mean in self._terms(member):
                    own.append(term)
                    intercept -= term.coefficient * mean
            terms = tuple(term for own in effects.values() for term in own)
            sums.append(Sum(round(float(intercept), DIGITS + first_place(self.unit)), terms))
        return tuple(sums)

    def _terms(self, member: Member) -> Iterator[tuple[Term, float]]:
        """The member's terms, each with the mean of its values."""
        term, (_, mean, spread) = member.term, member.term.standardised
        slope, listed = self.unit * member.coefficient / spread, term.space.variables.listed
        if (first := listed[term.variables[0]]).effects is not None:
            reference = term.space.variables.constraints.reference.get(first.column)
            yield from self._merged(first.column, slope * first.effects, reference)
            return
        numbers = {n: self._number(self._feature(listed[n])) for n in term.variables}
        formula = Formula(renumbered(term.expression, numbers.__getitem__))
        averages = tuple(self._average(term, n, numbers[n]) for n in term.averages)
        shape = first.kind if first.kind != "number" and len(numbers) == 1 else term.shape
        yield Term(rounded(slope), formula, shape, averages), mean

    def _average(self, term: Candidate, variable: int, number: int) -> Average:
        column = self.schema.columns[term.space.variables.columns[variable]]
        part = one_input_parts(term.expression)[variable]
        place = first_place(np.ptp(compute(part, term.space.variables.dataset.X)) or 1) + DIGITS
        return Average(
            number,
            self._number(Feature.missing(column, averaged=True)),
            round(term.averages[variable], place),
        )

    def _merged(
        self, number: int, effects: Array, reference: int | None
    ) -> Iterator[tuple[Term, float]]:
        from sklearn.cluster import KMeans

        column = self.schema.columns[number]
        assert isinstance(column, CategoryColumn)
        shares, count = np.array(column.shares), min(MERGED_LEVELS, len(np.unique(effects)))
        first = np.linspace(effects.min(), effects.max(), count + 2)[1:-1, None]
        fitted = KMeans(count, init=first).fit(effects[:, None], sample_weight=shares)
        labels, centres = fitted.labels_, fitted.cluster_centers_[:, 0]
        base = np.bincount(labels, shares).argmax() if reference is None else labels[reference]
        for label in (each for each in np.argsort(centres) if each != base and each in labels):
            levels = np.flatnonzero(labels == label)
            feature = Feature.among(column, levels, rounded(shares[levels].sum() / shares.sum()))
            if len(levels) > MAX_NAMED:
                feature = self._named(feature)
            formula = Formula(Input(self._number(feature)))
            yield Term(rounded(centres[label] - centres[base]), formula, "level"), feature.fill

    def _named(self, feature: Feature) -> Feature:
        others = [each for each in self.features if each.label and each.column is feature.column]
        known = (each for each in others if each.positions == feature.positions)
        label = f"{feature.column.name} in group {len(others) + 1}"
        return next(known, feature._replace(label=label))

    def _feature(self, variable: Variable) -> Feature:
        column = self.schema.columns[variable.column]
        if variable.kind == "missing":
            return Feature.missing(column)
        if isinstance(column, CategoryColumn):
            return Feature.among(column, [variable.number], rounded(variable.fill))
        return Feature.value(column)

    def _number(self, feature: Feature) -> int:
        return self.features.setdefault(feature, len(self.features))


def rounded(value: float) -> float:
    return float(f"{value:.{DIGITS}g}")
