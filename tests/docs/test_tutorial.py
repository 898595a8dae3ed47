"""The README, the tutorials and their notebooks run, and print what their `text` blocks show."""

import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

ROOT = Path(__file__).parents[2]
NUMBER = r"\d+(?:\.\d+)?"


def matches(shown, printed):
    """`...` stands for any text. Numbers may differ a little, as on another processor."""
    start, dots, rest = " ".join(shown.split()).partition("...")
    printed = " ".join(printed.split())
    if dots and not start.endswith(" "):
        return bool(re.fullmatch(".*".join(map(re.escape, [start, *rest.split("...")])), printed))
    pattern = f"({NUMBER})".join(map(re.escape, re.split(NUMBER, start))) + ".*" * bool(dots)
    found = re.fullmatch(pattern, printed)
    numbers = [float(number) for number in re.findall(NUMBER, start)]
    near = pytest.approx(numbers, rel=0.02, abs=0.015)
    return bool(found) and [float(number) for number in found.groups()] == near


def test_the_comparison_tells_another_output():
    assert matches("  + 0.963*radius", "+ 0.965*radius")
    assert matches("AUC 0.99 ...", "AUC   0.99  0.5")
    assert matches("P1,0.9...,yes", "P1,0.987,yes")
    assert not matches("+ 0.963*radius", "+ 0.8*radius")
    assert not matches("+ 0.963*radius", "- 0.963*radius")
    assert not matches("+ 0.963*radius", "+ 0.963*radius*area")
    assert not matches("P1,0.9...,yes", "P1,0.987,no")


def steps(page, language):
    """Each block of code in that language, with the output that the page shows for it."""
    text = (ROOT / page).read_text("utf-8")
    found = re.findall(r"^```(sh|python)\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", text, re.M | re.S)
    assert sum(bool(shown) for *_, shown in found) == text.count("```text") > 0
    return [(code, shown) for kind, code, shown in found if kind == language]


def assert_printed(shown, output):
    printed = iter(output.splitlines())
    for line in filter(None, shown.splitlines()):
        assert any(matches(line, each) for each in printed), f"{line}\nis not in\n{output}"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples/tutorial", tmp_path / "examples/tutorial")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    return tmp_path


@pytest.mark.parametrize("page", ["README.md", "docs/getting-started.md"])
def test_the_commands_run_and_print_what_the_page_shows(page, folder):
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
    for code, shown in steps(page, "sh"):
        # `.ci/installs` does the installing.
        script = code.replace("pip install", ": pip install")
        done = subprocess.run(["bash", "-ec", script], cwd=folder, **streams)
        assert done.returncode == 2 * shown.startswith("evomed: error"), done.stdout
        assert_printed(shown, done.stdout)
        if "--report" in code:
            assert "Sensitivity" in (folder / "report.html").read_text("utf-8")
    assert (folder / "model.json").exists()


@pytest.mark.parametrize(
    ("name", "page"),
    [("cohort", "docs/getting-started.md"), ("algorithm", "docs/first-algorithm.md")],
)
def test_the_notebook_is_its_page_and_prints_what_that_shows(name, page, folder, monkeypatch):
    path = ROOT / f"examples/tutorial/{name}.ipynb"
    notebook = nbformat.read(path, as_version=4)
    written = dict(runpy.run_path(ROOT / "docs/notebooks.py")["notebooks"]())
    assert notebook.cells == written[path.resolve()].cells, "run docs/notebooks.py"

    monkeypatch.setenv("IPYTHONDIR", str(folder))
    NotebookClient(notebook).execute(cwd=folder / "examples/tutorial")
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    for cell, (_, shown) in zip(cells, steps(page, "python"), strict=True):
        assert_printed(shown, "".join(output.get("text", "") for output in cell.outputs))
