"""Offspring-selection GP beside standard GP (Winkler, Affenzeller and Wagner, 2009).

Without options, a quick run on a bundled table. docs/papers.md has the full mode's figures.
`--experiments settings` tries what the paper leaves open, on the first `--runs` folds. On Heart,
its training accuracy is reached if the validation rows choose among the last generation alone.
"""

from itertools import product

import numpy as np
from common.command import chosen_tables, mean_and_error, print_table, progress, run
from common.tables import outer_folds, read, schema
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import evomed
import evomed_plugins as ep
from evomed_learn import OffspringSelectionClassifier

# The estimator adds the trees, a choice on validation rows, and the thresholds between classes.
OFFSPRING_SELECTION = [
    ep.GenderSpecific(ep.Roulette(), ep.RandomSelection()),
    ep.TypedCrossover(),
    ep.TreeMutation(rate=0.1),
    ep.OffspringSelection(success_ratio=1, comparison_factor=1, max_pressure=100),
    ep.ClippedSquaredError(),
]
STANDARD_GP = evomed.override(
    OFFSPRING_SELECTION, [ep.Tournament(3), ep.TreeMutation(rate=0.08), ep.ElitistReplacement()]
)
SETTINGS = {"wisconsin": {"population_size": 500}, "thyroid": {"ordered_classes": [1, 2, 3]}}
# Test and training accuracy, generations, and millions of evaluations.
PAPER = {
    "wisconsin": (97.53, 97.91, 52, "1.30"),
    "heart": (81.22, "91.50", None, None),
    "pima": (75.53, 78.25, 59, 1.42),
    "thyroid": (98.76, "99.10", 74, 2.46),
}
QUICK = {"tables": ["breast_cancer"], "folds": 3, "repeats": 1, "evaluations": 60_000}
FULL = {"tables": [*PAPER, "skin_lesions"], "folds": 10, "repeats": 1, "evaluations": 5_000_000}
QUICK |= {"experiments": ["accuracy"], "runs": 1}
FULL |= {"experiments": ["accuracy", "settings"], "runs": 3}


class ForgetEarlierModels:
    """With this, the validation rows choose among the last generation alone."""

    @evomed.hookimpl
    def evomed_observe(self, run):
        run.state.pop("validation_cost", None)


VALIDATION = {
    "best of the run": {},
    "best of the last generation": {"plugins": [*OFFSPRING_SELECTION, ForgetEarlierModels()]},
    "none": {"validation_fraction": 0},
}


def one_fit(name, evaluations, seed, X, y, X_test, y_test):
    model = OffspringSelectionClassifier(
        plugins=OFFSPRING_SELECTION, max_evaluations=evaluations, random_state=seed
    )
    model.set_params(**SETTINGS.get(name, {})).fit(X, y)
    accuracies = [model.score(X_test, y_test), model.score(X, y)]
    work = [len(model.logbook_) - 1, model.n_evaluations_ / 1e6]
    model.set_params(
        plugins=STANDARD_GP, max_evaluations=model.n_evaluations_, max_generations=10**6
    )
    logistic = make_pipeline(schema(None), LogisticRegression())
    accuracies += [rival.fit(X, y).score(X_test, y_test) for rival in (model, logistic)]
    return [*np.multiply(100, accuracies), *work]


def accuracy(options):
    rows = []
    for name, X, y in chosen_tables(options, read):
        progress(name)
        if name == "wisconsin":
            X, y = X.dropna(), y[X.notna().all(axis=1)]
        folds = list(outer_folds(X, y, folds=options.folds)) * options.repeats
        fits = [one_fit(name, options.evaluations, seed, *each) for seed, each in enumerate(folds)]
        by_fold = np.reshape(fits, (options.repeats, options.folds, -1)).mean(axis=0)
        test, training, standard, logistic, generations, millions = by_fold.T
        paper = [f" ({each})" if each else "" for each in PAPER.get(name, [None] * 4)]
        rows.append(
            {
                "Table": f"{name}, {len(y):,} rows",
                "Test": mean_and_error(test, ".2f") + paper[0],
                "Training": f"{training.mean():.2f}{paper[1]}",
                "Generations": f"{generations.mean():.0f}{paper[2]}",
                "Evaluations, millions": f"{millions.mean():.2f}{paper[3]}",
                "Standard GP": mean_and_error(standard, ".2f"),
                "Logistic regression": mean_and_error(logistic, ".2f"),
            }
        )
    print_table("Accuracy in percent, with the paper's figures in brackets", rows)


def settings(options):
    rows = []
    for name, X, y in chosen_tables(options, read):
        folds = list(outer_folds(X, y, folds=options.folds))[: options.runs]
        for cap, validation in product((50, 200), VALIDATION):
            progress(f"{name}, {cap} nodes, {validation}")
            model = OffspringSelectionClassifier(plugins=OFFSPRING_SELECTION, max_length=cap)
            model.set_params(**SETTINGS.get(name, {}), **VALIDATION[validation])
            found = []
            for seed, (X_train, y_train, _, _) in enumerate(folds):
                model.set_params(max_evaluations=options.evaluations, random_state=seed)
                found.append([model.fit(X_train, y_train).score(X_train, y_train), model.n_nodes_])
            training, nodes = np.transpose(found)
            rows.append(
                {"Table": name, "Cap on nodes": cap, "Validation": validation}
                | {"Training": mean_and_error(100 * training, ".1f"), "Nodes": round(nodes.mean())}
            )
    print_table("Training accuracy in percent, validation rows included", rows)


def main(options):
    for name in options.experiments:
        {"accuracy": accuracy, "settings": settings}[name](options)


if __name__ == "__main__":
    run(main, __doc__, QUICK, FULL)
