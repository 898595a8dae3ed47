"""SASEGASA, one population with offspring selection and a plain GA on 100 cities.

All get the same operators and evaluations; the GA also runs with rates that suit it better.
A run that stalls before it has spent its evaluations starts again, and the best tour counts.
"""

import argparse

import numpy as np

import evomed
import evomed_plugins as ep


def algorithms(villages):
    offspring = [ep.GenderSpecific(), ep.OffspringSelection(0.8, 0.3, 0.7, max_pressure=30)]
    plain = [ep.Tournament(3), ep.ElitistReplacement()]
    return {
        "plain GA": plain,
        "plain GA, own rates": [*plain, ep.OrderCrossover(0.7), ep.Inversion(0.2)],
        "offspring selection": offspring,
        "SASEGASA": [*offspring, ep.SASEGASA(villages)],
    }


def shortest(plugins, size, budget, seed):
    best, runs = np.inf, 0
    while budget >= size:
        limits = {"population_size": size, "max_evaluations": budget}
        result = evomed.evolve(plugins, seed=1000 * seed + runs, **limits)
        best, budget, runs = min(best, result.best_fitness), budget - result.n_evaluations, runs + 1
    return best, runs


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--evaluations", type=int, default=3_000_000)
    parser.add_argument("--population", type=int, default=500)
    parser.add_argument("--villages", type=int, default=5)
    parser.add_argument("--seeds", type=int, default=10)
    options = parser.parse_args()
    cities = np.random.default_rng(0).uniform(0, 1000, size=(100, 2))
    distances = np.linalg.norm(cities[:, None] - cities, axis=2).ravel()
    fitness = ep.BatchFitness(lambda t: distances.take(100 * t + np.roll(t, 1, axis=1)).sum(axis=1))
    problem = [ep.Permutations(100), ep.OrderCrossover(), ep.Inversion(0.1), fitness]
    for name, plugins in algorithms(options.villages).items():
        lengths, runs = np.transpose(
            [
                shortest(
                    evomed.override(problem, plugins), options.population, options.evaluations, seed
                )
                for seed in range(options.seeds)
            ]
        )
        print(
            f"{name:20} {lengths.mean():.0f} ± {lengths.std(ddof=1):.0f}, "
            f"from {lengths.min():.0f} to {lengths.max():.0f}, {runs.mean():.1f} starts",
            flush=True,
        )


if __name__ == "__main__":
    main()
