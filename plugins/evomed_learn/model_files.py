"""Models as versioned JSON. Loading runs no code from the file."""

import hashlib
import json
import math
import os
import warnings
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any, Generic, TypeVar

import msgspec
import numpy as np
import pandas as pd
from deap.tools import Logbook
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

import evomed_learn
from evomed import EvomedError, catalogue
from evomed_learn.estimators.base import RUNNING, EvolvedEstimator
from evomed_learn.notices import notify
from evomed_learn.tables.limits import MOST_CLASSES, check_size
from evomed_learn.tables.preparation import Preparation
from evomed_plugins.files import replacing
from evomed_plugins.representations.formulas.expression import Apply, nodes_of

FORMAT, VERSION = "evomed-model", 1
LARGEST_FILE = 256 * 2**20

M = TypeVar("M")


class _Header(msgspec.Struct):
    """What every version of the format begins with."""

    format: str
    version: int


class _Needs(msgspec.Struct):
    estimator: str
    packages: dict[str, str] = {}


class _Texture(msgspec.Struct, forbid_unknown_fields=True):
    features: list[str]
    wavelet: str
    level: int
    grey_levels: int
    distance: int
    size: int | None


class _Document(
    msgspec.Struct, Generic[M], kw_only=True, omit_defaults=True, forbid_unknown_fields=True
):
    format: str
    version: int
    estimator: str
    packages: dict[str, str] = {}
    settings: dict[str, Any]
    classes: list[str | int | float | bool] | None
    texture: _Texture | None = None
    preparation: Preparation
    model: M
    n_evaluations: int
    stop_reason: str
    logbook: list[dict[str, Any]]
    checksum: str | None = None


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted estimator, or a Pipeline of `TextureFeatures` and one.

    If that fails, a file already there stays as it was. Settings that are objects, such as
    `plugins`, are left out; prediction does not need them.
    """
    texture, estimator = split_model(model)
    check_is_fitted(estimator)
    document = _Document(
        format=FORMAT,
        version=VERSION,
        estimator=type(estimator).__name__,
        settings=_settings(estimator),
        classes=estimator.classes_.tolist() if is_classifier(estimator) else None,
        texture=texture and _texture_settings(texture),
        preparation=estimator.preparation_,
        model=estimator.model_,
        n_evaluations=estimator.n_evaluations_,
        stop_reason=estimator.stop_reason_,
        logbook=list(estimator.logbook_),
    )
    # Encoding the model finds the packages that it needs.
    encode = partial(msgspec.json.encode, enc_hook=partial(_encode, document.packages))
    document.model = msgspec.Raw(encode(document.model))
    document.checksum = _checksum(encode(document))
    content = msgspec.json.format(encode(document), indent=1) + b"\n"
    _read(content, "the model cannot be saved, as its file", verify=False)
    with replacing(path, binary=True) as file:
        file.write(content)
    if notice := getattr(estimator, "saving_notice", None):
        notify(notice)


def load(path: str | os.PathLike[str]) -> Any:
    """Read what `save` wrote: an estimator or, for images, a Pipeline."""
    with Path(path).open("rb") as file:
        _check_length(os.fstat(file.fileno()).st_size, str(path))
        content = file.read(LARGEST_FILE + 1).removeprefix(b"\xef\xbb\xbf")
    return _read(content, str(path), verify=True)


def split_model(model: Any) -> tuple[Any, Any]:
    """A model's `TextureFeatures`, or None, and its estimator."""
    *before, estimator = [step for _, step in getattr(model, "steps", [("", model)])]
    kind = type(estimator)
    if not isinstance(estimator, EvolvedEstimator) or kind is not _known_class(kind.__name__):
        hint = "; save its best_estimator_" * hasattr(estimator, "best_estimator_")
        raise EvomedError(f"only evomed's own estimators can be saved, not a {kind.__name__}{hint}")
    if before and [type(step) for step in before] != [evomed_learn.TextureFeatures]:
        raise EvomedError(
            "a model file holds no code, so only TextureFeatures may come before the estimator, "
            f"not {', '.join(type(step).__name__ for step in before)}; the estimators scale and "
            "fill their inputs themselves"
        )
    return before[0] if before else None, estimator


def _check_length(length: int, subject: str) -> None:
    if length > LARGEST_FILE:
        raise EvomedError(f"{subject} is larger than a model may be, {LARGEST_FILE >> 20} MiB")


def _read(content: bytes, subject: str, *, verify: bool) -> Any:
    _check_length(len(content), subject)
    try:
        header = msgspec.json.decode(content, type=_Header)
        if header.format != FORMAT or header.version < 1:
            raise ValueError(f"its format is {header.format[:60]!r} {header.version}")
        if header.version > VERSION:
            raise EvomedError(f"it has format version {header.version}; upgrade evomed to read it")
        kind = _check_needs(msgspec.json.decode(content, type=_Needs))
        schema: Any = _Document[kind.Model]  # type: ignore[name-defined]
        document = msgspec.json.decode(content, type=schema, dec_hook=_decode)
        model = _restore(kind, document)
        if verify and document.checksum is not None and document.checksum != _checksum(content):
            raise ValueError("its content does not match its checksum")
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
    return model


