import ast
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
ABOVE_THE_CORE = {"evomed_plugins", "evomed_learn", "sklearn", "numba", "scoop", "pandas"}


def imported_by(folder):
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module:
                yield node.module.partition(".")[0]


@pytest.mark.parametrize(
    ("folder", "forbidden"),
    [("core/evomed", ABOVE_THE_CORE), ("plugins/evomed_plugins", {"evomed_learn"})],
)
def test_imports_only_point_down(folder, forbidden):
    imported = set(imported_by(folder))
    assert "numpy" in imported
    assert not imported & forbidden


def test_nor_does_the_core_load_them_by_way_of_another_library():
    code = "import sys, evomed; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "evomed.loop" in loaded
    assert not loaded & ABOVE_THE_CORE
