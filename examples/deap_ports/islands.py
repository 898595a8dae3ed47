"""OneMax on three islands, which pass their five best around a ring every five generations."""

import evomed
import evomed_plugins as ep


def solve(seed: int = 0, n_jobs: int = 1) -> evomed.Result:
    plugins = [
        ep.BitStrings(100),
        ep.Tournament(3),
        ep.PointCrossover(rate=0.5, points=2),
        ep.BitFlip(rate=0.2, gene_rate=0.05),
        ep.BatchFitness(lambda genes: genes.sum(axis=1), maximise=True),
        ep.ElitistReplacement(),
        ep.Ring(islands=3, rate=5 / 300, interval=5),
    ]
    return evomed.evolve(plugins, population_size=900, max_generations=40, seed=seed, n_jobs=n_jobs)


if __name__ == "__main__":
    result = solve(n_jobs=2)
    for number, island in enumerate(result.demes):
        print(f"island {number}: {island.population.genes.sum(axis=1).mean():.1f} ones on average")
    print(f"ones: {result.best_fitness:.0f}")