def _checksum(content: bytes) -> str:
    """Of the values alone, so that other indentation or line ends do no harm."""
    values = msgspec.json.decode(content)
    values.pop("checksum", None)
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()


def _known_class(name: str) -> type[EvolvedEstimator] | None:
    kind = getattr(evomed_learn, name) if name in dir(evomed_learn) else None
    return kind if isinstance(kind, type) and issubclass(kind, EvolvedEstimator) else None


def _check_needs(needs: _Needs) -> type[EvolvedEstimator]:
    for name, package in needs.packages.items():
        entry = catalogue().components.get(name)
        if entry is None or entry.package != package:
            raise EvomedError(f"it needs the function {name!r} of the package {package!r}")
    if (kind := _known_class(needs.estimator)) is None:
        raise EvomedError(f"this version of evomed has no estimator {needs.estimator!r}")
    return kind


def _restore(kind: type[EvolvedEstimator], document: _Document[Any]) -> Any:
    # A file has no say in where a later fit writes, or in how many processes it starts.
    model = kind(**{k: v for k, v in document.settings.items() if k not in RUNNING})
    preparation, classes = document.preparation, document.classes or []
    model.preparation_, model.model_ = preparation, document.model
    model.n_features_in_ = len(preparation.names)
    if preparation.named:
        model.feature_names_in_ = np.array(preparation.names, dtype=object)
    if is_classifier(model) != (2 <= len(set(classes)) == len(classes) <= MOST_CLASSES):
        raise ValueError("the classes do not suit the estimator")
    if is_classifier(model):
        is_text = any(isinstance(label, str) for label in classes)
        model.classes_ = np.array(classes, dtype=object if is_text else None)
    model.n_evaluations_, model.stop_reason_ = document.n_evaluations, document.stop_reason
    model.logbook_ = Logbook()
    # JSON has no infinity; it was written as null.
    model.logbook_.extend(
        {k: math.inf if v is None else v for k, v in row.items()} for row in document.logbook
    )
    _try_out(model)
    if document.texture is None:
        return model
    from evomed_learn.images.pipeline import ImagePipeline

    texture = evomed_learn.TextureFeatures(**msgspec.structs.asdict(document.texture))
    return ImagePipeline.of(texture.fit(), model)


def _try_out(model: Any) -> None:
    """Predict one typical row, so that parts which do not fit together fail now."""
    preparation, n_features = model.preparation_, len(model.preparation_.features)
    check_size(1, max(n_features, len(preparation.names)))
    if any(not 0 <= index < n_features for index in model.model_.inputs):
        raise ValueError("the model reads a feature that the table lacks")
    fills = {column.name: column.fill for column in preparation.columns}
    row = pd.DataFrame(
        [[fills.get(name) for name in preparation.names]],
        columns=preparation.names if preparation.named else None,
    )
    with warnings.catch_warnings(action="ignore"):
        model.predict(row)
        model.describe()
        if is_classifier(model) and model.predict_proba(row).shape != (1, len(model.classes_)):
            raise ValueError("the probabilities do not match the classes")


def _encode(packages: dict[str, str], value: Any) -> Any:
    """A model's own types have `to_json` and `from_json`. Adds installed functions' packages."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if not hasattr(value, "to_json"):
        raise EvomedError(f"a model file cannot hold a {type(value).__name__}, such as {value}")
    encoded = value.to_json()
    for node in nodes_of(value.expression) if hasattr(value, "expression") else ():
        if isinstance(node, Apply) and node.function.plain:
            packages[node.function.name] = catalogue().entry(node.function.name).package
    return encoded


def _decode(kind: Any, value: Any) -> Any:
    return np.array(value, dtype=np.float64) if kind is np.ndarray else kind.from_json(value)


def _texture_settings(texture: Any) -> _Texture:
    settings = {name: getattr(texture, name) for name in _Texture.__struct_fields__}
    return _Texture(**settings | {"features": texture.get_feature_names_out().tolist()})


def _settings(estimator: Any) -> dict[str, Any]:
    given = {k: v for k, v in estimator.get_params(deep=False).items() if k not in RUNNING}
    if isinstance(missing := estimator.missing_values, Mapping):
        # JSON's keys are text, so positions become names.
        names = dict(enumerate(estimator.preparation_.names))
        given["missing_values"] = {names.get(k, k): v for k, v in missing.items()}
    return {k: plain for k, v in given.items() if (plain := _plain(v)) is not _NOT_PLAIN}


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
