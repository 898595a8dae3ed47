"""Side by side with pymoo, SciPy and pycma: quality at equal evaluations, and CPU time.

python tests/benchmarks/optimisers.py pareto|constrained|mixed|differential|cma [--seeds 10]

It needs the `bench` extra. Both sides call the same vectorised function, and take turns.
"""

import argparse
import time
import warnings

import moocore
import numpy as np

import evomed
import evomed_plugins as ep


def compare(seeds, *sides):
    """For each side, its score for each seed and its CPU seconds in all."""
    scores, seconds = [[] for _ in sides], np.zeros(len(sides))
    for seed in range(1, seeds + 1):
        for number, side in enumerate(sides):
            began = time.process_time()
            scores[number].append(side(seed))
            seconds[number] += time.process_time() - began
    return np.array(scores), seconds


def row(*cells):
    print("|", " | ".join(f"{c:.5g}" if isinstance(c, float) else str(c) for c in cells), "|")


def plugins_for(problem):
    """A pymoo problem's bounds and function."""

    def fitness(genes):
        problem._evaluate(genes, out := {})
        values = np.column_stack(out["F"]) if isinstance(out["F"], list) else out["F"]
        if "G" not in out:
            return values
        limits = np.column_stack(out["G"]) if isinstance(out["G"], list) else out["G"]
        return {"fitness": values, "violation": limits}

    return [ep.RealVectors(problem.xl, problem.xu), ep.BatchFitness(fitness)]


def pareto(seeds):
    from pymoo.algorithms.moo.nsga2 import NSGA2
    from pymoo.algorithms.moo.nsga3 import NSGA3
    from pymoo.optimize import minimize
    from pymoo.problems import get_problem
    from pymoo.util.ref_dirs import get_reference_directions

    def one(method, name):
        problem = get_problem(name)
        directions = get_reference_directions(
            "das-dennis", problem.n_obj, n_partitions=99 if problem.n_obj == 2 else 12
        )
        size = 92 if method == "NSGA-III" and problem.n_obj == 3 else 100
        budget = size * (250 if problem.n_obj == 2 else 400)
        true = problem.pareto_front(*[directions] * (problem.n_obj == 3))
        low, high = true.min(axis=0), true.max(axis=0)

        def volume(front):
            return moocore.hypervolume((front - low) / (high - low), ref=[1.1] * problem.n_obj)

        def ours(seed):
            # Each with the settings that pymoo gives it.
            scheme = [ep.SimulatedBinaryCrossover(eta=30), ep.NSGA3()]
            if method == "NSGA-II":
                scheme = [ep.CrowdedTournament(), ep.SimulatedBinaryCrossover(0.9), ep.NSGA2()]
            plugins = [*plugins_for(problem), *scheme, ep.PolynomialMutation(0.9)]
            result = evomed.evolve(plugins, population_size=size, max_evaluations=budget, seed=seed)
            return volume(result.front_fitness)

        def theirs(seed):
            algorithm = NSGA2(size) if method == "NSGA-II" else NSGA3(directions, size)
            return volume(minimize(problem, algorithm, ("n_eval", budget), seed=seed).pop.get("F"))

        scores, seconds = compare(seeds, ours, theirs)
        mine, peer = np.median(scores, axis=1)
        row(method, name, mine, peer, f"{mine / peer - 1:+.2%}", f"{seconds[0] / seconds[1]:.2f}")

    row("Method", "Problem", "evomed", "pymoo", "Difference", "CPU time")
    for method in "NSGA-II", "NSGA-III":
        for name in "zdt1", "zdt2", "zdt3", "zdt4", "zdt6", "dtlz1", "dtlz2", "dtlz4":
            one(method, name)


def constrained(seeds):
    from pymoo.algorithms.soo.nonconvex.de import DE
    from pymoo.algorithms.soo.nonconvex.ga import GA
    from pymoo.optimize import minimize
    from pymoo.problems import get_problem

    def one(name, budget=20_000):
        problem = get_problem(name)

        def ours(*scheme):
            def run(seed):
                plugins = [*plugins_for(problem), *scheme]
                result = evomed.evolve(plugins, max_evaluations=budget, seed=seed)
                return result.best_fitness if result.feasible else np.inf

            return run

        def theirs(method):
            def run(seed):
                found = minimize(problem, method(pop_size=100), ("n_eval", budget), seed=seed).F
                return np.inf if found is None else found[0]

            return run

        sides = (
            ours(*genetic(ep.Tournament(2))),
            theirs(GA),
            ours(ep.DifferentialEvolution()),
            theirs(DE),
        )
        scores, seconds = compare(seeds, *sides)
        gaps = np.median(scores, axis=1) - problem.pareto_front().item()
        ratios = [f"{ratio:.2f}" for ratio in seconds[::2] / seconds[1::2]]
        row(
            name,
            *(f"{g:.2g}" for g in gaps[:2]),
            ratios[0],
            *(f"{g:.2g}" for g in gaps[2:]),
            ratios[1],
        )

    row("Problem", "GA", "pymoo's GA", "CPU time", "DE", "pymoo's DE", "CPU time")
    for name in "g1", "g2", "g4", "g6", "g7", "g8", "g9", "g10":
        one(name)


