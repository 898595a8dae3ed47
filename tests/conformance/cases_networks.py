import numpy as np

import evomed_plugins as ep


def network_loss(folder):
    X = np.random.default_rng(0).normal(size=(200, 3))
    others = [ep.Trees(ep.network_primitives(3)), ep.TypedCrossover(), ep.TreeMutation()]
    return {"plugin": ep.NetworkLoss(X, X[:, 0] > X[:, 1], n_classes=2), "others": others}


CASES = {"network-loss": network_loss}
