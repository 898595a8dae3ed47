"""The kernel that trains networks' weights, by iRprop− (Igel and Hüsken) on all rows at once.

Rprop follows only the sign of each gradient. So it has no rate to tune, whatever the depth and
the activations, and a stand-in gradient serves it as well as a true one.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from evomed.batch import Array
from evomed_plugins.engine.compilation import helper, kernel, signed, unsigned
from evomed_plugins.engine.instructions import load, store, total
from evomed_plugins.engine.interpreter import FIRST_INPUT, ONES, TARGETS, WEIGHTS
from evomed_plugins.engine.lanes import BYTES, WIDTH
from evomed_plugins.engine.random_streams import normal
from evomed_plugins.fitness.networks import vectors
from evomed_plugins.fitness.networks.vectors import (
    PARTIALS,
    activate,
    add_product,
    gather_product,
    spread,
    times,
)
from evomed_plugins.fitness.rows import aligned

FIRST_STEP, MAX_STEP, MIN_STEP = 0.1, 1.0, 1e-6
SPEED_UP, SLOW_DOWN = 1.2, 0.5
# Training ends once this many epochs have together gained less log-likelihood than this.
PATIENCE, MIN_GAIN = 10, 0.25
# Of a standardised target. It keeps the logarithm of a perfect fit's error finite.
MIN_ERROR = 1e-8
# What an input that feeds the outputs directly counts for, however many outputs there are.
# The ridge tames such weights; it is the choice among neurons that fits noise.
DIRECT_SIZE = 0.25
# Among more inputs than this, some help by chance, so a connection from one counts for more.
FEW_INPUTS = 25

# A neuron has three blocks: its values, their derivatives, and the backpropagated error.
DERIVATIVE, ERROR, NEURON_BYTES = BYTES, 2 * BYTES, 3 * BYTES
UNIT = np.dtype([("activation", "i8"), ("first", "u8"), ("end", "u8"), ("address", "i8")])
# A unit's first edge is its bias. `in_data` is as in the formula machine's steps.
EDGE = np.dtype(
    [
        ("address", "i8"),
        ("in_data", "i8"),
        ("weight", "f4"),
        ("best", "f4"),
        ("step", "f4"),
        ("gradient", "f4"),
        ("ridge", "f8"),
    ]
)


class Settings(NamedTuple):
    """`n_classes` is 0 for a number; `n_rows` is the sum of the rows' weights."""

    n_classes: int
    n_outputs: int
    n_rows: float
    epochs: int
    ridge: float
    seed: int


class Workspace(NamedTuple):
    """One thread's scratch arrays. They end up holding the last network's weights."""

    stream: Array
    units: Array
    edges: Array
    partials: Array
    memory: Array

    @classmethod
    def for_networks(cls, longest_wiring: int, n_outputs: int) -> "Workspace":
        units, edges = longest_wiring // 3 + n_outputs, longest_wiring * n_outputs
        tables = np.empty(1, np.uint64), np.empty(units, UNIT), np.empty(edges, EDGE)
        return cls(*tables, aligned(edges, PARTIALS), aligned(units, 3, WIDTH))


@helper
def _lay_out(wiring: Array, n_inputs: int, settings: Settings, work: Workspace) -> int:
    """Fill in a network's units and edges, with first weights. Return how many units it has."""
    stream, memory, hidden = work.stream, signed(work.memory.ctypes.data), signed(wiring[0])
    # The wiring seeds its own weights, so that a remembered cost is the very same cost.
    stream[0] = unsigned(settings.seed)
    for code in wiring:
        stream[0] = stream[0] * unsigned(1_000_003) + unsigned(code)
    at, count = 1, 0
    for number in range(hidden + settings.n_outputs):
        unit, fan_in = work.units[number], signed(wiring[at + 1])
        unit.activation, unit.first, unit.end = wiring[at], count, count + fan_in + 1
        unit.address = memory + number * NEURON_BYTES
        scatter = (1.0 if number < hidden else 0.1) / math.sqrt(fan_in + 1)
        for index in range(fan_in + 1):
            edge, source = work.edges[count + index], signed(wiring[at + 1 + index])
            if index and source >= n_inputs:
                edge.address, edge.in_data = memory + (source - n_inputs) * NEURON_BYTES, 0
            else:
                edge.address, edge.in_data = BYTES * (FIRST_INPUT + source if index else ONES), -1
            edge.weight, edge.step, edge.gradient = scatter * normal(stream), FIRST_STEP, 0.0
            edge.ridge = settings.ridge / settings.n_rows if index else 0.0
        count += fan_in + 1
        if number < hidden:
            at += fan_in + 2
    return hidden + settings.n_outputs


@helper
def _output_errors(outputs: Array, here: int, n_classes: int) -> Any:
    """Each row's weighted loss. Its gradient by the outputs is stored, to be backpropagated."""
    targets, weights = load(here + TARGETS * BYTES), load(here + WEIGHTS * BYTES)
    first = outputs[0].address
    if len(outputs) == 1:
        if n_classes:
            loss, gradient = vectors.logistic_loss(load(first), targets)
        else:
            loss, gradient = vectors.squared_error(load(first), targets)
        store(times(weights, gradient), first + ERROR)
        return times(weights, loss)
    highest, all_odds = load(first), spread(np.float32(0))
    for unit in outputs:
        highest = vectors.larger(highest, load(unit.address))
    for unit in outputs:
        odds = vectors.odds_against(load(unit.address), highest)
        store(odds, unit.address + ERROR)
        all_odds = add_product(all_odds, np.float32(1), odds)
    loss = vectors.log_of_sum(highest, all_odds)
    for label in range(len(outputs)):
        at = outputs[label].address
        loss, gradient = vectors.softmax_loss(
            loss, load(at), load(at + ERROR), all_odds, targets, np.float32(label)
        )
        store(times(weights, gradient), at + ERROR)
    return times(weights, loss)


