"""The manual's Python runs and its links lead somewhere. Plugin authors' pages are tested apart."""

import re
import runpy
from pathlib import Path

import matplotlib
import pytest

import evomed_plugins

ROOT = Path(__file__).parents[2]
PRINTS = {
    "README.md": "worst",
    "docs/composing.md": "generations",
    "docs/formulas.md": "weight",
    "docs/from-deap.md": "",
    "docs/methods/formula.md": "Out-of-fold sensitivity",
    "docs/methods/genetic-svm.md": "worst",
    "docs/methods/kernels.md": "x",
    "docs/methods/networks.md": "worst",
    "docs/methods/offspring-selection.md": "Log-odds",
    "docs/methods/self-configuring.md": "",
}
REACHES = {"docs/composing.md": 70, "docs/from-deap.md": 70, "docs/methods/self-configuring.md": 50}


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


def test_the_table_names_only_plugins_that_exist():
    table = (ROOT / "docs/composing.md").read_text("utf-8").split("\n## ")[1]
    names = set(re.findall(r"`([A-Z]\w+)`", table))
    assert "Ring" in names
    assert names <= set(dir(evomed_plugins))
