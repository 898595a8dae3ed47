import evomed_plugins as ep
from conformance.cases_framework import case

TREES = ep.Trees(ep.primitive_set(3))

CASES = {
    "self-configuring": lambda _: case(ep.SelfConfiguring.for_trees(), TREES),
    "uniform-tree-crossover": lambda _: case(ep.UniformTreeCrossover("rank", 3), TREES),
}
