"""An SVM tuned by a genetic algorithm, beside grid search (Kharrat et al., 2011).

Without options, a quick run on generated images, which need the `images` extra.
docs/papers.md has the full mode's figures.
"""

from collections import defaultdict

import numpy as np
import pandas as pd
from common.command import chosen_tables, mean_and_error, print_table, progress, run
from common.phantoms import brain_phantoms
from common.tables import outer_folds, schema
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.svm import SVC

import evomed_plugins as ep
from evomed_learn import GeneticSVC, TextureFeatures

# The estimator adds the genes for C, γ and the features, and 5-fold accuracy as their fitness.
GENETIC_ALGORITHM = [
    ep.Tournament(3),
    ep.ArithmeticCrossover(rate=0.9),
    ep.GaussianMutation(gene_rate=0.1, scale=0.3),
    ep.ElitistReplacement(),
]
RANGES = {"C_range": (2**-5, 2**20), "gamma_range": (2**-20, 1)}
# The second box is around the values that the paper's grid chose.
GRIDS = {
    "grid, the same ranges": (RANGES["C_range"], RANGES["gamma_range"]),
    "grid, a small box": ((0.5, 16), (2**-4, 4)),
}
QUICK = {"tables": [], "folds": 2, "repeats": 1, "generations": 5, "grid": 3}
FULL = {"tables": ["heart", "wisconsin"], "folds": 5, "repeats": 2, "generations": 100, "grid": 12}


def searches(X, y, seed, options):
    """Each search's name, its model, and its own score on the rows that it searched."""
    model = GeneticSVC(
        plugins=GENETIC_ALGORITHM, population_size=30, select_features=True, **RANGES
    )
    model.set_params(scoring="accuracy", class_weight=None)
    model.set_params(max_generations=options.generations, patience=20, random_state=seed).fit(X, y)
    yield "genetic", model, model.search_score_
    for label, (costs, gammas) in GRIDS.items():
        grid = {
            "C": np.geomspace(*costs, options.grid),
            "gamma": np.geomspace(*gammas, options.grid),
        }
        cv = StratifiedKFold(5, shuffle=True, random_state=seed)
        # The solver gets as many iterations as in the genetic search.
        model = GridSearchCV(SVC(max_iter=max(5000, 20 * len(y))), grid, cv=cv).fit(X, y)
        yield label, model, model.best_score_


def compare(name, X, y, options):
    found = defaultdict(list)
    for seed, (*seen, X_test, y_test) in enumerate(
        outer_folds(X, y, options.repeats, options.folds)
    ):
        progress(f"{name}, fold {seed + 1}")
        prepare = schema(name).fit(seen[0])
        for label, model, own in searches(prepare.transform(seen[0]), seen[1], seed, options):
            found[label].append([100 * own, 100 * model.score(prepare.transform(X_test), y_test)])
    for label, folds in found.items():
        own, test = np.transpose(folds)
        lead = mean_and_error(test - np.transpose(found["genetic"])[1], "+.1f")
        yield {
            "Data": name,
            "Search": label,
            "Its own score": f"{own.mean():.1f}",
            "Held out": mean_and_error(test, ".1f"),
            "Less the genetic search's": "" if label == "genetic" else lead,
        }


def main(options):
    images, y = brain_phantoms()
    X = pd.DataFrame(TextureFeatures("paper").fit_transform(images))
    shuffled = np.random.default_rng(0).permutation(y)
    data = [("phantoms", X, y), ("phantoms, shuffled", X, shuffled), *chosen_tables(options)]
    print_table("Accuracy in percent", [row for each in data for row in compare(*each, options)])


if __name__ == "__main__":
    run(main, __doc__, QUICK, FULL)
