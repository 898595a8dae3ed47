"""Terms as the user reads them: in their units, with few digits."""

from functools import reduce

from evomed import Array
from evomed_learn.methods.additive.grammar import Number, TermSpace, first_place
from evomed_plugins import to_expression
from evomed_plugins.expressions import (
    BUILT_IN,
    Apply,
    Constant,
    Expression,
    Input,
    add,
    and_,
    div,
    factors_of,
    if_,
    is_condition,
    mul,
    sub,
)

# How many decimal places a cut may have beyond the first digit of its feature's spread.
FINEST_CUT = 4


def to_term(space: TermSpace, genes: Array) -> Expression:
    """A tree over the features themselves. Its values differ by a factor and an offset."""
    genes = genes.copy()
    for position, centre, scale in space.cuts(genes):
        place = first_place(scale) + FINEST_CUT
        genes["value"][position] = round(float(centre + scale * genes["value"][position]), place)
    parts = factors_of(to_expression(space.trees, genes))
    factors = [_factor(space, part, alone=len(parts) == 1) for part in parts]
    conditions = [each for each in factors if is_condition(each)]
    # An input first, as it takes the coefficient without a node of its own.
    numbers = sorted(
        (each for each in factors if not is_condition(each)),
        key=lambda each: (not isinstance(each, Input), getattr(each, "index", 0)),
    )
    product = reduce(lambda a, b: Apply(mul, (a, b)), numbers) if numbers else Constant(1.0)
    if not conditions:
        return product
    return Apply(
        if_, (reduce(lambda a, b: Apply(and_, (a, b)), conditions), product, Constant(0.0))
    )


def _factor(space: TermSpace, node: Expression, alone: bool) -> Expression:
    def plain(part: Expression) -> Expression:
        match part:
            case Input(index):
                return Input(space.views[index].feature)
            case Apply(function, (curve, Constant(cut))) if function is sub:
                return _shifted(plain(curve), cut)
            case Apply(function, arguments):
                return Apply(function, tuple(map(plain, arguments)))
        return part

    def scaled(part: Expression) -> Input:
        feature, _, centre, scale = space.views[part.index]  # type: ignore[union-attr]
        return Input(feature, float(f"{1 / scale:.2g}"), centre)

    if isinstance(node, Input):
        return Input(space.views[node.index].feature, 1.0, 0 if alone else scaled(node).offset)
    assert isinstance(node, Apply)
    name = node.function.name if node.function.meaning else None
    match name, node.arguments:
        case "not", (flag,):
            return Apply(sub, (Constant(1.0), plain(flag)))
        case "log", (Input(index),) if not alone:
            # In a product, the level from which a log counts matters.
            view = space.views[index]
            ratio = Apply(div, (Input(view.feature), Constant(float(f"{view.scale:.2g}"))))
            return Apply(node.function, (ratio,))
        case "min" | "max", (Apply(function, arguments), _) if alone and function is sub:
            return plain(Apply(BUILT_IN[str(name)], arguments))
    if all(isinstance(a, Input) and space.views[a.index].kind is Number for a in node.arguments):
        return Apply(node.function, tuple(map(scaled, node.arguments)))
    return plain(node)


def _shifted(curve: Expression, cut: float) -> Expression:
    if isinstance(curve, Input):
        return Input(curve.index, 1.0, cut)
    return Apply(sub if cut >= 0 else add, (curve, Constant(abs(cut))))
