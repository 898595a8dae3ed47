import errno
import os

import pytest

from evomed_plugins.files import replacing


def test_a_file_that_another_program_holds_is_named_and_kept(tmp_path, monkeypatch):
    def refuse(draft, target):
        raise PermissionError(errno.EACCES, "Access is denied", os.fspath(draft))

    (path := tmp_path / "out.csv").write_text("old")
    monkeypatch.setattr(os, "replace", refuse)
    with pytest.raises(PermissionError) as caught, replacing(path) as file:
        file.write("new")
    assert caught.value.filename == str(path)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


def test_a_missing_folder_is_reported_by_the_files_own_name(tmp_path):
    with pytest.raises(FileNotFoundError) as caught, replacing(tmp_path / "no" / "out.csv"):
        pass
    assert caught.value.filename == str(tmp_path / "no" / "out.csv")
