"""Symbolic regression: find x⁴ + x³ + x² + x from 20 points."""

import numpy as np

import evomed
import evomed_plugins as ep

x = np.arange(-10, 10) / 10
y = x**4 + x**3 + x**2 + x
functions = ["add", "sub", "mul", "div", "sin", "cos"]
primitives = ep.primitive_set(1, functions, weighted=False, constants=(-1, 1))
trees = ep.Trees(primitives, max_depth=17, max_length=100, initial_length=7)


def solve(seed: int = 0) -> evomed.Result:
    plugins = [
        trees,
        ep.Tournament(3),
        ep.TypedCrossover(),
        ep.TreeMutation(rate=0.1),
        ep.MeanSquaredError(x[:, None], y),
        ep.ElitistReplacement(),
    ]
    return evomed.evolve(plugins, population_size=300, max_generations=40, seed=seed)


if __name__ == "__main__":
    result = solve()
    print(result.best)
    print(f"mean squared error: {result.best_fitness:.3g}")
