"""Between a formula's genes, its expression and DEAP's tree."""

from numbers import Real
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from deap import gp

from evomed import EvomedError
from evomed.batch import Array
from evomed_plugins.expressions.expression import (
    Apply,
    Constant,
    Expression,
    Input,
    Leaf,
    fold,
)
from evomed_plugins.expressions.functions import Function, as_function, mul, sub
from evomed_plugins.representations.trees.grammar import NO_VALUE, is_ephemeral
from evomed_plugins.representations.trees.plugin import Trees
from evomed_plugins.representations.trees.terminals import WeightedVariable

_MEANINGS: WeakKeyDictionary[Trees, list[Function | Leaf]] = WeakKeyDictionary()
_INPUTS: WeakKeyDictionary[Trees, Array] = WeakKeyDictionary()


def meanings(trees: Trees) -> list[Function | Leaf]:
    """What each symbol stands for. A node's own value scales a leaf that takes one."""
    if trees not in _MEANINGS:
        for number, (value, *_) in trees.labels.items():
            name = trees.symbols[number].name
            raise EvomedError(f"a formula's constant must be a number, but {name} is {value!r}")
        inputs = {name: index for index, name in enumerate(trees.primitives.arguments)}
        _MEANINGS[trees] = [_meaning(s, trees.primitives.context, inputs) for s in trees.symbols]
    return _MEANINGS[trees]


def input_numbers(trees: Trees, genes: Array) -> Array:
    """For each node, the number of the input that it reads, or −1."""
    if trees not in _INPUTS:
        _INPUTS[trees] = np.array([getattr(meaning, "index", -1) for meaning in meanings(trees)])
    return np.where(genes["size"] > 0, _INPUTS[trees][genes["symbol"]], -1)


def _meaning(symbol: Any, context: dict[str, Any], inputs: dict[str, int]) -> Function | Leaf:
    if isinstance(symbol, gp.Primitive):
        return as_function(context[symbol.name], symbol.name, symbol.args, symbol.ret)
    if is_ephemeral(symbol):
        return Constant(1.0)
    if isinstance(symbol.value, str) and symbol.value in inputs:
        return Input(inputs[symbol.value])
    value = context.get(symbol.name, symbol.value)
    if not isinstance(value, Real | np.bool_):
        raise EvomedError(f"a formula's terminal must be a number, but {symbol.name} is {value!r}")
    return Constant(bool(value) if symbol.ret is bool else float(value))


def to_expression(trees: Trees, genes: Array) -> Expression:
    """One row of genes as an expression."""
    meant, sources = meanings(trees), trees.grammar.symbols["source"]
    done: list[Expression] = []
    for value, number, _, _ in reversed(genes[: genes["size"][0]].tolist()):
        meaning = meant[number]
        if isinstance(meaning, Function):
            done.append(Apply(meaning, tuple(done.pop() for _ in meaning.takes)))
        elif sources[number] == NO_VALUE:
            done.append(meaning)
        else:
            done.append(
                Input(meaning.index, value) if isinstance(meaning, Input) else Constant(value)
            )
    return done[0]


def to_tree(trees: Trees, expression: Expression) -> gp.PrimitiveTree:
    """An expression as a DEAP tree over the same set, ready for `trees.encode`."""
    pairs = zip(meanings(trees), trees.symbols, strict=True)
    symbols = {m.name if isinstance(m, Function) else m: symbol for m, symbol in pairs}

    def apply(function: Function, *arguments: list[Any]) -> list[Any]:
        if function.name not in symbols:
            raise EvomedError(f"the function {function.name!r} is not in the primitive set")
        return [symbols[function.name], *(node for argument in arguments for node in argument)]

    def leaf(node: Leaf) -> list[Any]:
        if isinstance(node, Constant):
            return [gp.Terminal(node.value, False, bool if isinstance(node.value, bool) else float)]
        variable = symbols.get(Input(node.index))
        if variable is None:
            raise EvomedError(f"the primitive set has no input number {node.index}")
        if isinstance(variable, WeightedVariable) and not node.offset:
            return [WeightedVariable(variable.name, variable.ret, node.weight)]
        shifted = apply(sub, [variable], leaf(Constant(node.offset))) if node.offset else [variable]
        return shifted if node.weight == 1 else apply(mul, leaf(Constant(node.weight)), shifted)

    return gp.PrimitiveTree(fold(expression, leaf, apply))