def genetic(selection):
    operators = [ep.SimulatedBinaryCrossover(0.9), ep.PolynomialMutation(0.9)]
    return [selection, *operators, ep.PlusReplacement()]


def pressure_vessel(x):
    shell, head, radius, length = x["shell"] / 16, x["head"] / 16, x["radius"], x["length"]
    cost = 0.6224 * shell * radius * length + 1.7781 * head * radius**2
    cost = cost + 3.1661 * shell**2 * length + 19.84 * shell**2 * radius
    volume = np.pi * radius**2 * (length + 4 / 3 * radius)
    return cost, [0.0193 * radius - shell, 0.00954 * radius - head, 1 - volume / 1_296_000]


def gear_train(x):
    return (1 / 6.931 - x["a"] * x["b"] / (x["c"] * x["d"])) ** 2, [0.0 * x["a"]]


def shifted(x):
    """Four each of reals, integers and choices; the right choices move the reals' optimum."""
    cost = 0.0
    for i in range(4):
        right = x[f"c{i}"] == "abcdef"[i]
        cost = cost + (x[f"r{i}"] - right) ** 2 + np.abs(x[f"i{i}"] - 3 * i) / 4 + (1 - right)
    return cost, [0.0 * cost]


def mixed(seeds):
    from pymoo.core.mixed import MixedVariableGA
    from pymoo.core.problem import Problem
    from pymoo.core.variable import Choice, Integer, Real
    from pymoo.optimize import minimize

    def one(function, variables, budget=5000):
        kinds = {"real": Real, "integer": Integer}
        translated = {
            name: Choice(options=given) if kind == "choice" else kinds[kind](bounds=given)
            for name, variable in variables.items()
            for kind, given in variable.items()
        }

        class Theirs(Problem):
            def _evaluate(self, rows, out):
                cost, limits = function({n: np.array([r[n] for r in rows]) for n in variables})
                out["F"], out["G"] = cost, np.column_stack(limits)

        def fitness(x):
            cost, limits = function(x)
            return {"fitness": cost, "violation": np.column_stack(limits)}

        def ours(*scheme):
            plugins = [ep.Mixed(variables), ep.BatchFitness(fitness), *scheme]
            settings = {"population_size": 50, "max_evaluations": budget}
            return lambda seed: evomed.evolve(plugins, seed=seed, **settings).best_fitness

        def theirs(seed):
            problem = Theirs(vars=translated, n_ieq_constr=3 if function is pressure_vessel else 1)
            return minimize(problem, MixedVariableGA(50), ("n_eval", budget), seed=seed).F[0]

        scores, seconds = compare(
            seeds, ours(*genetic(ep.RandomSelection())), ours(ep.DifferentialEvolution()), theirs
        )
        ratios = [f"{ratio:.2f}" for ratio in seconds[:2] / seconds[2]]
        row(function.__name__, *np.median(scores, axis=1).tolist(), *ratios)

    row("Problem", "GA", "DE", "pymoo", "CPU time, GA", "CPU time, DE")
    plates, sizes = {"integer": (1, 99)}, {"real": (10, 200)}
    one(pressure_vessel, {"shell": plates, "head": plates, "radius": sizes, "length": sizes})
    one(gear_train, {name: {"integer": (12, 60)} for name in "abcd"})
    kinds = {"r": {"real": (-5, 5)}, "i": {"integer": (0, 20)}, "c": {"choice": list("abcdef")}}
    one(shifted, {f"{letter}{i}": kind for letter, kind in kinds.items() for i in range(4)})


