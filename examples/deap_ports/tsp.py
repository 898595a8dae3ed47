"""The travelling salesman: the shortest tour of 17 cities."""

import numpy as np

import evomed
import evomed_plugins as ep

cities = np.random.default_rng(0).uniform(0, 100, size=(17, 2))
distances = np.linalg.norm(cities[:, None] - cities, axis=2)


def tour_lengths(tours: np.ndarray) -> np.ndarray:
    return distances[tours, np.roll(tours, 1, axis=1)].sum(axis=1)


def solve(seed: int = 0) -> evomed.Result:
    plugins = [
        ep.Permutations(len(cities)),
        ep.Tournament(3),
        ep.OrderCrossover(rate=0.7),
        ep.Inversion(rate=0.2),
        ep.BatchFitness(tour_lengths),
        ep.ElitistReplacement(),
    ]
    return evomed.evolve(plugins, population_size=300, max_generations=40, seed=seed)


if __name__ == "__main__":
    result = solve()
    print(f"{result.best}\nlength: {result.best_fitness:.1f}")
