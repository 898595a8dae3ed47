"""A true-or-false rule over real inputs, from a typed DEAP primitive set, for breast cancer."""

import random
from functools import partial

import numpy as np
from deap import gp
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split

import evomed
import evomed_plugins as ep

X, y = load_breast_cancer(return_X_y=True)
X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=0)

primitives = gp.PrimitiveSetTyped("rule", [float] * X.shape[1], bool, prefix="x")
for function in np.add, np.subtract, np.multiply:
    primitives.addPrimitive(function, [float, float], float)
for function in np.logical_and, np.logical_or:
    primitives.addPrimitive(function, [bool, bool], bool)
primitives.addPrimitive(np.logical_not, [bool], bool)
primitives.addPrimitive(np.less, [float, float], bool)
primitives.addPrimitive(np.where, [bool, float, float], float)
primitives.addEphemeralConstant("number", partial(random.uniform, 0, 100), float)


def accuracy(tree: gp.PrimitiveTree, X: np.ndarray = X_train, y: np.ndarray = y_train) -> float:
    return np.mean(gp.compile(tree, primitives)(*X.T) == y)


def solve(seed: int = 0) -> evomed.Result:
    plugins = [
        ep.Trees(primitives, max_depth=17, max_length=100, initial_length=15),
        ep.Tournament(3),
        ep.TypedCrossover(),
        ep.TreeMutation(rate=0.2, kinds=["replace"]),
        ep.from_deap(accuracy, weights=(1.0,)),
        ep.ElitistReplacement(),
    ]
    return evomed.evolve(plugins, population_size=100, max_generations=40, seed=seed)


if __name__ == "__main__":
    rule = solve().best
    print(f"{rule}\naccuracy on held-out rows: {accuracy(rule, X_test, y_test):.3f}")
