"""Write the notebooks in examples/tutorial from the tutorials: `python docs/notebooks.py`.

A notebook is what follows `<!-- notebook NAME -->` in a page, less the output that the page shows.
"""

import os
import re
from pathlib import Path

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

DOCS = Path(__file__).resolve().parent
FOLDER = DOCS.parent / "examples/tutorial"
KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}


def notebooks():
    """Yield each notebook with its path."""
    for page in DOCS.glob("*.md"):
        if mark := re.search(r"<!-- notebook (\w+) -->", text := page.read_text("utf-8")):
            cells = list(_cells(text[mark.end() :]))
            yield (
                FOLDER / f"{mark[1]}.ipynb",
                new_notebook(cells=cells, metadata={"kernelspec": KERNEL}),
            )


def _cells(text):
    text = re.sub(r"^```text\n.*?^```\n", "", text, flags=re.M | re.S)
    for n, part in enumerate(re.split(r"^```python\n(.*?)^```$", text, flags=re.M | re.S)):
        if n % 2:
            yield new_code_cell(part.strip(), id=f"cell-{n}")
        elif prose := re.sub(r"(?<=\]\()(?!http|#)[^)]+", _from_folder, part.strip()):
            yield new_markdown_cell(prose, id=f"cell-{n}")


def _from_folder(link):
    return Path(os.path.relpath(DOCS / link[0], FOLDER)).as_posix()


if __name__ == "__main__":
    for path, notebook in notebooks():
        nbformat.write(notebook, path)
