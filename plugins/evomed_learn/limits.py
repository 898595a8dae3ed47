"""How large a table may be. Scoring from the command line has no limit on rows."""

from evomed import EvomedError

MAX_ROWS, MAX_COLUMNS, MAX_CELLS = 10_000_000, 20_000, 200_000_000
MAX_CATEGORIES, MAX_CLASSES = 1000, 100
# These formats are read whole.
MAX_WORKBOOK_BYTES = MAX_ARFF_BYTES = 100 * 2**20
# A small archive may unpack to any size.
MAX_SHEET_BYTES, MAX_LINE_BYTES = 2**31, 2**24


def check_size(rows: int, columns: int, unit: str = "columns") -> None:
    if rows > MAX_ROWS or columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise EvomedError(
            f"the table has {rows:,} rows of {columns:,} {unit}; the limits are "
            f"{MAX_ROWS:,} rows, {MAX_COLUMNS:,} columns and {MAX_CELLS:,} cells"
        )
