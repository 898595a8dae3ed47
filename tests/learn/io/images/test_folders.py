import pytest

from evomed import EvomedError
from evomed_learn import read_images
from evomed_learn.notices import DataNotice
from learn.io.images.phantoms import phantom, write


def folder_of(root, files):
    """`files` maps paths to DICOM patient ids."""
    for seed, (name, patient) in enumerate(files.items()):
        write(root / name, phantom(True, seed, 16), patient)
    return root


def patients_of(found):
    stems = [path.stem for path in found.paths]
    return {
        "".join(sorted(s for s, g in zip(stems, found.groups, strict=True) if g == group))
        for group in found.groups
    }


def test_folders_and_dicom_ids_both_tie_images_to_a_patient(tmp_path):
    files = {
        "ill/p1/a.png": "",
        "ill/p1/series/b.dcm": "X",
        "well/P1/c.png": "",
        "well/d": "X",
        "well/e.dcm": "Y",
        "well/p2/f.dcm": "Y",
        "well/p3/g.png": "",
    }
    found = read_images(folder_of(tmp_path, files))
    assert patients_of(found) == {"abcd", "ef", "g"}
    assert found.labels.tolist() == ["ill"] * 2 + ["well"] * 5


def test_without_patients_copies_stay_together_and_other_files_are_said(tmp_path):
    folder_of(tmp_path, {"0/a.png": "", "1/b.png": ""})
    (tmp_path / "0/c.png").write_bytes((tmp_path / "0/a.png").read_bytes())
    for name in "0/Thumbs.db", "0/._a.png", "notes.txt":
        (tmp_path / name).write_text("x")
    (tmp_path / "1/up").symlink_to(tmp_path)
    with pytest.warns(DataNotice) as notices:
        found = read_images(tmp_path)
    assert patients_of(found) == {"ac", "b"}
    assert found.labels.tolist() == [0, 0, 1]
    assert str(notices[0].message).endswith("image: 'notes.txt'")
    assert "3 files have no patient" in str(notices[1].message)


def test_one_anonymous_id_gives_way_to_folders(tmp_path):
    files = dict.fromkeys(["ill/p1/a.dcm", "ill/p1/b.dcm", "well/p2/c.dcm"], "anonymous")
    with pytest.warns(DataNotice, match="same patient id"):
        assert patients_of(read_images(folder_of(tmp_path, files))) == {"ab", "c"}


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ([], "has no PNG"),
        (["a.png", "ill/b.png"], "subfolder for each class.*'a.png'"),
        (["Training/ill/a.png", "Testing/ill/b.png"], "no classes"),
        (["ill/a.dcm", "well/b.dcm"], "one patient's"),
    ],
)
def test_a_wrong_layout_is_refused(tmp_path, names, message):
    with pytest.raises(EvomedError, match=message):
        read_images(folder_of(tmp_path, dict.fromkeys(names, "anonymous")))


def test_masks_beside_scans_are_left_out_and_masks_alone_are_read(tmp_path):
    masks = "ill/p1/a_mask.png", "ill/p1/a_mask_1.png", "well/p2/SEG.png"
    assert len(read_images(folder_of(tmp_path, dict.fromkeys(masks, ""))).paths) == 3
    scans = "ill/p1/a.png", "well/p2/damask.png", "well/p2/segment 2.png"
    with pytest.warns(DataNotice, match="named as a mask: 'ill/p1/a_mask.png'"):
        found = read_images(folder_of(tmp_path, dict.fromkeys(scans, "")))
    assert found.paths == [tmp_path / name for name in scans]
