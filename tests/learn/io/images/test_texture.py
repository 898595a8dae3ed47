import sys

import numpy as np
import pandas as pd
import pytest
import pywt
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image
from pydicom import dcmread
from skimage.feature import graycomatrix, graycoprops
from sklearn.base import clone

from evomed import EvomedError
from evomed_learn import TextureFeatures
from evomed_learn.io.images import pixels
from learn.io.images.phantoms import phantom, sample, write

PIXELS = phantom(coarse=True, seed=0)


def features(image, **settings):
    step = TextureFeatures("all", **settings)
    return pd.Series(step.transform([image])[0], step.get_feature_names_out())


def test_the_papers_five_on_haralicks_example():
    """Haralick, Shanmugam and Dinstein's 4 × 4 image, worked from its counts of pairs."""
    image = np.array([[0, 0, 1, 1], [0, 0, 1, 1], [0, 2, 2, 2], [2, 2, 3, 3]])
    # For each direction, with levels from 1: the number of pairs, then the sums over them of
    # (i − j)², 1 / (1 + (i − j)²), i + j, (i + j)² and i·j.
    sums = np.array(
        [
            [12, 7, 9.7, 55, 295, 72],
            [9, 4, 7.0, 40, 204, 50],
            [12, 12, 8.4, 52, 260, 62],
            [9, 16, 4.6, 40, 200, 46],
        ]
    )
    contrast, homogeneity, average, square, product = (sums[:, 1:] / sums[:, :1]).T
    means = [each.mean() for each in (contrast, homogeneity, average, square - average**2)]
    found = TextureFeatures(level=0, grey_levels=4, size=None).fit_transform([image])
    np.testing.assert_allclose(found, [[*means, np.ptp(product)]])


def test_the_wider_pool_on_stripes():
    """Along the stripes the pairs are (1, 1) and (2, 2); in three directions (1, 2) and (2, 1)."""
    found = features(np.tile([0, 1], (4, 2)), level=0, grey_levels=2, size=None)
    along_and_across = {
        "cluster_prominence": (1, 0),
        "cluster_shade": (0, 0),
        "maximum_probability": (0.5, 0.5),
        "sum_entropy": (np.log(2), 0),
        "difference_variance": (0, 0),
        "difference_entropy": (0, 0),
        "information_correlation_1": (-1, -1),
        "information_correlation_2": (0.75**0.5, 0.75**0.5),
    }
    for name, (along, across) in along_and_across.items():
        assert found[f"mean_{name}"] == pytest.approx((along + 3 * across) / 4), name
        assert found[f"range_{name}"] == pytest.approx(abs(along - across)), name


@pytest.mark.parametrize("name", ["MR_small.dcm", "examples_overlay.dcm"])
def test_real_mr_images_against_scikit_image(name):
    approximation = pywt.wavedec2(dcmread(sample(name)).pixel_array.astype(float), "db2", level=2)[
        0
    ]
    edges = np.linspace(approximation.min(), approximation.max(), 9)[1:-1]
    levels, angles = np.digitize(approximation, edges), np.arange(4) * np.pi / 4
    matrices = graycomatrix(levels, [1], angles, 8, symmetric=True, normed=True)
    found = features(sample(name), size=None)
    for theirs in "contrast", "dissimilarity", "homogeneity", "correlation", "variance", "entropy":
        values = graycoprops(matrices, theirs)
        assert found[f"mean_{theirs}"] == pytest.approx(values.mean())
        assert found[f"range_{theirs}"] == pytest.approx(np.ptp(values))
    assert found["mean_angular_second_moment"] == pytest.approx(graycoprops(matrices, "ASM").mean())
    assert found["mean_sum_average"] == pytest.approx(2 * graycoprops(matrices, "mean").mean() + 2)


@pytest.mark.parametrize("coding", ["implicit", "bigendian", "RLE", "jp2klossless", "padded"])
def test_each_coding_of_a_real_mr_image_gives_the_same(coding):
    assert features(sample(f"MR_small_{coding}.dcm")).equals(features(sample("MR_small.dcm")))


