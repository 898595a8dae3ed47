"""Wall-clock seconds with n_jobs=1 and n_jobs=2, the workers' start included."""

import multiprocessing
import time

import numpy as np

import evomed
import evomed_plugins as ep


def busy_sum(bits):
    return sum(bits) + 0 * sum(range(200_000))


def cases():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(5000, 8))
    y = X[:, 0] * X[:, 1] + np.sin(X[:, 2]) + rng.normal(size=len(X))
    trees = [ep.Trees(ep.primitive_set(8)), ep.TypedCrossover(), ep.TreeMutation()]
    trees += [ep.MeanSquaredError(X, y), ep.GenderSpecific(), ep.OffspringSelection()]
    bits = [ep.BitStrings(100), ep.PointCrossover(), ep.BitFlip()]
    bits += [ep.Tournament(), ep.ElitistReplacement()]
    dear = ep.from_deap(busy_sum, weights=[1], dear=True)
    cheap = ep.BatchFitness(lambda genes: genes.sum(axis=1), maximise=True)
    return {
        "dear fitness": ([*bits, dear], 100, 15),
        "4 islands of formulas": ([*trees, ep.Ring(4)], 2000, 30),
        "4 islands of OneMax": ([*bits, cheap, ep.Ring(4)], 4000, 300),
    }


def main():
    for name, (plugins, size, generations) in cases().items():
        evomed.evolve(plugins, population_size=8, max_generations=1)
        for worker in multiprocessing.active_children():
            worker.terminate()
            worker.join()
        seconds = []
        for n_jobs in 1, 2, 2:
            began = time.perf_counter()
            limits = {"population_size": size, "max_generations": generations}
            evomed.evolve(plugins, seed=0, n_jobs=n_jobs, **limits)
            seconds.append(time.perf_counter() - began)
        print(
            "{:22} one {:.2f}, two {:.2f}, two with waiting workers {:.2f}".format(name, *seconds)
        )


if __name__ == "__main__":
    main()
