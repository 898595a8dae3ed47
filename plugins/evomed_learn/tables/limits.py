"""How large a table may be. Scoring from the command line has no limit on rows."""

from evomed import EvomedError

MOST_ROWS, MOST_COLUMNS, MOST_CELLS = 10_000_000, 20_000, 200_000_000
MOST_CATEGORIES, MOST_CLASSES = 1000, 100
# These formats are read whole.
LARGEST_WORKBOOK = LARGEST_ARFF = 100 * 2**20


def check_size(rows: int, columns: int, unit: str = "columns") -> None:
    if rows > MOST_ROWS or columns > MOST_COLUMNS or rows * columns > MOST_CELLS:
        raise EvomedError(
            f"the table has {rows:,} rows of {columns:,} {unit}; the limits are "
            f"{MOST_ROWS:,} rows, {MOST_COLUMNS:,} columns and {MOST_CELLS:,} cells"
        )
