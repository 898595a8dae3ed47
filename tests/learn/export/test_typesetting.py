import math
import shutil
import subprocess
from functools import reduce
from itertools import pairwise, product
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evomed_learn.export.equations import equations
from evomed_learn.export.latex import LATEX
from evomed_learn.export.protection import Span, without_needless_protection
from evomed_learn.export.typeset_maths import Notation
from evomed_learn.models.calibration import Calibration
from evomed_plugins import Trees, primitive_set, to_expression
from evomed_plugins.expressions.expression import Apply, Input, compute
from evomed_plugins.expressions.functions import BUILT_IN
from learn.export.models import AWKWARD, model_of
from tree_helpers import breeding

X = np.array([[1.25, -2, 3], [-0.5, 4, 0.125], [1.5, 0.25, -7]])
TABLE = pd.DataFrame(X, columns=list("abc"))
TREES = Trees(primitive_set(3, BUILT_IN), max_length=25)

# A notation that Python can run. It groups only what print groups, so a lost bracket shows.
RUNNABLE = Notation(
    str,
    LATEX.forms
    | dict.fromkeys(["words", "name", "function"], "$0")
    | {form: f"$0 {form} $1" for form in ("and", "or", ">=")}
    | {
        "indicator": "bool($0)",
        "of": "$0$1",
        "below": "$0_$1",
        "power": "(abs($0) ** ($1))",
        "times": "$0 * $1",
        "fraction": "(($0) / ($1))",
        "brackets": "($0)",
        "abs": "(abs($0))",
        "root": "sqrt($0)",
        "xor": "(($0) != ($1))",
        "not": "not $0",
        "if": "($0) if ($1) else",
        "otherwise": "($0)",
        "rows": "$0 $1",
        "cases": "$0",
    },
)


def run(lines, **known):
    known |= vars(math) | {"ln": math.log, "sign": np.sign, "true": True, "false": False}
    for left, right in [*lines[1:], lines[0]]:
        known[left] = eval(" ".join(right), known)  # noqa: S307
    return known[lines[0].left]


def typeset(model):
    return equations(model.model_, model.schema_, model.classes_.tolist(), RUNNABLE)


@settings(max_examples=12, derandomize=True, deadline=None)
@given(st.integers(0, 9999))
def test_the_typeset_formula_is_the_formula(seed):
    compared = 0
    for genes in breeding(TREES, 15, seed)[0].population.genes:
        expression = to_expression(TREES, genes)
        lines = typeset(model_of(TABLE, expression)).formulas
        for row, exact in zip(TABLE.to_dict("records"), compute(expression, X), strict=True):
            if is_unprotected(expression, list(row.values())):
                assert run(lines, **row) == pytest.approx(exact, rel=1e-6, abs=1e-6)
                compared += 1
    assert compared > 10


def is_unprotected(expression, row):
    """Whether all values on the way are so moderate that no protection acts."""
    if not isinstance(expression, Apply):
        return True
    value = abs(compute(expression, np.array([row]))[0])
    moderate = expression.function.gives is bool or 1e-6 < value < 1e3
    return moderate and all(is_unprotected(each, row) for each in expression.arguments)


def test_a_step_is_a_number_times_a_statement():
    found = typeset(model_of(TABLE, "1 - (-2 if a > 1 else 0) / 4 + (b + c if b < 1 else 0)"))
    assert "square brackets" in found.notes[0]
    assert [run(found.formulas, **row) for row in TABLE.to_dict("records")] == [2.5, 1, -5.25]


@pytest.mark.parametrize(
    ("formula", "ordinary", "protected", "words"),
    [
        ("log(x)", "ln(x)", "ln (abs(x))", "log is of the absolute value, and of at least 1e-09"),
        ("sqrt(x)", "sqrt(x)", "sqrt((abs(x)))", "sqrt is of the absolute value"),
        ("pow(x, 2)", "(abs(x) ** (2))", "(abs((abs(x))) ** (2))", "pow(a, b) is exp(b*log(a))"),
        ("1 / x", "((1) / (x))", "((1) / (x))", "a divisor within 1e-09 of 0 counts as 1"),
        ("exp(x)", "exp(x)", "exp(x)", "exp is of at most 80 either way"),
    ],
)
def test_protection_is_shown_only_where_the_range_needs_it(formula, ordinary, protected, words):
    positive, wide = (model_of(pd.DataFrame({"x": x}), formula) for x in ([1, 4, 9], [-99, 4, 9]))
    assert typeset(positive).formulas[0].right == [ordinary]
    assert typeset(wide).formulas[0].right == [protected]
    assert words in wide.to_latex().replace("{}", "")
    assert words not in positive.to_latex().replace("{}", "") + positive.describe()


@settings(max_examples=12, derandomize=True, deadline=None)
@given(st.integers(0, 9999))
def test_dropping_protection_changes_no_value_within_the_ranges(seed):
    rng = np.random.default_rng(seed)
    ends = np.sort(rng.choice([-90, -2, 0, 1e-12, 0.5, 3, 200], (2, 3)), axis=0)
    rows = np.r_[[*product(*ends.T)], rng.uniform(*ends, (50, 3)), np.zeros((1, 3)).clip(*ends)]
    spans = dict(enumerate(map(Span, *ends.tolist())))
    for genes in breeding(TREES, 15, seed)[0].population.genes:
        expression = to_expression(TREES, genes)
        ordinary, (low, high) = without_needless_protection(expression, spans)
        np.testing.assert_array_equal(values := compute(ordinary, rows), compute(expression, rows))
        assert not ((values < low) | (values > high)).any()


