"""The manual's Python runs, its commands parse and its links lead somewhere."""

import re
import runpy
import shlex
from pathlib import Path

import matplotlib
import pytest

import evomed_plugins
from evomed import catalogue
from evomed_plugins.cli import _parser

ROOT = Path(__file__).parents[2]
PRINTS = {
    "README.md": "stalled",
    "docs/composing.md": "generations",
    "docs/evaluating.md": "logistic regression",
    "docs/formulas.md": "weight",
    "docs/from-deap.md": "",
    "docs/methods/formula.md": "Out-of-fold specificity",
    "docs/methods/genetic-svm.md": "worst",
    "docs/methods/kernels.md": "x",
    "docs/methods/networks.md": "worst",
    "docs/methods/offspring-selection.md": "Log-odds",
    "docs/methods/points.md": "Add the points",
    "docs/methods/self-configuring.md": "",
    "docs/methods/survival.md": "Baseline survival",
}
REACHES = {
    "README.md": 70,
    "docs/composing.md": 70,
    "docs/from-deap.md": 70,
    "docs/methods/self-configuring.md": 50,
}


@pytest.mark.filterwarnings("ignore::evomed_learn.notices.DataNotice")
@pytest.mark.parametrize("page", PRINTS)
def test_the_pages_code_runs(page, tmp_path, monkeypatch, capsys):
    matplotlib.use("agg")
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    Path("page.py").write_text("\n".join(blocks), "utf-8")
    names = runpy.run_path("page.py")
    assert blocks
    assert PRINTS[page] in capsys.readouterr().out
    if page in REACHES:
        assert names["result"].best_fitness > REACHES[page]


def test_every_command_line_that_is_shown_parses():
    text = "\n".join(page.read_text("utf-8") for page in ROOT.glob("docs/**/*.md"))
    shell = "".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL)).replace("\\\n", "")
    lines = re.findall(r"^evomed (\w[^|>#\n]*)", shell, re.MULTILINE)
    assert len(lines) > 20
    parser = _parser()
    for line in lines:
        parser.parse_args(shlex.split(line))


def test_the_table_of_commands_is_whole():
    listed = re.findall(r"^\| `evomed (\w+)`", (ROOT / "docs/commands.md").read_text("utf-8"), re.M)
    assert set(listed) == {n for n, c in catalogue().commands.items() if c.package == "evomed"}


def test_links_lead_to_files_and_headings_that_exist():
    def headings(page):
        titles = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
        return [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]

    broken = []
    for page in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]:
        for path, anchor in re.findall(
            r"\]\((?!http)([\w./-]*)#?([\w-]*)\)", page.read_text("utf-8")
        ):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in headings(target)):
                broken.append((page.name, path, anchor))
    assert broken == []


def test_the_table_names_every_plugin_and_no_other():
    table = (ROOT / "docs/composing.md").read_text("utf-8").split("\n## ")[1]
    names = set(re.findall(r"`([A-Z]\w+)`", table))
    classes = {name for name in evomed_plugins.__all__ if name[0].isupper()}
    # `from_deap` stands for the adapters, and a base class is no plugin.
    assert names == {name for name in classes if not name.startswith("Deap")} - {"FormulaFitness"}


def test_the_navigation_has_every_page():
    listed = set(re.findall(r"[\w/-]+\.md$", (ROOT / "mkdocs.yml").read_text("utf-8"), re.M))
    pages = {page.relative_to(ROOT / "docs").as_posix() for page in ROOT.glob("docs/**/*.md")}
    assert listed == pages | {"index.md"}
