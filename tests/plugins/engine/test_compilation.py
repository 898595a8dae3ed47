import os
import subprocess
import sys

import pytest

KERNEL = """from evomed_plugins.engine.compilation import kernel
from kernels.inner import answer

@kernel
def ask():
    return answer()
"""
HELPER = """from evomed_plugins.engine.compilation import helper

@helper
def answer():
    return {}
"""


@pytest.fixture
def ask(tmp_path):
    (tmp_path / "kernels").mkdir()
    (tmp_path / "kernels/outer.py").write_text(KERNEL)
    (tmp_path / "kernels/inner.py").write_text(HELPER.format(1))

    def ask(**variables):
        command = [sys.executable, "-B", "-c", "from kernels.outer import ask; print(ask())"]
        env = os.environ | {"NUMBA_CACHE_DIR": ""} | variables
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return int(done.stdout), done.stderr.partition("compiling for this machine; ")[2].strip()

    return ask


def test_compiling_is_said_once_and_redone_when_a_helper_changes(ask, tmp_path):
    assert [ask(), ask()] == [(1, "the result is cached"), (1, "")]
    (tmp_path / "kernels/inner.py").write_text(HELPER.format(2))
    assert ask() == (2, "the result is cached")


def test_kernels_run_where_no_folder_can_be_written_and_the_advice_works(ask, tmp_path):
    # A file where a folder should be stops root too.
    (blocked := tmp_path / "kernels/__pycache__").touch()
    homeless = {"HOME": str(blocked), "XDG_CACHE_HOME": str(blocked)}
    answer, note = ask(**homeless)
    assert answer == 1
    assert "set NUMBA_CACHE_DIR" in note
    advised = homeless | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    assert [ask(**advised), ask(**advised)] == [(1, "the result is cached"), (1, "")]


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_empty_cache_files_are_replaced(ask, tmp_path, suffix):
    ask()
    (file,) = tmp_path.rglob(f"*.{suffix}")
    file.write_bytes(b"")
    assert [ask(), ask()] == [(1, "the result is cached"), (1, "")]


def test_a_cache_that_fills_its_disk_is_done_without(ask, tmp_path):
    limit = "import resource\nresource.setrlimit(resource.RLIMIT_FSIZE, (9, 9))\n"
    (tmp_path / "kernels/__init__.py").write_text(limit)
    assert ask()[0] == 1
    assert not list(tmp_path.rglob("*.nb*"))


def test_each_kind_of_cpu_has_a_folder_of_its_own(ask, tmp_path):
    ask()
    ask(NUMBA_CPU_NAME="generic")
    assert len({index.parent for index in tmp_path.rglob("*.nbi")}) == 2
    assert ask() == (1, "")
