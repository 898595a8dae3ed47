import pytest

from learn.export.engines import in_duckdb, postgresql
from learn.export.models import in_sqlite


@pytest.fixture(scope="session")
def in_postgresql():
    with postgresql() as run:
        yield run


@pytest.fixture(params=["sqlite", "duckdb", "postgresql"])
def scored_in(request):
    """What scores a table with a model's SQL in each database, and keeps the rows' order."""
    run = {"sqlite": in_sqlite, "duckdb": in_duckdb}.get(request.param)
    run = run or request.getfixturevalue("in_postgresql")

    def score(model, table, name="patients"):
        query = model.to_sql(name, "row number", request.param)
        scored = run(query, table.assign(**{"row number": range(len(table))}), name)
        return scored.sort_values("row number").drop(columns="row number")

    return score
