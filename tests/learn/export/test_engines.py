"""Every kind of formula, in real databases and in a browser."""

import re
from functools import cache, reduce

import numpy as np
import pandas as pd
import pytest
import sqlglot

import evomed_learn
from evomed import EvomedError
from evomed_learn.export.sql_dialects import DIALECTS
from evomed_learn.models.formula import Formula, FormulaModel
from evomed_learn.preprocessing.features import Feature
from evomed_plugins import parse_formula
from evomed_plugins.cli import main
from evomed_plugins.expressions import BUILT_IN, Apply, Constant, Input
from learn.export.engines import in_chromium
from learn.export.models import AWKWARD, assert_scored_alike, in_python, model_of

pytestmark = pytest.mark.filterwarnings("ignore::evomed_learn.notices.DataNotice")
QUICK = {"max_evaluations": 300, "random_state": 0}
LONG = "a name that nearly fills the 63 bytes which PostgreSQL keeps, "


def cohort(n=500, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "age": rng.integers(30, 90, n),
            "CRP (mg/L)": rng.lognormal(2, 1, n),
            "male": rng.integers(0, 2, n),
            "ward": rng.choice(["north", "south east", "Zürich"], n),
            "smoker": rng.random(n) < 0.4,
        }
    )
    risk = (X["age"] - 60) / 15 + np.log(X["CRP (mg/L)"]) - 2 + X["male"] + X["smoker"] - 1
    risk += 1.5 * (X["ward"] == "Zürich") + rng.logistic(size=n) / 2
    for name in "CRP (mg/L)", "ward":
        X[name] = X[name].mask(rng.random(n) < 0.1)
    return X, risk.rename("relapse")


def hard_rows():
    X = cohort(30, seed=1)[0].astype({"age": float, "male": float})
    X.loc[:4, "age"] = [np.nan, 95, 25, 900, -1]
    X.loc[5:7, "male"] = [np.nan, 2, 0.5]
    X.loc[8:9, "ward"] = ["new", None]
    return X


@cache
def case(kind):
    """A model, and rows that try it."""
    X, risk = cohort()
    if kind == "every function":
        formula = (
            "age / `CRP (mg/L)` + pow(age, 0.3) - sqrt(age) + mean(sin(age), cos(male)) + tan(male)"
            " + min(age, 50) * max(male, 0.25) + abs(neg(age)) / 7 + sign(60 - age) + 7 / 2"
            " + exp(-0.123456789012345678) - log(square(age - 60)) - 20 + `ward = Zürich` / 3"
            " + (1 if xor(age > 50, not eq(male, 1)) or (age < 40 and True) else 0) / 3"
        )
        return model_of(X, formula, thresholds=[20]), hard_rows()
    if kind == "awkward names":
        names = [*AWKWARD, f"{LONG}1", f"{LONG}2", "score", "line\nbreak ]"]
        X = pd.DataFrame(np.random.default_rng(0).random((30, 7)), columns=names)
        X["</script>"] = [*AWKWARD[:2], "back\\"] * 10
        total = reduce(lambda a, b: Apply(BUILT_IN["add"], (a, b)), map(Input, range(9)))
        return model_of(X, total, classes=AWKWARD[:2], thresholds=[4]), X
    if kind == "typed cells":
        trained = pd.DataFrame({"x": [f"{n - 10} mg" for n in range(110)] + ["999 mg"] * 3})
        cells = [
            "5",
            "<5",
            " 7 MG ",
            "999",
            ">999",
            "NA",
            "n.d.",
            "5 kg",
            "word",
            "1e1",
            "inf",
            "1_0",
            ".5*",
            "-3",
            "",
            "\xa05",
        ]
        model = model_of(trained, "x / 50", missing_values={"x": [999, "n.d."]})
        return model, pd.DataFrame({"x": cells})
    if kind == "levels":
        trained = pd.DataFrame({"town": ["Bern", "Zurich", "Zürich", None] * 5})
        model = model_of(trained, Constant(0.0))
        column = model.schema_.columns[0]
        features = [Feature.among(column, [2], 0.25), Feature.missing(column)]
        model.schema_ = model.schema_.with_features(features)
        formula = Formula(parse_formula("a + 2 * b", ["a", "b"]))
        model.model_ = FormulaModel((formula,), model.model_.calibration)
        return model, pd.DataFrame({"town": ["Zürich", "Zurich", "Basel", None, "Bérn"]})
    y = {
        "survival": pd.DataFrame({"died": risk.index % 4 > 0, "days": 900 * np.exp(-risk / 2)}),
        "number": risk,
        "ordered": np.digitize(risk, [-1, 1]),
        "three classes": np.array(list("bca"))[np.digitize(risk, [-1, 1])],
    }.get(kind, (risk > 0).map({False: "no", True: "yes"}))
    name, settings = {
        "survival": ("FormulaSurvival", {}),
        "number": ("FormulaRegressor", {}),
        "ordered": ("FormulaClassifier", {"ordered_classes": [0, 1, 2]}),
        "points": ("PointsClassifier", {}),
    }.get(kind, ("FormulaClassifier", {}))
    if name != "PointsClassifier":
        settings["force"] = list(X)
    model = getattr(evomed_learn, name)(validation_fraction=0, **QUICK, **settings)
    return model.fit(X, y), hard_rows()


