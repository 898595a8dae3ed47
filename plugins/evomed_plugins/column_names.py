"""Finding the column that a user means."""

import re
import unicodedata
from typing import Any

from evomed import EvomedError, suggestion

# What a column without a name is called.
UNNAMED = re.compile(r"unnamed \d+")


def _name_key(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).replace("_", " ").split()).casefold()


def find_column(names: Any, name: str, *, by_position: bool = True) -> str:
    """The table's spelling of a name, which may differ in case or spaces.

    A number that is no name is a position: 1 is the first column and -1 the last.
    `names` is a table or its names.
    """
    if name in names:
        return name
    names, key = list(names), _name_key(name)
    if len(alike := [each for each in names if _name_key(each) == key]) == 1:
        return str(alike[0])
    if by_position and not alike and re.fullmatch(r"-?[1-9]\d*", name):
        named = names[: 1 + max(i for i, n in enumerate(names) if not i or not UNNAMED.match(n))]
        if abs(position := int(name)) > len(named):
            raise EvomedError(f"there is no column {position}: the table has {len(named)}")
        return str(named[position - (position > 0)])
    raise EvomedError(f"the table has no column {name!r}; {suggestion(name, names)}")
