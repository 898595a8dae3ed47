"""thefittest's side of networks.py, for an environment of its own. A task and an answer a line."""

import json
import sys
import time
import warnings

import numpy as np
from thefittest.classifiers import GeneticProgrammingNeuralNetClassifier
from threadpoolctl import threadpool_limits


def fit(task, generations, population, weight_search):
    return GeneticProgrammingNeuralNetClassifier(
        n_iter=generations,
        pop_size=population,
        weights_optimizer_args={"iters": weight_search, "pop_size": weight_search},
        random_state=task["seed"],
    ).fit(np.array(task["X"]), np.array(task["y"]))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    threadpool_limits(1)
    for number, line in enumerate(sys.stdin):
        task = json.loads(line)
        if not number:
            fit(task, 3, 10, 10)
        start = time.process_time()
        # Its defaults, 15 × 50 networks with 300 × 300 sets of weights each, are 540 times this.
        model = fit(task, 10, 20, 25)
        seconds = time.process_time() - start
        print(json.dumps([model.predict_proba(task["new"])[:, 1].tolist(), seconds]), flush=True)