@pytest.mark.parametrize("line", [(0.7, -0.25), (-0.7, 0.25), (1.0, 0.0), (-1.0, 0.0)])
def test_the_typeset_probability_and_decision_are_the_models(line):
    calibration = Calibration(((0.0,), (line[0],)), (0.0, line[1]), (-1.0, 3.0))
    model = model_of(TABLE, "b", thresholds=[0.25], calibration=calibration)
    clipping, chance, rule = typeset(model).decision
    assert chance.left == "P(yes)"
    for score, label, (_, risk) in zip(
        X[:, 1], model.predict(TABLE), model.predict_proba(TABLE), strict=True
    ):
        assert run([chance, clipping], score=score) == pytest.approx(risk)
        assert run([rule], score=score, no="no", yes="yes") == label


def test_latex_has_a_term_a_line_and_tells_of_ranges_and_missing_values():
    text = model_of(TABLE, "-2 + 1e-12 * a - 3 * (b - c) / c", thresholds=[0.5]).to_latex()
    assert r"\text{score} &= -2 \\" in text
    assert r"&\quad + {10}^{-12} \cdot \text{a} \\" in text
    assert r"&\quad - \dfrac{3 \cdot \left(\text{b} - \text{c}\right)}{\text{c}}" in text
    assert r"\text{yes} & \text{if } \text{score} \ge 0.5" in text
    assert "A missing value counts as: a 1.25," in text
    assert "Values are held to: a -{}0.6 to 1.6," in text


def nested(name, depth):
    function, rest = BUILT_IN[name], (Input(1, 0.01),) * (len(BUILT_IN[name].takes) - 1)
    return reduce(lambda inner, _: Apply(function, (*rest, inner)), range(depth), Input(0))


@pytest.mark.parametrize("name", ["pow", "div", "square", "max", "sub"])
@pytest.mark.parametrize("form", ["to_latex", "to_dot"])
def test_text_grows_linearly_with_nesting(name, form):
    deep, shallow = (getattr(model_of(TABLE, nested(name, n)), form)() for n in (148, 74))
    assert len(deep) < 2.2 * len(shallow)


def awkward_model():
    table = TABLE.set_axis(AWKWARD, axis=1).assign(ward=["HbA1c ≥ 7 µg", "[x]", "[x]"])
    # Only a level that five patients share is named.
    table = pd.concat([table] * 5)
    formulas = [Apply(BUILT_IN["div"], (Input(k), Input(3))) for k in range(3)]
    return model_of(table, *formulas, classes=[f"label {each}" for each in AWKWARD])


@pytest.mark.skipif(
    not (shutil.which("pdflatex") and shutil.which("pdftotext")),
    reason="needs pdflatex and pdftotext",
)
def test_latex_compiles_and_names_stay_text(tmp_path):
    genes = breeding(TREES, 15, 0)[0].population.genes
    formulas = [*(to_expression(TREES, each) for each in genes), nested("pow", 148)]
    models = [awkward_model(), *(model_of(TABLE, each, thresholds=[1]) for each in formulas)]
    body = "\n".join(model.to_latex() for model in models)
    head = r"\documentclass{article}\usepackage{amsmath}\begin{document}"
    (tmp_path / "m.tex").write_text(f"{head}\n{body}\\end{{document}}", encoding="utf-8")
    for command in "pdflatex -no-shell-escape -halt-on-error m.tex", "pdftotext m.pdf":
        done = subprocess.run(command.split(), cwd=tmp_path, capture_output=True, input=b"")
        assert done.returncode == 0, done.stdout[-1000:]
    printed = (tmp_path / "m.txt").read_text(encoding="utf-8")
    for piece in '"x"; DROP TABLE patients; --', "<b>50% & $1", "\\N</b>", "=1+1 {0}":
        assert piece in printed


@pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz's dot")
def test_graphviz_draws_names_as_text():
    model = awkward_model()
    drawn = subprocess.run(
        ["dot", "-Tsvg"], input=model.to_dot().encode(), capture_output=True, check=True
    )
    nodes = ElementTree.fromstring(drawn.stdout).iter("{http://www.w3.org/2000/svg}text")
    texts = [node.text for node in nodes]
    assert {*AWKWARD, *(f"score[{label}]" for label in model.classes_), "÷"} <= set(texts)
    assert any(text.startswith("A missing value counts as") for text in texts)


def test_the_drawing_keeps_signs_branches_and_the_threshold():
    dot = model_of(TABLE, "2 * a - (b - (1 if c > 0 else 5)) - 3 * c", thresholds=[0.5]).to_dot()
    lines = dot.splitlines()
    roles = {
        node.split('"')[1]: edge.split('"')[1] for node, edge in pairwise(lines) if "->" in edge
    }
    assert (roles["-3 × c"], roles["b"], roles["if"]) == ("", "minus", "")
    assert (roles["1"], roles["5"]) == ("then", "else")
    assert "yes from 0.5" in dot
