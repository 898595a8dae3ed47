"""Saving a fitted estimator as a model file, and getting it back."""

import math
import os
from collections.abc import Mapping
from functools import partial
from typing import Any

import msgspec
import numpy as np
import pandas as pd
from deap.tools import Logbook
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

import evomed_learn
from evomed import EvomedError, catalogue
from evomed_learn.estimators.base import RUNNING
from evomed_learn.model_format import (
    FORMAT,
    MODEL_TYPES,
    VERSION,
    SavedModel,
    TextureSettings,
    checksum,
    decode,
    read_model,
    refusing_damage,
)
from evomed_learn.notices import notify
from evomed_plugins.expressions.expression import Apply, nodes_of
from evomed_plugins.files import replacing


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted estimator, or a Pipeline of `TextureFeatures` and one.

    If that fails, a file already there stays as it was. Settings that are objects, such as
    `plugins`, are left out; prediction does not need them.
    """
    texture, estimator = split_model(model)
    check_is_fitted(estimator)
    saved = SavedModel(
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
    encode = partial(msgspec.json.encode, enc_hook=partial(_to_json, saved.packages))
    saved.model = msgspec.Raw(encode(saved.model))
    saved.checksum = checksum(encode(saved))
    content = msgspec.json.format(encode(saved), indent=1) + b"\n"
    # What would not load is not written.
    subject = "the model cannot be saved, as its file"
    _restore(decode(content, subject), subject)
    with replacing(path, binary=True) as file:
        file.write(content)
    if notice := getattr(estimator, "saving_notice", None):
        notify(notice)


def load(path: str | os.PathLike[str]) -> Any:
    """Read what `save` wrote: an estimator or, for images, a Pipeline."""
    return _restore(read_model(path), str(path))


def split_model(model: Any) -> tuple[Any, Any]:
    """A model's `TextureFeatures`, or None, and its estimator."""
    *before, estimator = [step for _, step in getattr(model, "steps", [("", model)])]
    kind = type(estimator)
    if kind.__name__ not in MODEL_TYPES or kind is not getattr(evomed_learn, kind.__name__):
        hint = "; save its best_estimator_" * hasattr(estimator, "best_estimator_")
        raise EvomedError(f"only evomed's own estimators can be saved, not a {kind.__name__}{hint}")
    if before and [type(step) for step in before] != [evomed_learn.TextureFeatures]:
        raise EvomedError(
            "a model file holds no code, so only TextureFeatures may come before the estimator, "
            f"not {', '.join(type(step).__name__ for step in before)}; the estimators scale and "
            "fill their inputs themselves"
        )
    return before[0] if before else None, estimator


def _restore(saved: SavedModel[Any], subject: str) -> Any:
    with refusing_damage(subject):
        estimator = _estimator_of(saved)
        # The text reads the settings and parts of the model that scoring does not.
        estimator.describe()
        if saved.texture is None:
            return estimator
        from evomed_learn.images.pipeline import ImagePipeline

        texture = evomed_learn.TextureFeatures(**msgspec.structs.asdict(saved.texture))
        return ImagePipeline.of(texture.fit(), estimator)


def _estimator_of(saved: SavedModel[Any]) -> Any:
    # A file has no say in where a later fit writes, or in how many processes it starts.
    settings = {name: value for name, value in saved.settings.items() if name not in RUNNING}
    estimator = getattr(evomed_learn, saved.estimator)(**settings)
    estimator.preparation_, estimator.model_ = saved.preparation, saved.model
    estimator.n_features_in_ = len(saved.preparation.names)
    if saved.preparation.named:
        estimator.feature_names_in_ = np.array(saved.preparation.names, dtype=object)
    if saved.classes:
        is_text = any(isinstance(label, str) for label in saved.classes)
        estimator.classes_ = np.array(saved.classes, dtype=object if is_text else None)
    estimator.n_evaluations_, estimator.stop_reason_ = saved.n_evaluations, saved.stop_reason
    estimator.logbook_ = Logbook()
    # JSON has no infinity; it was written as null.
    estimator.logbook_.extend(
        {k: math.inf if v is None else v for k, v in row.items()} for row in saved.logbook
    )
    return estimator


def _to_json(packages: dict[str, str], value: Any) -> Any:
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


def _texture_settings(texture: Any) -> TextureSettings:
    settings = {name: getattr(texture, name) for name in TextureSettings.__struct_fields__}
    return TextureSettings(**settings | {"features": texture.get_feature_names_out().tolist()})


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