FUNCTIONS = {
    "sphere": (5, lambda x: (x**2).sum(axis=1)),
    "Rosenbrock": (
        5,
        lambda x: (100 * (x[:, 1:] - x[:, :-1] ** 2) ** 2 + (1 - x[:, :-1]) ** 2).sum(1),
    ),
    "Rastrigin": (5.12, lambda x: (x**2 + 10 - 10 * np.cos(2 * np.pi * x)).sum(axis=1)),
    "Schwefel 1.2": (100, lambda x: (x.cumsum(axis=1) ** 2).sum(axis=1)),
    "Griewank": (
        600,
        lambda x: 1 + (x**2).sum(1) / 4000 - np.cos(x / np.sqrt(1 + np.arange(x.shape[1]))).prod(1),
    ),
}


def differential(seeds, lengths=(10, 30)):
    from scipy.optimize import differential_evolution

    def one(name, length):
        (bound, function), budget = FUNCTIONS[name], 5000 * length
        # Off the middle of the box, which averaging would find by itself.
        shift = bound * np.linspace(-0.4, 0.4, length)
        curves = []

        def ours(seed):
            plugins = [ep.RealVectors(-bound, bound, length), ep.DifferentialEvolution()]
            fitness = ep.BatchFitness(lambda x: function(x - shift))
            result = evomed.evolve([*plugins, fitness], max_evaluations=budget, seed=seed)
            curves.append(result.logbook.select("best"))
            return result.best_fitness

        def theirs(seed):
            # Its defaults, but vectorised, without polishing and to the end of the budget.
            return differential_evolution(
                lambda x: function(x.T - shift),
                [(-bound, bound)] * length,
                maxiter=budget // (15 * length) - 1,
                tol=0,
                atol=-1,
                polish=False,
                vectorized=True,
                updating="deferred",
                seed=seed,
            ).fun

        scores, seconds = compare(seeds, ours, theirs)
        (mine, peer), ratio = np.median(scores, axis=1), seconds[0] / seconds[1]
        behind = (np.median(curves, axis=0) > peer).mean()
        row(name, length, f"{mine:.2g}", f"{peer:.2g}", f"{ratio:.2f}", f"{behind:.0%}")

    row("Function", "Length", "evomed", "SciPy", "CPU time", "Budget used to match SciPy")
    for name in FUNCTIONS:
        for length in lengths:
            one(name, length)


def cma(seeds, lengths=(10, 40), functions=(1, 2, 5, 6, 7, 8, 9, 10, 11, 12, 14, 17)):
    import cma as pycma
    import cocoex

    def one(number, length):
        budget = 10_000 * length

        def side(run):
            def scored(seed):
                problem = cocoex.BareProblem("bbob", number, length, seed)
                return run(problem, problem.best_value() + 1e-8, seed)

            return scored

        def ours(problem, target, seed):
            space = ep.RealVectors(-np.inf, np.inf, length, initial=(-4, 4))
            plugins = [space, ep.CMAES(), ep.BatchFitness(problem), ep.Target(target)]
            result = evomed.evolve(plugins, population_size=1, max_evaluations=budget, seed=seed)
            return result.n_evaluations, result.best_fitness <= target

        def theirs(problem, target, seed):
            rng, used = np.random.default_rng(seed), []

            def function(rows):
                used.append(len(rows))
                return problem(np.array(rows)).tolist()

            options = {"ftarget": target, "maxfevals": budget, "seed": seed, "verbose": -9}
            options |= {"verb_log": 0, "eval_final_mean": False}
            best, _ = pycma.fmin2(
                None,
                lambda: rng.uniform(-4, 4, length),
                2,
                options,
                restarts=9,
                parallel_objective=function,
            )
            return sum(used), problem(best) <= target

        scores, seconds = compare(seeds, side(ours), side(theirs))
        evaluations, solved = scores.sum(axis=1).T
        with np.errstate(divide="ignore", invalid="ignore"):
            mine, peer = evaluations / solved
            ratios = f"{mine / peer:.2f}", f"{seconds[0] / seconds[1]:.2f}"
        row(
            f"f{number}",
            length,
            f"{mine:,.0f}",
            f"{peer:,.0f}",
            f"{solved[0]}, {solved[1]}",
            *ratios,
        )

    row("Function", "Length", "evomed", "pycma", "Solved", "Evaluations", "CPU time")
    for length in lengths:
        for number in functions:
            one(number, length)


if __name__ == "__main__":
    suites = {each.__name__: each for each in (pareto, constrained, mixed, differential, cma)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", choices=suites)
    parser.add_argument("--seeds", type=int, default=10)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    suites[options.suite](options.seeds)
