"""A network in words, and as a Graphviz drawing."""

from collections.abc import Sequence
from typing import Any, ClassVar

from msgspec.structs import replace

from evomed_learn.export.drawing import quoted
from evomed_learn.export.text import missing_line
from evomed_learn.methods.exported import Exported
from evomed_plugins.expressions import format_number, quote_name
from evomed_plugins.representations.networks import Network, Neuron, Scale

POSITIVE, NEGATIVE = "#2166ac", "#b2182b"
THINNEST, THICKEST = 0.5, 4.0


class FittedNetwork(Exported):
    model_type: ClassVar[type] = Network

    @property
    def unused_columns_(self) -> list[str]:
        """The columns that the network does without."""
        used = set(self.used_columns_)
        return [name for name in self.schema_.names if name not in used]

    @property
    def n_hidden_(self) -> int:
        return len(self.model_.hidden)

    @property
    def n_connections_(self) -> int:
        return int(self.model_.n_connections)

    def describe(self) -> str:
        """The network's equations, and the columns that it does without."""
        lines = [*network_lines(*self._parts()), "", *self._threshold_lines]
        if unused := self.unused_columns_:
            lines.append(f"Not used: {', '.join(map(quote_name, unused))}.")
        return "\n".join([*lines, missing_line(self.model_.inputs, self.schema_)]).rstrip()

    def to_dot(self) -> str:
        """A drawing of the network, in Graphviz's language."""
        return network_dot(*self._parts())

    def _parts(self) -> tuple[Network, list[Any], list[str]]:
        positive = self.positive_class_ if self._labels else None
        return *positive_last(self.model_, self._labels, positive), self.schema_.feature_names


def _weighted_sum(constant: float, weights: Sequence[float], names: Sequence[str]) -> str:
    terms = (
        f" {'-' if w < 0 else '+'} {format_number(abs(w))}*{n}"
        for w, n in zip(weights, names, strict=True)
    )
    return format_number(constant) + "".join(terms)


def positive_last(
    network: Network, classes: list[Any], positive: int | None
) -> tuple[Network, list[Any]]:
    """The same network and classes, turned so that a single output speaks of the positive one."""
    if positive != 0 or len(classes) != 2:
        return network, classes
    (output,) = network.outputs
    turned = replace(output, bias=-output.bias, weights=tuple(-each for each in output.weights))
    return replace(network, outputs=(turned,)), classes[::-1]


def network_lines(network: Network, classes: Sequence[Any], features: Sequence[str]) -> list[str]:
    """One equation for each standardised input, hidden neuron and output."""
    names = _node_names(network)

    def total(neuron: Neuron) -> str:
        return _weighted_sum(neuron.bias, neuron.weights, [names[s] for s in neuron.sources])

    inputs = zip(network.inputs, network.scales, strict=True)
    right = [_standardised(quote_name(features[index]), scale) for index, scale in inputs]
    right += [f"{neuron.activation}({total(neuron)})" for neuron in network.hidden]
    outputs = [total(neuron) for neuron in network.outputs]
    if target := network.target:
        outputs = [_weighted_sum(target.offset, [target.unit], [f"({outputs[0]})"])]
    left = names + _output_names(network, classes)
    lines = [f"{name} = {text}" for name, text in zip(left, right + outputs, strict=True)]
    return lines + ["Probabilities: the softmax of the scores."] * (len(outputs) > 1)


def network_dot(network: Network, classes: Sequence[Any], features: Sequence[str]) -> str:
    """Blue edges have positive weights and red ones negative; larger weights are thicker."""
    names = _node_names(network) + [f"y{k + 1}" for k in range(len(network.outputs))]
    n_inputs, n_outputs = len(network.inputs), len(network.outputs)
    nodes = [(features[index], "box") for index in network.inputs]
    nodes += [
        (f"{names[n_inputs + k]}\n{n.activation}", "ellipse") for k, n in enumerate(network.hidden)
    ]
    nodes += [(label, "doubleoctagon") for label in _output_names(network, classes)]
    lines = ["rankdir=LR"]
    for name, (label, shape) in zip(names, nodes, strict=True):
        lines.append(f"{name} [label={quoted(label)}, shape={shape}]")
    for rank, members in ("source", names[:n_inputs]), ("sink", names[-n_outputs:]):
        lines.append(f"{{rank={rank}; {'; '.join(members)}}}")
    largest = max((abs(w) for neuron in network.neurons for w in neuron.weights), default=0) or 1
    for name, neuron in zip(names[n_inputs:], network.neurons, strict=True):
        for source, weight in zip(neuron.sources, neuron.weights, strict=True):
            width = THINNEST + (THICKEST - THINNEST) * abs(weight) / largest
            style = f'color="{NEGATIVE if weight < 0 else POSITIVE}", penwidth={width:.2f}'
            lines.append(f'{names[source]} -> {name} [label="{weight:.3g}", {style}]')
    return "digraph network {\n" + "".join(f"  {line};\n" for line in lines) + "}\n"


def _node_names(network: Network) -> list[str]:
    inputs = [f"z{k + 1}" for k in range(len(network.inputs))]
    return inputs + [f"h{k + 1}" for k in range(len(network.hidden))]


def _output_names(network: Network, classes: Sequence[Any]) -> list[str]:
    if network.target:
        return ["prediction"]
    if len(network.outputs) == 1:
        return [f"log-odds[{classes[1]}]"]
    return [f"score[{label}]" for label in classes]


def _standardised(name: str, scale: Scale) -> str:
    shift = f"{'+' if scale.offset < 0 else '-'} {format_number(abs(scale.offset))}"
    return f"({name} {shift}) / {format_number(scale.unit)}"