KINDS = [
    *("two classes", "three classes", "ordered", "number", "survival", "points"),
    *("every function", "awkward names", "typed cells", "levels"),
]


@pytest.mark.parametrize("kind", KINDS)
def test_databases_give_the_models_results_and_withhold_its_rows(kind, scored_in):
    model, rows = case(kind)
    scored = scored_in(model, rows, AWKWARD[0])
    assert_scored_alike(scored, model, rows)
    withheld = scored.iloc[:, 0].isna().mean()
    assert kind in ("awkward names", "levels") or 0 < withheld < 0.6


def test_databases_read_text_columns_and_a_row_of_nothing(scored_in):
    model, rows = case("two classes")
    rows = rows.astype(str).where(rows.notna(), "NA")
    rows.loc[10:12, "ward"] = [" ZÜRICH\t", "South \xa0East", "?"]
    rows.loc[13] = ["", None, "null", "n/a", " "]
    assert_scored_alike(scored_in(model, rows), model, rows)


@pytest.mark.parametrize("kind", KINDS)
def test_python_gives_them_too(kind):
    model, rows = case(kind)
    assert_scored_alike(in_python(model, rows), model, rows)


@pytest.mark.parametrize("dialect", ["sqlserver", "mysql"])
@pytest.mark.parametrize("kind", ["two classes", "every function", "awkward names"])
def test_the_other_dialects_parse_keep_names_as_text_and_tell_accents_apart(kind, dialect):
    model, _ = case(kind)
    query = model.to_sql("clinic.visits", dialect=dialect)
    (tree,) = sqlglot.parse(query, read=DIALECTS[dialect].code)
    read = {each.name for each in tree.find_all(sqlglot.exp.Column) if each.table == "source"}
    assert read == set(model.used_columns_)
    assert tree.named_selects[1:-1] == [f"probability_{k}" for k in model.classes_]
    for compared in tree.find_all(sqlglot.exp.EQ, sqlglot.exp.In):
        others = compared.expressions or [compared.expression]
        if any(isinstance(x, sqlglot.exp.National) or (x and x.is_string) for x in others):
            assert isinstance(compared.this, sqlglot.exp.Collate)
    assert ("clinic", "visits") in {(t.db, t.name) for t in tree.find_all(sqlglot.exp.Table)}


