import evomed_plugins as ep
from evomed_plugins.fitness.svm.mercer import MercerTest
from evomed_plugins.fitness.svm.rbf import RBFCrossValidation
from evomed_plugins.fitness.svm.recall import RecallWeightedSVM
from evomed_plugins.representations.kernels.rbf_coding import RBFCoding
from evomed_plugins.selection.distinct import DistinctSurvival
from kernel_examples import RBF, TREES, genes_of, table

X, Y = table(rows=30)
CODING = RBFCoding(4, select_features=True)


def among_kernels(plugin, *others):
    valid = ep.StartFrom([TREES.decode(genes) for genes in genes_of(RBF, "dot(x, y)")])
    breeding = [TREES, valid, ep.TypedCrossover(rate=0.8), ep.TreeMutation(0.5)]
    return {"plugin": plugin, "others": [*breeding, *others], "population_size": 8}


CASES = {
    "distinct-survival": lambda _: among_kernels(DistinctSurvival(), MercerTest(X, whole=False)),
    "mercer-test": lambda _: among_kernels(MercerTest(X)),
    "recall-weighted-svm": lambda _: among_kernels(RecallWeightedSVM(X, Y, folds=2)),
    "rbf-coding": lambda _: {"plugin": CODING, "others": [ep.GaussianMutation()]},
    "rbf-cross-validation": lambda _: {
        "plugin": RBFCrossValidation(X, Y, folds=2, coding=CODING),
        "others": [CODING, ep.GaussianMutation()],
        "population_size": 6,
    },
}
