"""Files as scanners and archives keep them."""

import nibabel
import numpy as np
import pytest
import tifffile
from PIL import Image
from pydicom import dcmread

from evomed import EvomedError
from evomed_learn import TextureFeatures, read_images
from evomed_learn.io.images import pixels
from evomed_learn.io.images.folders import find_images, name_patients
from evomed_learn.notices import DataNotice
from learn.io.images.phantoms import phantom, sample, write

PIXELS = phantom(coarse=True, seed=0)
STACK = np.stack([phantom(n % 2, n) for n in range(4)])
features = TextureFeatures("all").transform


def dicom(path, stored=PIXELS, **tags):
    path.parent.mkdir(parents=True, exist_ok=True)
    file = dcmread(sample("MR_small.dcm"))
    file.set_pixel_data(stored, "MONOCHROME2", 8 * stored.itemsize)
    for name, value in tags.items():
        file.add_new(name, "US", value) if "Padding" in name else setattr(file, name, value)
    file.save_as(path)
    return path


@pytest.mark.parametrize(
    ("dtype", "padding", "tags"),
    [
        (np.int16, -32768, {"PixelPaddingValue": 32768}),
        (np.uint16, 60000, {"PixelPaddingValue": 60000, "RescaleSlope": 2, "RescaleIntercept": -9}),
        (np.uint16, 5000, {"PixelPaddingValue": 6000, "PixelPaddingRangeLimit": 4000}),
    ],
)
def test_padding_is_outside_the_range(tmp_path, dtype, padding, tags):
    padded = PIXELS.astype(dtype)
    padded[:4, :4] = padding
    np.testing.assert_allclose(features(dicom(tmp_path / "a", padded, **tags)), features([PIXELS]))


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
def test_white_is_zero_at_any_depth(tmp_path, dtype):
    tifffile.imwrite(tmp_path / "a.tif", (255 - PIXELS).astype(dtype), photometric="miniswhite")
    np.testing.assert_array_equal(features(tmp_path / "a.tif"), features([PIXELS]))


def test_a_structured_report_is_left_out_and_listed(tmp_path):
    dcmread(sample("test-SR.dcm")).save_as(tmp_path / "report.dcm")
    dicom(tmp_path / "outline.dcm", Modality="SEG")
    image = dicom(tmp_path / "a.dcm")
    with pytest.warns(DataNotice, match="left out.*'outline.dcm', 'report.dcm'"):
        assert find_images(tmp_path) == [image]


@pytest.mark.filterwarnings("ignore:merged the colour")
def test_lossless_and_12_bit_jpeg():
    for packed, plain in [
        ("SC_rgb_jpeg_gdcm.dcm", "SC_rgb_rle.dcm"),
        ("MR_small_jpeg_ls_lossless.dcm", "MR_small.dcm"),
    ]:
        np.testing.assert_array_equal(features(sample(packed)), features(sample(plain)))
    deep = next(pixels.read_pixels(find_images(pixels.Path(sample("JPGExtended.dcm")))[0], None))
    assert (deep.shape, deep.max() > 255) == ((1024, 256), True)


def test_diagonal_pairs_are_the_distance_apart_along_each_axis():
    """In a board of 2 × 2 squares, (0, 2) away is the other colour, and (2, 2) the same."""
    board = np.kron(np.indices((4, 4)).sum(axis=0) % 2, np.ones((2, 2)))
    step = TextureFeatures(["mean_contrast"], level=0, grey_levels=2, size=None, distance=2)
    assert step.transform([board]).item() == 0.5
    # One step away, 24 of the 49 pairs differ.
    assert step.set_params(metric="euclidean").transform([board]).item() == pytest.approx(73 / 98)


