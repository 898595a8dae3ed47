"""One result for a patient, from those of the patient's images."""

import numpy as np

from evomed import Array


def pool_by_patient(
    probabilities: Array, decisions: Array, patients: Array, n_patients: int
) -> tuple[Array, Array]:
    """The mean probabilities, and the class that most images got; in a tie, the more probable.

    Votes keep to a model's thresholds, which the most probable class would not.
    """
    sums, votes = np.zeros((2, n_patients, probabilities.shape[1]))
    np.add.at(sums, patients, probabilities)
    np.add.at(votes, (patients, decisions), 1)
    means = sums / np.maximum(votes.sum(axis=1, keepdims=True), 1)
    return means, (votes + means / 2).argmax(axis=1)