@pytest.mark.parametrize(
    ("name", "stored"),
    [
        ("a.png", PIXELS),
        ("a.PNG", PIXELS.astype(np.uint16) * 257),
        ("a.tif", PIXELS.astype(np.uint16) * 16),
        ("a.tiff", PIXELS.astype(np.float32) / 4),
        ("a.png", np.dstack([PIXELS] * 3)),
        ("a.png", np.dstack([PIXELS] * 3 + [np.full_like(PIXELS, 255)])),
        ("a.dcm", PIXELS.astype(np.uint16) * 9 + 100),
        ("IM0001", PIXELS),
    ],
)
def test_format_and_depth_change_nothing(tmp_path, name, stored):
    assert features(write(tmp_path / name, stored)).equals(features(PIXELS))


def test_pixels_are_taken_as_they_are_shown(tmp_path):
    inverted = write(tmp_path / "a.dcm", 255 - PIXELS, interpretation="MONOCHROME1")
    indexed = Image.fromarray(255 - PIXELS)
    indexed.putpalette(np.repeat(np.arange(256, dtype=np.uint8)[::-1], 3).tobytes())
    indexed.save(tmp_path / "indexed.png")
    for path in inverted, tmp_path / "indexed.png":
        assert features(path).equals(features(PIXELS))
    colour = np.dstack([phantom(True, seed) for seed in range(3)])
    np.testing.assert_allclose(features(colour), features(colour @ [0.2125, 0.7154, 0.0721]))


def test_resolution_and_jpeg_change_little(tmp_path):
    step, large = TextureFeatures(), phantom(True, 0, 512)
    forms = [large, large[::2, ::2], write(tmp_path / "a.jpg", large)]
    np.testing.assert_allclose(*step.transform(forms)[:2, :4], rtol=0.1)
    np.testing.assert_allclose(*step.transform(forms)[::2, :4], rtol=0.1)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(arrays(np.uint8, st.tuples(st.integers(2, 12), st.integers(2, 12))))
def test_any_image_gives_finite_features_whatever_its_brightness(image):
    found = features(image, size=None)
    assert np.isfinite(found).all()
    assert found.equals(features(image.astype(int) * 3 - 50, size=None))


def test_every_way_of_passing_images(tmp_path):
    images = np.stack([PIXELS, phantom(False, 1)])
    paths = [write(tmp_path / f"{n}.png", image) for n, image in enumerate(images)]
    step = clone(TextureFeatures(["range_entropy", "mean_contrast"]))
    expected = [features(image)[step.features] for image in images]
    for X in images, paths, tmp_path, pd.Series(map(str, paths)), pd.DataFrame({"file": paths}):
        np.testing.assert_array_equal(step.fit_transform(X), expected)
    assert list(step.set_output(transform="pandas").transform(paths)) == step.features


def test_an_unreadable_image_is_named(tmp_path, monkeypatch):
    whole = write(tmp_path / "whole.png", PIXELS)
    (tmp_path / "cut.png").write_bytes(whole.read_bytes()[:300])
    (tmp_path / "text.dcm").write_text("no image")
    frame = Image.fromarray(PIXELS)
    frame.save(tmp_path / "stack.tif", save_all=True, append_images=[frame])
    for image, message in [
        (tmp_path / "cut.png", "cut.png"),
        (tmp_path / "text.dcm", "text.dcm"),
        (tmp_path / "none.png", "none.png"),
        (tmp_path / "stack.tif", "stack.tif: it holds 2 frames"),
        (sample("MR_truncated.dcm"), "MR_truncated.dcm"),
        (np.full((9, 9), np.nan), "number 2: .*NaN"),
    ]:
        with pytest.raises(EvomedError, match=message):
            TextureFeatures().transform([whole, image])
    monkeypatch.setattr(pixels, "MAX_PIXELS", 4000)
    with pytest.raises(EvomedError, match=r"whole\.png: it has 64 × 64 pixels"):
        TextureFeatures().transform([whole])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"features": "some"}, "'paper', 'all' or a list"),
        ({"features": ["contrast"]}, "did you mean 'mean_contrast'"),
        ({"wavelet": "db0"}, "no wavelet"),
        ({"grey_levels": 1}, "grey_levels"),
        ({"distance": 500}, "too small"),
    ],
)
def test_a_wrong_setting_is_named(settings, message):
    with pytest.raises(EvomedError, match=message):
        TextureFeatures(**settings).fit_transform([PIXELS])


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "pywt", None)
    with pytest.raises(EvomedError, match=r"PyWavelets.*evomed\[images\]"):
        TextureFeatures().fit([PIXELS])
