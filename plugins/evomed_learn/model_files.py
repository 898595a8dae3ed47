"""Models as versioned JSON. Loading runs no code from the file."""

import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Generic, TypeVar

import msgspec
import numpy as np
import pandas as pd
from deap.tools import Logbook
from sklearn.utils.validation import check_is_fitted

import evomed_learn
from evomed import EvomedError
from evomed_learn.estimators.base import RUNNING, EvolvedEstimator
from evomed_learn.notices import notify
from evomed_learn.tables.preparation import Preparation
from evomed_plugins.files import replacing

FORMAT, VERSION = "evomed-model", 1
LARGEST_FILE = 256 * 2**20

M = TypeVar("M")


class _Header(msgspec.Struct):
    format: str
    version: int
    estimator: str = ""


class _Document(msgspec.Struct, Generic[M]):
    format: str
    version: int
    estimator: str
    settings: dict[str, Any]
    classes: list[str | int | float | bool] | None
    preparation: Preparation
    model: M
    n_evaluations: int
    stop_reason: str
    logbook: list[dict[str, Any]]


def save(model: EvolvedEstimator, path: str | os.PathLike[str]) -> None:
    """Write a fitted estimator. If that fails, a file already there stays as it was.

    Settings that are objects, such as `plugins`, are left out; prediction does not need them.
    """
    check_is_fitted(model)
    settings = {k: _plain(v) for k, v in model.get_params(deep=False).items() if k not in RUNNING}
    if isinstance(missing := model.missing_values, Mapping):
        # JSON's keys are text, so positions become names.
        names = dict(enumerate(model.preparation_.names))
        settings["missing_values"] = _plain({names.get(k, k): v for k, v in missing.items()})
    document = _Document(
        FORMAT,
        VERSION,
        _public_class(model).__name__,
        {name: value for name, value in settings.items() if value is not _NOT_PLAIN},
        model.classes_.tolist() if hasattr(model, "classes_") else None,
        model.preparation_,
        model.model_,
        model.n_evaluations_,
        model.stop_reason_,
        list(model.logbook_),
    )
    encoded = msgspec.json.format(msgspec.json.encode(document, enc_hook=_encode), indent=1)
    with replacing(path, binary=True) as file:
        file.write(encoded + b"\n")
    if notice := getattr(model, "saving_notice", None):
        notify(notice)


def load(path: str | os.PathLike[str]) -> Any:
    """Read an estimator that `save` wrote."""
    with Path(path).open("rb") as file:
        if os.fstat(file.fileno()).st_size > LARGEST_FILE:
            raise EvomedError(f"{path} is larger than a model may be, {LARGEST_FILE >> 20} MiB")
        content = file.read(LARGEST_FILE).removeprefix(b"\xef\xbb\xbf")
    try:
        header = msgspec.json.decode(content, type=_Header)
        if header.format != FORMAT or header.version < 1:
            raise ValueError(f"its format is {header.format!r} {header.version}")
        if header.version > VERSION:
            raise EvomedError(f"it has format version {header.version}; upgrade evomed to read it")
        kind = _estimator_class(header.estimator)
        schema: Any = _Document[kind.Model]  # type: ignore[name-defined]
        return _restore(kind, msgspec.json.decode(content, type=schema, dec_hook=_decode))
    except (ValueError, TypeError, LookupError, RecursionError, msgspec.MsgspecError) as error:
        cause = error.__cause__ if isinstance(error.__cause__, EvomedError) else error
        verdict = (
            "cannot be loaded"
            if isinstance(cause, EvomedError)
            else "is damaged, or no evomed model"
        )
        raise EvomedError(f"{path} {verdict}: {cause}") from error


def _estimator_class(name: str) -> type[EvolvedEstimator]:
    kind = getattr(evomed_learn, name) if name in dir(evomed_learn) else None
    if not (isinstance(kind, type) and issubclass(kind, EvolvedEstimator)):
        raise EvomedError(f"this version of evomed has no estimator {name!r}")
    return kind


def _public_class(model: object) -> type:
    if not isinstance(model, EvolvedEstimator):
        raise EvomedError(f"only evomed's estimators can be saved, not a {type(model).__name__}")
    return _estimator_class(type(model).__name__)


def _restore(kind: type[EvolvedEstimator], document: _Document[Any]) -> EvolvedEstimator:
    model, preparation = kind(**document.settings), document.preparation
    model.preparation_, model.model_ = preparation, document.model
    model.n_features_in_ = len(preparation.names)
    if preparation.named:
        model.feature_names_in_ = np.array(preparation.names, dtype=object)
    if document.classes is not None:
        is_text = any(isinstance(label, str) for label in document.classes)
        model.classes_ = np.array(document.classes, dtype=object if is_text else None)
    model.n_evaluations_, model.stop_reason_ = document.n_evaluations, document.stop_reason
    model.logbook_ = Logbook()
    # JSON has no infinity; it was written as null.
    model.logbook_.extend(
        {k: math.inf if v is None else v for k, v in row.items()} for row in document.logbook
    )
    _try_out(model)
    return model


def _try_out(model: Any) -> None:
    """Predict one typical row, so that parts which do not fit together fail now."""
    preparation = model.preparation_
    if any(not 0 <= index < len(preparation.features) for index in model.model_.inputs):
        raise ValueError("the model reads a feature that the table lacks")
    fills = {column.name: column.fill for column in preparation.columns}
    row = pd.DataFrame(
        [[fills.get(name) for name in preparation.names]],
        columns=preparation.names if preparation.named else None,
    )
    model.predict(row)
    if hasattr(model, "predict_proba") and model.predict_proba(row).shape != (
        1,
        len(model.classes_),
    ):
        raise ValueError("the probabilities do not match the classes")


def _encode(value: Any) -> Any:
    """A model's own types have `to_json` and `from_json`."""
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value.to_json()


def _decode(kind: Any, value: Any) -> Any:
    return np.array(value, dtype=np.float64) if kind is np.ndarray else kind.from_json(value)


_NOT_PLAIN = object()


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic | pd.Index):
        value = value.tolist()
    if isinstance(value, Mapping) and all(isinstance(key, str) for key in value):
        items = _plain(list(value.values()))
        return items if items is _NOT_PLAIN else dict(zip(value, items, strict=True))
    if isinstance(value, list | tuple | set | range):
        items = [_plain(item) for item in value]
        return _NOT_PLAIN if any(item is _NOT_PLAIN for item in items) else items
    return value if isinstance(value, str | int | float | None) else _NOT_PLAIN
