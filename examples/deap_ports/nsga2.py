"""NSGA-II on ZDT1, whose two objectives trade off along f₂ = 1 − √f₁."""

from deap import benchmarks, tools

import evomed
from evomed_plugins import NSGA2, CrowdedTournament, RealVectors, from_deap

GENES = 30


def solve(seed: int = 0) -> evomed.Result:
    bounds = {"low": 0.0, "up": 1.0}
    plugins = [
        RealVectors(0, 1, GENES),
        CrowdedTournament(),
        from_deap(tools.cxSimulatedBinaryBounded, rate=0.9, eta=20, **bounds),
        from_deap(tools.mutPolynomialBounded, eta=20, indpb=1 / GENES, **bounds),
        from_deap(benchmarks.zdt1, weights=(-1.0, -1.0)),
        NSGA2(),
    ]
    return evomed.evolve(plugins, population_size=100, max_generations=250, seed=seed)


if __name__ == "__main__":
    first, second = solve().front_fitness.T
    print(f"{len(first)} points on the front, from f₁ = {first.min():.3f} to {first.max():.3f}")
    print(f"mean distance above the true front: {(second - 1 + first**0.5).mean():.4f}")
