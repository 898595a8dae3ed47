"""Self-configuring GP beside thefittest's, on 300 rows and one core.

thefittest needs an older scikit-learn, so `--python` names the interpreter of an environment
that has it, which then runs this same file. `default` times a default fit and needs no peer.
"""

import argparse
import json
import subprocess
import time
from pathlib import Path

import numpy as np
from papers.common.problems import PROBLEMS, sample

FUNCTIONS = ("cos", "sin", "add", "sub", "mul", "div")


def fit_thefittest(X, y, seed, population, generations, max_length=None):
    from thefittest.regressors import GeneticProgrammingRegressor

    sizes = []

    def note_sizes(optimizer):
        sizes.append(np.mean([len(tree) for tree in optimizer._population_g_i]))

    model = GeneticProgrammingRegressor(
        n_iter=generations,
        pop_size=population,
        functional_set_names=FUNCTIONS,
        optimizer_args={"on_generation": note_sizes},
        random_state=seed,
    ).fit(X, y)
    return model.predict, np.mean(sizes)


def fit_estimator(X, y, seed, population, generations, max_length=None):
    from evomed_learn import SelfConfiguringRegressor

    model = SelfConfiguringRegressor(
        population_size=population,
        functions=FUNCTIONS,
        max_evaluations=generations * population,
        random_state=seed,
        **({"max_length": max_length + 4, "max_depth": 17} if max_length else {}),
    ).fit(X, y)
    return model.predict, np.mean(model.logbook_.select("mean_size"))


def fit_recipe(X, y, seed, population, generations, max_length=None):
    """The paper's method alone: no weights, linear scaling or validation rows."""
    import evomed
    import evomed_plugins as ep
    from evomed_plugins.expressions.expression import compute

    primitives = ep.primitive_set(X.shape[1], FUNCTIONS, weighted=False, constants=(-5, 5))
    trees = ep.Trees(primitives, 17, max_length, initial_length=min(20, max_length))
    plugins = [trees, ep.SelfConfiguring.for_trees(), ep.MeanSquaredError(X, y)]
    budget = {"population_size": population, "max_evaluations": generations * population}
    result = evomed.evolve(plugins, seed=seed, **budget)
    best = ep.to_expression(trees, result.winner.genes[0])
    return lambda rows: compute(best, rows), np.mean(result.logbook.select("mean_size"))


def measure(fit, number, seed, population, generations, max_length=None):
    rng = np.random.default_rng([number, seed, 1])
    (X, y), (fresh, truth) = sample(number, rng), sample(number, rng, 1000)
    started = time.process_time()
    predict, size = fit(X, y, seed, population, generations, max_length)
    rate = generations * population / (time.process_time() - started)
    error = np.mean((predict(fresh) - truth) ** 2) / truth.var()
    return {"function": number, "seed": seed, "rate": rate, "size": size, "error": error}


def measure_all(fit, options, caps=None):
    measure(fit, 15, 0, 200, 5, 30)
    cases = [(number, seed) for seed in range(options.seeds) for number in options.functions]
    for position, case in enumerate(cases):
        yield measure(fit, *case, options.population, options.generations, caps and caps[position])


def compare(options):
    given = [
        f"--{name}={getattr(options, name)}" for name in ("seeds", "population", "generations")
    ]
    given.append("--functions")
    command = [options.python, __file__, "peer", *map(str, given + options.functions)]
    lines = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.splitlines()
    theirs = [json.loads(line) for line in lines]
    # Our trees fill about half of their cap.
    caps = [max(15, round(2.2 * row["size"])) for row in theirs]
    results = {
        "thefittest": theirs,
        "recipe, like sizes": list(measure_all(fit_recipe, options, caps)),
        "estimator, like sizes": list(measure_all(fit_estimator, options, caps)),
        "estimator, own size": list(measure_all(fit_estimator, options)),
    }
    for name, rows in results.items():
        rate, size, error = (np.array([r[key] for r in rows]) for key in ("rate", "size", "error"))
        peer_error = np.array([row["error"] for row in theirs])
        ahead, behind = error < peer_error - 1e-6, error > peer_error + 1e-6
        print(
            f"{name:22} {1 / np.mean(1 / rate):8,.0f} evaluations/s, {size.mean():.0f} nodes, "
            f"test error: median {np.median(error):.3f}, "
            f"geometric mean {np.exp(np.log(error.clip(1e-3)).mean()):.3f}, "
            f"better in {ahead.sum()} and worse in {behind.sum()} of {len(rows)} runs"
        )


def default_fit(options):
    import pandas as pd
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import StratifiedKFold, cross_validate
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    from evomed_learn import SelfConfiguringClassifier

    table = pd.read_csv(options.data / "pima.csv")
    X, y = table.iloc[:, :-1], table.iloc[:, -1]
    SelfConfiguringClassifier(max_evaluations=2000).fit(X, y)
    for n_jobs in 1, 2:
        started = time.perf_counter()
        model = SelfConfiguringClassifier(random_state=0, n_jobs=n_jobs).fit(X, y)
        print(f"n_jobs={n_jobs}: {time.perf_counter() - started:.1f} s, {model.n_evaluations_:,}")
    print(model.describe())
    folds = StratifiedKFold(10, shuffle=True, random_state=0)
    logistic = make_pipeline(StandardScaler(), LogisticRegression())
    for name, each in ("formula", model.set_params(n_jobs=1)), ("logistic", logistic):
        scores = cross_validate(each, X, y, cv=folds, scoring=["accuracy", "roc_auc"])
        print(f"{name}: {scores['test_accuracy'].mean():.4f}, {scores['test_roc_auc'].mean():.3f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=["compare", "default", "peer"])
    parser.add_argument("--python")
    parser.add_argument("--data", type=Path)
    parser.add_argument("--functions", type=int, nargs="+", default=list(PROBLEMS))
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--population", type=int, default=100)
    parser.add_argument("--generations", type=int, default=300)
    options = parser.parse_args()
    if options.task == "peer":
        for row in measure_all(fit_thefittest, options):
            print(json.dumps(row))
    else:
        (default_fit if options.task == "default" else compare)(options)


if __name__ == "__main__":
    main()