@helper
def _sweep(blocks: Array, count: int, settings: Settings, work: Workspace) -> float:
    """The mean loss over the rows. Its gradient by the weights is added to the partial sums."""
    units, edges, partials = work.units, work.edges, signed(work.partials.ctypes.data)
    data, zeros, loss = signed(blocks.ctypes.data), spread(np.float32(0)), 0.0
    for block in range(len(blocks)):
        here = data + block * blocks.strides[0]
        for number in range(count):
            unit = units[unsigned(number)]
            sums = spread(edges[unit.first].weight)
            for index in range(unit.first + unsigned(1), unit.end):
                edge = edges[index]
                sums = add_product(sums, edge.weight, load(edge.address + (here & edge.in_data)))
            activate(unit.activation, sums, unit.address, unit.address + DERIVATIVE)
            store(zeros, unit.address + ERROR)
        outputs = units[count - settings.n_outputs : count]
        loss = total(loss, _output_errors(outputs, here, settings.n_classes))
        for number in range(count - 1, -1, -1):
            unit = units[unsigned(number)]
            error = times(load(unit.address + ERROR), load(unit.address + DERIVATIVE))
            for index in range(unit.first, unit.end):
                edge = edges[index]
                source = edge.address + (here & edge.in_data)
                gather_product(partials + signed(index) * 4 * PARTIALS, error, load(source))
                if not edge.in_data:
                    store(add_product(load(source + ERROR), edge.weight, error), source + ERROR)
    return loss


@helper
def _per_row(loss: float, n_classes: int) -> float:
    """The negative log-likelihood, but for a constant; for a number, under normal noise."""
    return loss if n_classes else 0.5 * math.log(loss + MIN_ERROR)


@helper
def _descend(edges: Array, partials: Array, factor: float, improved: bool) -> None:
    """One step of Rprop. `factor` turns the loss's gradient into that of `_per_row`."""
    for index in range(len(edges)):
        edge, sums = edges[unsigned(index)], np.float32(0)
        for lane in range(PARTIALS):
            sums += partials[unsigned(index), lane]
            partials[unsigned(index), lane] = 0
        gradient = factor * sums + edge.ridge * edge.weight
        # Arithmetic, as the processor cannot predict these signs.
        steady, turned = gradient * edge.gradient > 0, gradient * edge.gradient < 0
        change = 1 + steady * (SPEED_UP - 1) + turned * (SLOW_DOWN - 1)
        edge.step = min(max(edge.step * change, MIN_STEP), MAX_STEP)
        edge.gradient = (1 - turned) * (signed(gradient > 0) - signed(gradient < 0))
        edge.best = edge.weight if improved else edge.best
        edge.weight -= edge.gradient * edge.step


@helper
def _size(edges: Array, last: Any, n_inputs: int, settings: Settings) -> float:
    from_inputs = direct = 0
    for index in range(len(edges)):
        reads_input = edges[index].in_data != 0 and edges[index].address != ONES * BYTES
        from_inputs += reads_input
        direct += reads_input and index >= signed(last.first)
    repeats = direct * (settings.n_outputs - 1)
    for_choice = max(0.0, math.log(n_inputs / FEW_INPUTS) / 3) * (from_inputs - repeats)
    return len(edges) - repeats - direct * (1 - DIRECT_SIZE) + for_choice


@kernel
def train_networks(
    codes: Array,
    starts: Array,
    blocks: Array,
    validation: Array,
    first_weights: Array,
    settings: Settings,
    work: Workspace,
    losses: Array,
    sizes: Array,
) -> None:
    """Train each wiring on `blocks`, from `first_weights` if there are any.

    Gives its size as the penalty counts it, and its loss a row: on the `validation` blocks if
    there are any, and else on its own with the ridge penalty.
    """
    n_inputs = blocks.shape[1] - FIRST_INPUT
    for row in range(len(losses)):
        wiring = codes[starts[row] : starts[row + 1]]
        count = _lay_out(wiring, n_inputs, settings, work)
        edges = work.edges[: signed(work.units[count - 1].end)]
        for index in range(len(edges)):
            if len(first_weights):
                edges[index].weight, edges[index].step = first_weights[index], FIRST_STEP / 10
            edges[index].best = edges[index].weight
            work.partials[index] = 0
        best = earlier = np.inf
        for epoch in range(settings.epochs):
            loss = _sweep(blocks, count, settings, work)
            penalised = _per_row(loss, settings.n_classes)
            for edge in edges:
                penalised += 0.5 * edge.ridge * edge.weight * edge.weight
            factor = 1.0 if settings.n_classes else 0.5 / (loss + MIN_ERROR)
            _descend(edges, work.partials, factor, penalised < best)
            best = penalised if penalised < best else best
            if epoch % PATIENCE == 0:
                if not (earlier - best) * settings.n_rows >= MIN_GAIN:
                    break
                earlier = best
        for edge in edges:
            edge.weight = edge.best
        if len(validation):
            best = _per_row(_sweep(validation, count, settings, work), settings.n_classes)
        losses[row], sizes[row] = best, _size(edges, work.units[count - 1], n_inputs, settings)
