import subprocess
import sys

KERNEL = """from evomed_plugins.compiled import kernel
from kernels.inner import answer

@kernel
def ask():
    return answer()
"""
HELPER = """from evomed_plugins.compiled import helper

@helper
def answer():
    return {}
"""


def test_compiling_is_said_once_and_redone_when_a_helper_changes(tmp_path):
    def ask():
        command = [sys.executable, "-B", "-c", "from kernels.outer import ask; print(ask())"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
        return int(done.stdout), "compiling" in done.stderr

    (tmp_path / "kernels").mkdir()
    (tmp_path / "kernels/outer.py").write_text(KERNEL)
    (tmp_path / "kernels/inner.py").write_text(HELPER.format(1))
    assert [ask(), ask()] == [(1, True), (1, False)]
    (tmp_path / "kernels/inner.py").write_text(HELPER.format(2))
    assert ask() == (2, True)
