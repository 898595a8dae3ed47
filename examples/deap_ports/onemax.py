"""OneMax: evolve a string of 100 ones. DEAP's operators are used unchanged."""

from deap import tools

import evomed
from evomed_plugins import BitStrings, ElitistReplacement, from_deap


def solve(seed: int = 0) -> evomed.Result:
    plugins = [
        BitStrings(100),
        from_deap(tools.selTournament, tournsize=3),
        from_deap(tools.cxTwoPoint, rate=0.5),
        from_deap(tools.mutFlipBit, rate=0.2, indpb=0.05),
        from_deap(sum, weights=(1.0,)),
        ElitistReplacement(),
    ]
    return evomed.evolve(plugins, population_size=300, max_generations=40, seed=seed)


if __name__ == "__main__":
    result = solve()
    print(result.logbook)
    print(f"ones: {result.best_fitness:.0f}")
