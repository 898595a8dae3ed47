"""The README and the tutorial run in a real shell, and print what their `text` blocks show."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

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


@pytest.mark.parametrize("page", ["README.md", "docs/getting-started.md"])
def test_the_page_runs_and_prints_what_it_shows(page, tmp_path):
    shutil.copytree(ROOT / "examples/tutorial", tmp_path / "examples/tutorial")
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    text = (ROOT / page).read_text("utf-8")
    steps = re.findall(r"^```(sh|python)\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", text, re.M | re.S)
    assert sum(bool(shown) for *_, shown in steps) == text.count("```text") > 0

    def run(command, shown, expected_code=0):
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        done = subprocess.run(command, cwd=tmp_path, env=env, encoding="utf-8", **streams)
        assert done.returncode == expected_code, done.stdout
        printed = iter(done.stdout.splitlines())
        for line in shown.splitlines():
            assert any(matches(line, each) for each in printed), f"{line}\nis not in\n{done.stdout}"

    for language, code, shown in steps:
        if language == "sh":
            # `.ci/installs` does the installing.
            script = code.replace("pip install", ": pip install")
            run(["bash", "-ec", script], shown, 2 * shown.startswith("evomed: error"))
    python = [(code, shown) for language, code, shown in steps if language == "python"]
    run([sys.executable, "-c", "".join(code for code, _ in python)], "".join(s for _, s in python))
    assert "Sensitivity" in (tmp_path / "report.html").read_text("utf-8")
