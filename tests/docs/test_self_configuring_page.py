import re
import runpy
from pathlib import Path

import matplotlib

PAGE = Path(__file__).parents[2] / "docs/methods/self-configuring.md"


def test_the_pages_code_runs(tmp_path):
    matplotlib.use("agg")
    blocks = re.findall(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)
    (tmp_path / "page.py").write_text("\n".join(blocks), "utf-8")
    assert runpy.run_path(str(tmp_path / "page.py"))["result"].best_fitness > 50
