"""Synthetic head phantoms. They are no medical images."""

import numpy as np
from PIL import Image
from pydicom import dcmread
from pydicom.data import get_testdata_file
from scipy.ndimage import gaussian_filter


def sample(name):
    """The path of a file that is installed with pydicom."""
    return get_testdata_file(name, download=False)


def phantom(coarse, seed, side=64):
    """An ellipse of smooth or coarse tissue, in 8 bits."""
    rng = np.random.default_rng(seed)
    tissue = gaussian_filter(rng.normal(size=(side, side)), side / (40 if coarse else 4))
    tissue = np.tanh(3 * tissue / tissue.std()) if coarse else tissue
    y, x = np.ogrid[-1 : 1 : side * 1j, -1 : 1 : side * 1j]
    inside = (x / 0.8) ** 2 + (y / 0.95) ** 2 < 1
    return np.round(inside * (55 + 200 * (tissue - tissue.min()) / np.ptp(tissue))).astype(np.uint8)


def write(path, pixels, patient="", interpretation="MONOCHROME2"):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix in (".dcm", ""):
        tags = dcmread(sample("MR_small.dcm"))
        tags.set_pixel_data(pixels.astype(np.uint16), interpretation, 16)
        tags.PatientID = patient
        tags.save_as(path)
    else:
        Image.fromarray(pixels).save(path)
    return path


def write_study(folder, patients=8, first_seed=0):
    """Two slices a patient, in mixed formats and sizes."""
    for number in range(2 * patients):
        label, seed = ("normal", "tumour")[number % 2], first_seed + number
        for name, side in ("a.png", 64), ("b.dcm" if number % 3 else "b.jpg", 96):
            write(folder / label / f"p{seed}" / name, phantom(number % 2, seed, side))
    return folder