def test_a_reviewer_finds_the_outcome_checksum_ranges_and_a_line_a_term(tmp_path, capsys):
    model, _ = case("two classes")
    evomed_learn.save(model, path := tmp_path / "model.json")
    assert main(["show", str(path), "--format", "sql", "--dialect", "PostgreSQL"]) == 0
    query = capsys.readouterr().out
    assert query == model.to_sql(dialect="postgres")
    header = query.partition("WITH")[0]
    assert header.startswith("-- Probability of relapse = yes\n")
    assert re.search('"checksum": "(.*)"', path.read_text("utf-8"))[1] in header
    assert "age: 30 to 89\n" in header
    total = re.search(r'SELECT \*,\n((?:.*\n)*?.*) AS "score"', query.split("-- The model.")[1])[1]
    assert len(total.splitlines()) == 1 + model.n_terms_
    assert re.search(r'\+ [\d.]+ \* "ward = Zürich"', total)
    assert 'MIN(MAX("age_number", 30.0), 89.0)' in model.to_sql()
    with pytest.raises(EvomedError, match="did you mean 'duckdb'"):
        model.to_sql(dialect="duckdbb")


@pytest.fixture(scope="module")
def calculators(tmp_path_factory):
    models, tables = zip(*map(case, KINDS), strict=True)
    commas = pd.DataFrame({"x": ["1,5", "1,234", "\uff15"]})
    pages = [model.to_html() for model in (*models, case("typed cells")[0])]
    found = in_chromium(pages, [*tables, commas], tmp_path_factory.mktemp("calculators"))
    return dict(zip([*KINDS, "commas"], found, strict=True))


@pytest.mark.parametrize("kind", KINDS)
def test_the_calculator_gives_the_models_results_and_fits_a_phone(kind, calculators):
    (model, rows), page = case(kind), calculators[kind]
    scored = pd.DataFrame(page["results"])
    terms, shown = scored.pop("terms"), scored.pop("shown")
    assert_scored_alike(scored.drop(columns=["prediction"] * (kind == "survival")), model, rows)
    assert (page["spills"], page["bold"]) == (False, 0)
    kept = scored.iloc[:, 1].notna()
    if kind == "points":
        totals = np.array([*terms[kept]], float).sum(axis=1)
        assert totals.tolist() == model.points(rows[kept]).tolist()
        assert f"Points {totals[0]:g} " in " ".join(shown[0].split()).replace("−", "-")
    elif hasattr(model, "contributions"):
        expected = model.contributions(rows[kept], relative=False)
        np.testing.assert_allclose(np.array([*terms[kept]], float), expected, 0, 1e-9)


def test_the_calculator_shows_the_risk_or_why_there_is_none(calculators):
    model, rows = case("two classes")
    shown = [" ".join(each["shown"].split()) for each in calculators["two classes"]["results"]]
    risk = model.predict_proba(rows.iloc[:1])[0, 1]
    assert shown[0].startswith(f"Probability of yes {risk:.1%} Prediction")
    assert "Missing or unusual in" in shown[0]
    assert "No result: age is far outside its training range of 30 to 89." in shown[3]
    assert "%" not in shown[3]
    scores = [each["terms"][0] for each in calculators["commas"]["results"]]
    assert scores == ["0.03", None, "0.1"]


def test_the_calculator_takes_the_average_for_a_new_level_and_not_the_term_for_missing(calculators):
    terms = [each["terms"] for each in calculators["levels"]["results"]]
    assert terms[:4] == [["1", "0"], ["0", "0"], ["0.25", "0"], ["0.25", "2"]]


def test_the_calculator_refers_to_nothing_outside_itself(tmp_path, capsys):
    model, _ = case("survival")
    evomed_learn.save(model, path := tmp_path / "model.json")
    assert main(["show", str(path), "--format", "html"]) == 0
    assert (page := capsys.readouterr().out) == model.to_html()
    assert "default-src 'none'" in page
    assert not re.search(r"https?:|src=|href=|url\(|fetch|Storage", page)
