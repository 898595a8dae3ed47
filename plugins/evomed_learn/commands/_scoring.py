"""Scoring rows piece by piece, and writing the scores as CSV."""

from collections.abc import Iterable
from typing import IO, Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from evomed import Array
from evomed_learn.commands._output import as_text
from evomed_learn.io.numerals import TEXT
from evomed_learn.methods.fitted import Fitted
from evomed_learn.models.calibration import checked_probabilities
from evomed_learn.models.formula import Formulas
from evomed_learn.models.pooling import pool_by_patient
from evomed_learn.notices import notify, numbering_rows
from evomed_learn.preprocessing.remarks import Remarks

FLAG_COLUMN = "outside_training_range"
# Categories can make a piece of a file many times wider.
FEATURES_AT_ONCE = 4_000_000


def write_scores(
    estimator: Fitted,
    pieces: Iterable[tuple[pd.DataFrame, pd.DataFrame]],
    file: IO[str],
    images: pd.DataFrame | None = None,
    *,
    flag: bool,
    explain: bool,
) -> None:
    """Each piece is a pair of tables: columns to copy, and the model's in their order.

    With `explain`, the estimator's `contributions` are written too. For one piece of images,
    `images` has each one's patient, and a note if it is none to score.
    """
    schema, inputs = estimator.schema_, estimator.model_.inputs
    remarks, done = Remarks(schema.rules(inputs)), 0
    step = max(1, FEATURES_AT_ONCE // max(1, len(schema.features)))
    step = step if images is None else len(images)
    for copied, table in pieces:
        for start in range(0, len(table), step):
            rows = table.iloc[start : start + step]
            with numbering_rows(range(done, done + len(rows))):
                results = _scores(estimator, features := schema.transform(rows, inputs, remarks))
            if explain:
                results += _contributions(estimator, rows)
            said = {FLAG_COLUMN: remarks.far_columns()} if flag else {}
            withheld, said["note"] = remarks.withheld, remarks.notes()
            if images is not None:
                withheld, said["note"] = _with_image_notes(images["note"], withheld, *said["note"])
            if withheld.any():
                results = [(name, pc.if_else(withheld, "", cells)) for name, cells in results]
            if images is not None:
                results += _patients_scores(estimator, features, images["patient"], withheld)
            columns = [(n, _text(s.iloc[start : start + step])) for n, s in copied.items()]
            columns += [
                *results,
                *((n, _text(texts).take(codes)) for n, (codes, texts) in said.items()),
            ]
            if not done:
                file.write(",".join(_text([name for name, _ in columns]).to_pylist()) + "\n")
            lines = pc.binary_join_element_wise(*(cells for _, cells in columns), ",")
            whole = pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\n")
            print(str(whole[0].as_buffer(), "utf-8"), file=file)
            done += len(rows)
    remarks.tell("The last column says which rows have no score, and why")


def _scores(estimator: Fitted, features: Array) -> list[tuple[str, Any]]:
    model, labels = estimator.model_, estimator._labels
    if not labels and isinstance(model, Formulas):
        return [(name, _numbers(each)) for name, each in model.output_values(features).items()]
    if not labels:
        return [("prediction", _numbers(model.estimate(features)))]
    return _classes(labels, checked_probabilities(model, features), estimator._decide(features))


def _classes(labels: list[Any], probabilities: Array, decisions: Array) -> list[tuple[str, Any]]:
    return [
        ("prediction", _text(list(map(str, labels))).take(decisions)),
        *((f"probability_{k}", _numbers(p)) for k, p in zip(labels, probabilities.T, strict=True)),
    ]


def _with_image_notes(
    own: pd.Series, withheld: Array, codes: Array, texts: Any
) -> tuple[Array, tuple[Array, Any]]:
    if (odd := (own != "").to_numpy()).any():
        notify(f"{odd.sum():,} images are blank or unlike those of training, and have no score")
    codes, notes = pd.factorize(own.where(odd, texts.take(codes).to_pylist()))
    return withheld | odd, (codes, notes.tolist())


def _patients_scores(
    estimator: Fitted, features: Array, patients: pd.Series, withheld: Array
) -> list[tuple[str, Any]]:
    """Beside each image that has a score, that of all such images of its patient."""
    model, labels, numbers = estimator.model_, estimator._labels, pd.factorize(patients)[0]
    if not labels:
        return [("patient", _text(patients))]
    given = (
        checked_probabilities(model, features)[~withheld],
        estimator._decide(features)[~withheld],
    )
    results = _classes(labels, *pool_by_patient(*given, numbers[~withheld], len(patients)))
    pooled = [
        (f"patient_{n}", pc.if_else(withheld, "", cells.take(numbers))) for n, cells in results
    ]
    return [("patient", _text(patients)), *pooled]


def _contributions(estimator: Any, rows: pd.DataFrame) -> list[tuple[str, Any]]:
    table = estimator.contributions(rows)
    return [
        (name if isinstance(name, str) else "{}: {}".format(*name), _numbers(values.to_numpy()))
        for name, values in table.items()
    ]


def _numbers(values: Array) -> Any:
    """The shortest digits that give the same number again, many times faster than Python's."""
    return pa.array(values).cast(pa.string())


def _text(cells: Any) -> Any:
    """CSV cells. Arrow's own writer would put every text in quotes."""
    cells = cells if isinstance(cells, pa.Array) else pd.Series(cells).astype(TEXT).fillna("")
    text = pa.array(cells).cast(pa.string())
    if pc.any(pc.match_substring_regex(text, r"^[^\pL\pN]")).as_py():
        text = pa.array(map(as_text, text.to_pylist()), pa.string())
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring_regex(text, '[",;\t\r\n]'), quoted, text)
