"""GeneticSVC against GridSearchCV and sklearn-genetic-opt, on one thread.

python tests/benchmarks/genetic_svm.py accuracy --data FOLDER
python tests/benchmarks/genetic_svm.py speed --data FOLDER
python tests/benchmarks/genetic_svm.py large --data FOLDER

All three get the same ranges, five inner folds and the same cap on the solver's iterations.
"""

import random
import resource
import time

import numpy as np
from medical_tables import main
from papers.common.command import mean_and_error
from papers.common.tables import CODES, load, outer_folds, schema
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from evomed_learn import GeneticSVC, KernelClassifier
from evomed_learn.methods.svm.genetic import PATIENCE
from evomed_plugins.fitness.svm.solver import ITERATIONS_PER_ROW, MIN_ITERATIONS


def contenders(name, rows, seed):
    from sklearn_genetic import GASearchCV
    from sklearn_genetic.callbacks import ConsecutiveStopping
    from sklearn_genetic.space import Continuous

    ours = GeneticSVC(categorical=CODES.get(name), random_state=seed)
    # The peers search for accuracy, without class weights.
    ours.set_params(scoring="accuracy", class_weight=None)
    svc = SVC(max_iter=max(MIN_ITERATIONS, ITERATIONS_PER_ROW * rows))
    cv = StratifiedKFold(5, shuffle=True, random_state=seed)
    # Steps of about 4, as in LIBSVM's guide.
    grid = {"C": np.geomspace(*ours.C_range, 13), "gamma": np.geomspace(*ours.gamma_range, 12)}
    space = {
        "C": Continuous(*ours.C_range, distribution="log-uniform", random_state=seed),
        "gamma": Continuous(*ours.gamma_range, distribution="log-uniform", random_state=seed + 99),
    }
    genetic = GASearchCV(
        svc,
        cv=cv,
        param_grid=space,
        scoring="accuracy",
        population_size=ours.population_size,
        generations=ours.max_generations,
        verbose=False,
    )
    stop = {"gasearchcv__callbacks": ConsecutiveStopping(PATIENCE, metric="fitness_max")}
    return {
        "GeneticSVC": (ours, {}),
        "GridSearchCV": (make_pipeline(schema(name), GridSearchCV(svc, grid, cv=cv)), {}),
        "sklearn-genetic-opt": (make_pipeline(schema(name), genetic), stop),
    }


def compare(arguments, n_folds):
    GeneticSVC(population_size=4, max_generations=0).fit(*load("pima", arguments.data))
    for name in arguments.tables:
        scores, seconds = {}, {}
        folds = list(outer_folds(*load(name, arguments.data), arguments.repeats))[:n_folds]
        for seed, (X, y, X_test, y_test) in enumerate(folds):
            for label, (model, options) in contenders(name, len(X), seed).items():
                random.seed(seed)
                np.random.seed(seed)  # noqa: NPY002 (sklearn-genetic-opt draws from it)
                began = time.process_time()
                model.fit(X, y, **options)
                seconds.setdefault(label, []).append(time.process_time() - began)
                scores.setdefault(label, []).append(np.mean(model.predict(X_test) == y_test))
            last = (f"{k} {seconds[k][-1]:.2f} s, {scores[k][-1]:.3f}" for k in scores)
            print(f"  {name} {seed}:", "; ".join(last), flush=True)
        for label, spent in seconds.items():
            line = f"{name:14} {label:20} {np.mean(spent):6.2f} CPU s"
            line += f" {np.sum(spent) / np.sum(seconds['GeneticSVC']):5.1f}x"
            if n_folds is None:
                gaps = np.subtract(scores["GeneticSVC"], scores[label])
                line += f"  accuracy {np.mean(scores[label]):.3f}, ours less {mean_and_error(gaps)}"
            print(line, flush=True)


def accuracy(arguments):
    compare(arguments, None)


def speed(arguments):
    """The first outer fold alone."""
    compare(arguments, 1)


def large(arguments):
    """Both estimators on 11,000 rows. The peak is the process's so far."""
    X, y = load("mammography", arguments.data)
    for model in GeneticSVC(random_state=0), KernelClassifier(random_state=0):
        began = time.perf_counter()
        model.fit(X, y)
        fitted = time.perf_counter()
        auc = roc_auc_score(y, model.predict_proba(X)[:, 1])
        print(
            f"{type(model).__name__}, {len(X):,} rows: fit {fitted - began:.0f} s, predict "
            f"{time.perf_counter() - fitted:.2f} s, {model.n_support_.sum():,} support vectors, "
            f"peak {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9:.2f} GB, "
            f"AUC on the training rows {auc:.3f}",
            flush=True,
        )


if __name__ == "__main__":
    main(__doc__, accuracy, speed, large)
