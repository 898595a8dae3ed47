"""Synthetic slices that stand in for Kharrat et al.'s brain images. They are no medical images."""

import numpy as np
from scipy.ndimage import gaussian_filter

NORMAL, PATHOLOGICAL, SIDE = 29, 54, 256


def brain_phantoms():
    """As many images of each class as the paper has, and their labels, with 1 for a lesion."""
    labels = np.repeat([0, 1], [NORMAL, PATHOLOGICAL])
    return [_slice(ill, np.random.default_rng(seed)) for seed, ill in enumerate(labels)], labels


def _slice(has_lesion, rng):
    """An ellipse of folded tissue. A lesion is a brighter, mottled disc in it."""

    def texture(grain):
        field = gaussian_filter(rng.normal(size=(SIDE, SIDE)), grain)
        return field / field.std()

    y, x = np.ogrid[-1 : 1 : SIDE * 1j, -1 : 1 : SIDE * 1j]
    head = np.hypot(x / rng.uniform(0.7, 0.8), y / rng.uniform(0.85, 0.95)) < 1
    tissue = 0.5 + 0.15 * np.tanh(texture(rng.uniform(4, 6)))
    if has_lesion:
        across, down = rng.uniform(-0.35, 0.35, 2)
        disc = np.hypot(x - across, y - down) < rng.uniform(0.1, 0.3)
        tissue += disc * (rng.uniform(0.05, 0.3) + 0.05 * texture(2))
    return head * tissue + rng.normal(0, 0.02, tissue.shape)
