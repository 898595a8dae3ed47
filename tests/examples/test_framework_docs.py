import re
import runpy
from pathlib import Path

import matplotlib
import pytest

import evomed_plugins

DOCS = Path(__file__).parents[2] / "docs"

matplotlib.use("agg")


@pytest.mark.parametrize("page", ["composing.md", "from-deap.md"])
def test_the_pages_code_runs(page, tmp_path):
    blocks = re.findall(r"```python\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)
    (tmp_path / "page.py").write_text("\n".join(blocks), "utf-8")
    assert runpy.run_path(str(tmp_path / "page.py"))["result"].best_fitness > 70


def test_the_table_names_only_plugins_that_exist():
    table = (DOCS / "composing.md").read_text("utf-8").split("\n## ")[1]
    names = set(re.findall(r"`([A-Z]\w+)`", table))
    assert "Ring" in names
    assert names <= set(dir(evomed_plugins))