def test_a_volume_is_its_slices(tmp_path):
    pages = list(map(Image.fromarray, STACK))
    pages[0].save(tmp_path / "a.tif", save_all=True, append_images=pages[1:])
    # The axes of NIfTI run to the right, the front and the head, unless it says otherwise.
    volume = nibabel.Nifti1Image(STACK[:, ::-1, ::-1].T, np.diag([1, 1, 5, 1]))
    nibabel.save(volume, tmp_path / "a.nii.gz")
    nibabel.save(volume.as_reoriented([[2, -1], [0, 1], [1, -1]]), tmp_path / "turned.nii")
    dicom(tmp_path / "a.dcm", STACK)
    for name in "a.tif", "a.nii.gz", "turned.nii", "a.dcm":
        np.testing.assert_array_equal(features(tmp_path / name), features(STACK))
    shuffled = [find_images(tmp_path)[n] for n in (2, 7, 0, 5)]
    np.testing.assert_array_equal(features(shuffled), features(STACK[[2, 3, 0, 1]]))


def test_a_volume_that_is_too_large_or_a_series_is_refused(tmp_path, monkeypatch):
    nibabel.save(nibabel.Nifti1Image(np.ones((9, 9, 3, 2), "u1"), np.eye(4)), tmp_path / "a.nii")
    with pytest.raises(EvomedError, match=r"a\.nii: it holds 2 volumes"):
        find_images(tmp_path)
    monkeypatch.setattr(pixels, "MAX_VOXELS", 10_000)
    with pytest.raises(EvomedError, match="4 slices have more than 10,000"):
        find_images(dicom(tmp_path / "a.dcm", STACK))


def test_the_slices_of_a_file_are_one_patients(tmp_path):
    for name, stack in ("ill", STACK), ("well", STACK[:3]):
        (tmp_path / name).mkdir()
        nibabel.save(nibabel.Nifti1Image(stack.T, np.eye(4)), tmp_path / name / "a.nii")
    with pytest.warns(DataNotice, match="2 files have no patient"):
        found = read_images(tmp_path)
    assert found.groups.tolist() == [0] * 4 + [1] * 3
    assert found.labels.tolist() == ["ill"] * 4 + ["well"] * 3


@pytest.mark.filterwarnings("ignore:all DICOM files have the same")
@pytest.mark.parametrize(
    "ids",
    [
        lambda n, who: ("", f"1.{who}", f"2.{n}"),
        lambda n, who: ("", "", f"2.{who}"),
        lambda n, who: ("", "1.1", f"2.{who}"),
        lambda n, who: ("anonymous", f"1.{who}", f"2.{n}"),
        lambda n, who: (f"P{who}" * (n % 2), f"1.{who}", f"2.{n}"),
        lambda n, who: (f"P{who}", f"1.{n}", f"2.{n}"),
    ],
)
def test_studies_and_series_stand_in_for_a_patient_id(tmp_path, ids):
    for n in range(6):
        tags = zip(
            ("PatientID", "StudyInstanceUID", "SeriesInstanceUID"), ids(n, n // 2), strict=True
        )
        dicom(tmp_path / f"{n // 4}/{n}.dcm", phantom(True, n, 16), **dict(tags))
    assert read_images(tmp_path).groups.tolist() == [0, 0, 1, 1, 2, 2]


def test_images_to_score_are_pooled_only_where_they_are_one_patients(tmp_path):
    patients = {
        "a.png": "a.png",
        "ill/b.png": "ill/b.png",
        "ill/c.png": "ill/c.png",
        "ill/p1/d.png": "ill/p1",
        "ill/p1/t2/e.png": "ill/p1",
        "p2/f.png": "p2",
        "p2/g.png": "p2",
        "ward/X1.dcm": "ward/X1.dcm",
        "ward/X2.dcm": "ward/X1.dcm",
        "ward/Y1.dcm": "ward/Y1.dcm",
    }
    files = [write(tmp_path / name, PIXELS, name[-6:-5]) for name in patients]
    assert name_patients(files, tmp_path, ["ill", "well"]) == list(patients.values())


def test_merging_colours_is_said():
    with pytest.warns(DataNotice, match="colour channels of 1 images into grey"):
        features([np.dstack(STACK[:3]), np.dstack([PIXELS] * 3)])
