import ast
import shutil
import subprocess
import sys
from graphlib import TopologicalSorter
from importlib.util import find_spec
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
ABOVE_THE_CORE = {"evomed_plugins", "evomed_learn", "sklearn", "numba", "scoop", "pandas"}


def imported_in(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            yield node.module.partition(".")[0]


def imported_by(folder):
    return [name for path in (ROOT / folder).rglob("*.py") for name in imported_in(path)]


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


def test_one_module_imports_scoop_and_says_nothing_of_its_escape_sequences(tmp_path):
    importers = [path.name for path in ROOT.glob("plugins/**/*.py") if "scoop" in imported_in(path)]
    assert importers == ["scoop_internals.py"]
    # Python warns only as it compiles, so SCOOP's cached bytecode must be out of sight.
    shutil.copytree(
        Path(find_spec("scoop").origin).parent,
        tmp_path / "scoop",
        ignore=shutil.ignore_patterns("__pycache__"),
    )
    command = [sys.executable, "-B", "-Walways:invalid escape", "-c"]
    for module, warns in ("scoop.futures", True), ("evomed_plugins.backends.cluster.pools", False):
        done = subprocess.run([*command, f"import {module}"], cwd=tmp_path, capture_output=True)
        assert (done.returncode, b"invalid escape" in done.stderr) == (0, warns)


def folder_graph(package):
    """For each folder or top-level module, and each folder of methods, those that it imports."""

    def owner(parts):
        is_method = parts[1] == "methods" and (ROOT / "plugins").joinpath(*parts[:3]).is_dir()
        return ".".join(parts[1 : 3 if is_method else 2])

    graph = {}
    for path in (ROOT / "plugins" / package).rglob("*.py"):
        own = owner(path.relative_to(ROOT / "plugins").with_suffix("").parts)
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                start = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                names = ((start + alias.name).split(".") for alias in node.names)
                found = {owner(name) for name in names if name[0] == package and name[1:]}
                graph.setdefault(own, set()).update(found - {own})
    return graph


@pytest.mark.parametrize("package", ["evomed_plugins", "evomed_learn"])
def test_no_folders_import_each_other_even_by_way_of_others(package):
    assert len(list(TopologicalSorter(folder_graph(package)).static_order())) > 10


def test_the_estimators_use_only_public_names_of_the_plugins():
    """Those of a package's stub, of a module at the top, and the documented `fingerprint`."""
    for path in ROOT.glob("plugins/evomed_learn/**/*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("evomed_plugins."):
                stub = ROOT.joinpath("plugins", *node.module.split("."), "__init__.pyi")
                is_listed = stub.exists() or node.module.endswith("checkpoints.fingerprint")
                assert node.module.count(".") == 1 or is_listed, (path, node.module)
