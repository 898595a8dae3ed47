"""Finding the table among a file's rows: its header, its names and its width."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeAlias

from evomed import EvomedError
from evomed_learn.notices import listing, notify

# A line's number, and its cells.
Row: TypeAlias = tuple[int, list[str]]

SAMPLE_ROWS = 200
_LETTER = re.compile(r"[^\W\d_]")
_PROSE = re.compile(r"^[*†‡#]|[:\uff1a=]|\s\S+\s")
_NUMERAL = re.compile(r"\s*[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?\s*")


def numbered_name(position: int) -> str:
    """What a column is called in a file without a header. The first is column_1."""
    return f"column_{position + 1}"


def clean_names(cells: Sequence[str]) -> list[str]:
    names = [
        " ".join(cell.replace("\ufeff", "").replace("\u200b", "").split()) or f"unnamed {i + 1}"
        for i, cell in enumerate(cells)
    ]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise EvomedError(f"more than one column is called {listing(repeated)}")
    return names


@dataclass(frozen=True)
class Layout:
    """
    Attributes
    ----------
    named : how many columns are left without those at the end that have no name
    start : the line on which the first row of data begins
    words, prose : the columns that hold letters, and those that hold sentences
    keeps_empty : whether a row of empty cells is a row. A blank line without separators is not.
    """

    names: list[str]
    named: int
    start: int
    words: frozenset[int]
    prose: frozenset[int]
    keeps_empty: bool = False

    def fitted(self, rows: Iterable[Row]) -> Iterator[list[str]]:
        """The rows of data, each with one cell a name.

        A row that is too short or too long has its values in the wrong columns.
        """
        width, named = len(self.names), self.named
        empty = skipped = 0
        for line, cells in self._above_footnotes(rows):
            if not any(map(str.strip, cells[:named])):
                # In a table of one column, a blank line is a row if another row follows.
                if not (self.keeps_empty and len(cells) >= min(2, width)):
                    empty += 1
                    continue
                cells = [""] * width
            if self.keeps_empty and width == 1:
                yield from [[""]] * empty
                empty = 0
            skipped = empty
            if len(cells) == width:
                yield cells
            elif len(cells) >= named and not any(map(str.strip, cells[named:])):
                yield cells[:named] + [""] * (width - named)
            else:
                raise EvomedError(f"line {line} has {len(cells)} cells, but the table has {named}")
        if skipped:
            # Scores that are pasted beside the table would be out of line.
            notify(f"skipped {skipped:,} empty rows within the table")

    def is_footnote(self, cells: list[str], *, apart: bool = False) -> bool:
        """Whether a row is a remark, if no patient follows. `apart`: after a gap or a remark."""
        first = next((i for i, cell in enumerate(cells) if cell.strip()), None)
        if first is None or self.named == 1 or not _LETTER.search(text := cells[first].strip()):
            return False
        is_prose, is_short = bool(_PROSE.search(text)), len(cells) != len(self.names)
        if is_short and is_prose:
            return True
        if 2 * _filled(cells) > self.named + 1 or _has_numbers(cells):
            return False
        # Alone, each of these is also seen in the row of a patient with few values.
        signs = apart, " " in text or is_prose, is_short or first not in self.words
        return sum(signs) > 1 or (is_prose and first not in self.prose)

    def _above_footnotes(self, rows: Iterable[Row]) -> Iterator[Row]:
        held: list[Row] = []
        n_notes, width, apart = 0, len(self.names), False
        for row in rows:
            cells = row[1]
            # A full row is the usual case, and this test is the quickest.
            if len(cells) != width or not (cells[0] and cells[-1]):
                is_note = self.is_footnote(cells, apart=apart)
                if is_note or not any(map(str.strip, cells)):
                    held.append(row)
                    n_notes, apart = n_notes + is_note, True
                    continue
            if apart:
                yield from held
                held, n_notes, apart = [], 0, False
            yield row
        if n_notes:
            notify(f"left out {n_notes:,} lines of notes under the table")
        else:
            yield from held


def find_layout(rows: Iterable[Row], header: bool | None, keep_empty: bool = False) -> Layout:
    """Judged by the first rows. `header` is None if the user has not said; one is then expected."""
    # By the line of a row that is not empty, the line on which the empty rows above it begin.
    sample, tops, top = [], {}, None
    for line, cells in rows:
        top = top or line
        if any(map(str.strip, cells)):
            sample.append((line, cells))
            tops[line], top = top if keep_empty else line, None
            if len(sample) == SAMPLE_ROWS:
                break
    if not sample:
        raise EvomedError("the file is empty")
    (line, cells), *below = sample[_first_row(sample, with_header=header is not False) :]
    if header is False:
        data = [cells, *(cells for _, cells in below)]
        usual = Counter(map(len, data)).most_common(1)[0][0]
        width = max(_extent(cells) for cells in data if len(cells) == usual)
        names = [numbered_name(i) for i in range(width)]
        return Layout(names, width, tops[line], *_text_columns(data), keep_empty)
    if header is None and _looks_like_data(cells):
        raise EvomedError(
            f"line {line} holds numbers where the columns' names should be; pass --no-header if "
            "the file has none, or --header if these are the names"
        )
    if not (start := tops[below[0][0]] if below else keep_empty and top):
        raise EvomedError("there are no rows under the header")
    texts = _text_columns([row for _, row in below])
    return Layout(clean_names(cells), _extent(cells), start, *texts, keep_empty)


def _text_columns(rows: list[list[str]]) -> tuple[frozenset[int], frozenset[int]]:
    full = [cells for cells in rows if 2 * _filled(cells) > len(cells) + 1]
    words = [(i, c.strip()) for cells in full for i, c in enumerate(cells) if _LETTER.search(c)]
    return frozenset(i for i, _ in words), frozenset(i for i, c in words if _PROSE.search(c))


def _filled(cells: list[str]) -> int:
    return sum(map(bool, map(str.strip, cells)))


def _extent(cells: list[str]) -> int:
    return max(i + 1 for i, cell in enumerate(cells) if cell.strip())


def _has_numbers(cells: list[str]) -> bool:
    return any(map(_NUMERAL.fullmatch, cells))


def _first_row(sample: list[Row], *, with_header: bool) -> int:
    """Where the table starts, below any title."""
    rows = [cells for _, cells in sample]
    fullest = max(map(_filled, rows))
    if not with_header:
        # A first patient with many missing values is no title.
        return next(
            i
            for i, cells in enumerate(rows)
            if fullest == 1 or _filled(cells) > 1 or _has_numbers(cells)
        )
    # A title fills a cell or two of its row; a header fills most.
    start = next(i for i, cells in enumerate(rows) if 2 * _filled(cells) > fullest)
    # Above a narrow table a title may fill most too, but then a fuller row of words follows,
    # and numbers under those words.
    for later in range(start + 1, min(start + 6, len(rows) - 1)):
        if not _has_numbers(rows[later]) and _filled(rows[later]) == fullest:
            above = max(map(_extent, rows[start:later]))
            if above < _extent(rows[later]) and _has_numbers(rows[later + 1]):
                return later
    return start


def _looks_like_data(cells: list[str]) -> bool:
    numbers = [float(cell.replace(",", ".")) for cell in cells if _NUMERAL.fullmatch(cell)]
    # Columns are sometimes named 0, 1, 2, or by wavelengths.
    rising = len(numbers) > 3 and all(a < b for a, b in pairwise(numbers))
    return 3 * len(numbers) >= _filled(cells) and not rising
