"""Where a command's result goes."""

import os
import re
from pathlib import Path

from evomed import EvomedError

# A sign alone, or before a plain number, is no formula.
FORMULA_START = r"\s*(?:[=@]|[+-](?![+-]*$|[\d.]+(?:[eE][+-]?\d+)?$))|[\t\r]"


def check_output(path: str, *inputs: str | None) -> None:
    """Refuse, before any work, a path that cannot be written or that would destroy an input."""
    target = Path(path)
    if target.is_dir():
        raise EvomedError(f"cannot write {path}: it is a folder")
    if not target.parent.is_dir():
        raise EvomedError(f"cannot write {path}: there is no folder {target.parent}")
    if not os.access(target if target.exists() else target.parent, os.W_OK):
        raise EvomedError(f"cannot write {path}: permission denied")
    for given in map(Path, filter(None, inputs)):
        is_link = given.exists() and target.is_file() and given.samefile(target)
        if is_link or given.resolve() == target.resolve():
            raise EvomedError(f"{path} is the input; so as not to overwrite an input, name another")


def as_text(cell: str) -> str:
    """Keep a spreadsheet from running a CSV cell as a formula."""
    return f"'{cell}" if re.match(FORMULA_START, cell) else cell
