"""What a model file holds, and reading it with checks. No code from the file is run.

Nothing here imports scikit-learn or numba, which take longer to load than most scoring does.
"""

import hashlib
import json
import os
import pkgutil
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Generic, TypeVar

import msgspec
import numpy as np

from evomed import EvomedError, catalogue
from evomed_learn.calibration import checked_probabilities
from evomed_learn.tables.limits import MAX_CLASSES, check_size
from evomed_learn.tables.preparation import Preparation
from evomed_plugins.files import read_limited

FORMAT, VERSION = "evomed-model", 1
LARGEST_FILE = 256 * 2**20

_FORMULAS = "evomed_learn.formula_model:FormulaModel"
_NETWORK = "evomed_plugins.representations.networks.network:Network"
_SVM = "evomed_learn.svm_model:SVMModel"
# The estimators that a file may name, and the type of each one's `model_`.
MODEL_TYPES = {
    "EnsembleClassifier": "evomed_learn.ensemble_model:EnsembleModel",
    "FormulaClassifier": "evomed_learn.risk.model:RiskModel",
    "GeneticSVC": _SVM,
    "KernelClassifier": _SVM,
    "NetworkClassifier": _NETWORK,
    "NetworkRegressor": _NETWORK,
    "OffspringSelectionClassifier": _FORMULAS,
    "SelfConfiguringClassifier": _FORMULAS,
    "SelfConfiguringRegressor": _FORMULAS,
}

M = TypeVar("M")


class _Header(msgspec.Struct):
    """What every version of the format begins with."""

    format: str
    version: int


class _Needs(msgspec.Struct):
    estimator: str
    packages: dict[str, str] = {}


class TextureSettings(msgspec.Struct, forbid_unknown_fields=True):
    features: list[str]
    wavelet: str
    level: int
    grey_levels: int
    distance: int
    size: int | None


class SavedModel(
    msgspec.Struct, Generic[M], kw_only=True, omit_defaults=True, forbid_unknown_fields=True
):
    """A file's content. `preparation`, `model` and `classes` are all that scoring takes."""

    format: str
    version: int
    estimator: str
    packages: dict[str, str] = {}
    settings: dict[str, Any]
    classes: list[str | int | float | bool] | None
    texture: TextureSettings | None = None
    preparation: Preparation
    model: M
    n_evaluations: int
    stop_reason: str
    logbook: list[dict[str, Any]]
    checksum: str | None = None


def read_model(path: str | os.PathLike[str]) -> SavedModel[Any]:
    content = read_limited(path, LARGEST_FILE, "a model")
    saved = decode(content, str(path))
    with refusing_damage(str(path)):
        if saved.checksum not in (None, checksum(content)):
            raise ValueError("its content does not match its checksum")
    return saved


def decode(content: bytes, subject: str) -> SavedModel[Any]:
    """`subject` names the file in a message."""
    if len(content) > LARGEST_FILE:
        raise EvomedError(f"{subject} is larger than a model may be, {LARGEST_FILE >> 20} MiB")
    with refusing_damage(subject):
        header = msgspec.json.decode(content, type=_Header)
        if header.format != FORMAT or header.version < 1:
            raise ValueError(f"its format is {header.format[:60]!r} {header.version}")
        if header.version > VERSION:
            raise EvomedError(f"it has format version {header.version}; upgrade evomed to read it")
        model_type = _model_type(msgspec.json.decode(content, type=_Needs))
        schema: Any = SavedModel[model_type]  # type: ignore[valid-type]
        saved: SavedModel[Any] = msgspec.json.decode(content, type=schema, dec_hook=_from_json)
        _try_out(saved)
    return saved


def checksum(content: bytes) -> str:
    """Of the values alone, so that other indentation or line ends do no harm."""
    values = msgspec.json.decode(content)
    values.pop("checksum", None)
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()


@contextmanager
def refusing_damage(subject: str) -> Iterator[None]:
    """Turn whatever a wrong file causes into one error that names the file."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (
        ValueError,
        TypeError,
        LookupError,
        ArithmeticError,
        RecursionError,
        msgspec.MsgspecError,
    ) as error:
        cause = error.__cause__ if isinstance(error.__cause__, EvomedError) else error
        is_named = isinstance(cause, EvomedError)
        verdict = "cannot be loaded" if is_named else "is damaged, or no evomed model"
        raise EvomedError(f"{subject} {verdict}: {cause}") from error


def _model_type(needs: _Needs) -> Any:
    for name, package in needs.packages.items():
        entry = catalogue().components.get(name)
        if entry is None or entry.package != package:
            raise EvomedError(f"it needs the function {name!r} of the package {package!r}")
    if needs.estimator not in MODEL_TYPES:
        raise EvomedError(f"this version of evomed has no estimator {needs.estimator!r}")
    return pkgutil.resolve_name(MODEL_TYPES[needs.estimator])


def _from_json(kind: Any, value: Any) -> Any:
    return np.array(value, dtype=np.float64) if kind is np.ndarray else kind.from_json(value)


def _try_out(saved: SavedModel[Any]) -> None:
    """Score one typical row, so that parts which do not fit together fail now."""
    model, classes, features = saved.model, saved.classes or [], saved.preparation.features
    check_size(1, max(len(features), len(saved.preparation.names)))
    if any(not 0 <= index < len(features) for index in model.inputs):
        raise ValueError("the model reads a feature that the table lacks")
    row = np.array([[feature.typical for feature in features]])
    if saved.estimator.endswith("Regressor"):
        if saved.classes is not None:
            raise ValueError("a regressor has no classes")
        model.estimate(row)
        return
    if not 2 <= len(set(classes)) == len(classes) <= MAX_CLASSES:
        raise ValueError("the classes do not suit the estimator")
    model.decide(row)
    n_cut = len(getattr(model, "order", ()) or classes)
    if not len(classes) == n_cut == checked_probabilities(model, row).shape[1]:
        raise ValueError("the probabilities or thresholds do not match the classes")
