"""Saving a fitted estimator as a model file, and getting it back."""

import inspect
import math
import os
import pkgutil
from collections.abc import Callable, Mapping
from typing import Any

import msgspec
import numpy as np
import pandas as pd
from deap.tools import Logbook

import evomed_learn
from evomed import EvomedError, catalogue
from evomed.catalogue import OURS, Entry
from evomed_learn.methods import BUILT_IN
from evomed_learn.methods.fitted import Fitted
from evomed_learn.models import files
from evomed_learn.models.files import (
    FORMAT,
    RUNNING,
    VERSION,
    SavedModel,
    TextureSettings,
    refusing_damage,
)
from evomed_learn.notices import notify
from evomed_plugins.files import read_limited, replacing

# A file is scored by its model alone, so it could not keep a subclass's version of these.
_SCORING = (
    "predict",
    "predict_proba",
    "predict_risk",
    "predict_interval",
    "decision_function",
    "_features",
)


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted estimator, or a Pipeline of `TextureFeatures` and one.

    If that fails, a file already there stays as it was. Settings that are objects, such as
    `plugins`, are left out; prediction does not need them. A subclass that no package offers
    through `evomed_methods` is saved as the method that it derives from.
    """
    content = files.encode(_as_saved(model))
    # What would not load is not written.
    _restore(content, "the model cannot be saved, as its file", _estimator_class)
    with replacing(path, binary=True) as file:
        file.write(content)
    if notice := getattr(split_model(model)[1], "saving_notice", None):
        notify(notice)


def checksum_of(model: Any) -> str:
    """That of the file which the model was loaded from, or else of the one that `save` writes."""
    if known := split_model(model)[1]._checksum:
        return str(known)
    files.encode(saved := _as_saved(model))
    return str(saved.checksum)


def _as_saved(model: Any) -> SavedModel[Any]:
    texture, estimator = split_model(model)
    entry = saved_as(estimator)
    kind = entry.load()
    return SavedModel(
        format=FORMAT,
        version=VERSION,
        estimator=kind.__name__,
        packages={} if entry.package == OURS else {kind.__name__: entry.package},
        model=estimator.model_,
        cutoff=estimator.cutoff_,
        cohort=estimator.cohort_,
        origin=estimator.origin_,
        settings=_settings(estimator, kind),
        classes=estimator._labels or None,
        texture=texture and _texture_settings(texture),
        schema=estimator._needed_schema,
        n_evaluations=estimator.n_evaluations_,
        stop_reason=estimator.stop_reason_,
        logbook=list(estimator.logbook_),
    )


def load(path: str | os.PathLike[str]) -> Any:
    """Read what `save` wrote: an estimator or, for images, a Pipeline."""
    content = read_limited(path, files.MAX_FILE_BYTES, "a model")
    return _restore(content, str(path), _estimator_class)


def load_quickly(path: str | os.PathLike[str]) -> Any:
    """As `load`, but of our own estimators only their `Fitted` part, which imports far less."""
    return _restore(read_limited(path, files.MAX_FILE_BYTES, "a model"), str(path), _fitted_class)


def split_model(model: Any) -> tuple[Any, Any]:
    """A model's `TextureFeatures`, or None, and its estimator."""
    *before, estimator = [step for _, step in getattr(model, "steps", [("", model)])]
    if before and [type(step) for step in before] != [evomed_learn.TextureFeatures]:
        raise EvomedError(
            "a model file holds no code, so only TextureFeatures may come before the estimator, "
            f"not {', '.join(type(step).__name__ for step in before)}; the estimators scale and "
            "impute their inputs themselves"
        )
    return before[0] if before else None, estimator


def saved_as(estimator: Any) -> Entry:
    """The installed method that an estimator is saved as. Refuses one that cannot be."""
    kind = type(estimator)
    found = (e for base in kind.__mro__ for e in _named(base.__name__) if e.load() is base)
    if not isinstance(estimator, Fitted) or (entry := next(found, None)) is None:
        hint = "; save its best_estimator_" * hasattr(estimator, "best_estimator_")
        raise EvomedError(
            f"a {kind.__name__} cannot be saved: that takes an EvolvedClassifier or "
            f"EvolvedRegressor which a package offers through evomed_methods{hint}"
        )
    for name in _SCORING:
        if not getattr(kind, name, save).__module__.startswith("evomed_learn."):
            raise EvomedError(
                f"{kind.__name__} has a {name} of its own, and a model file holds no code; put "
                "that logic into its model_type"
            )
    return entry


def _named(name: str) -> list[Entry]:
    """The installed methods whose class has that name. None is imported to find that out."""
    return [
        entry
        for entry in catalogue().offered["methods"].values()
        if getattr(entry.target, "__name__", str(entry.target).rpartition(":")[2]) == name
    ]


def _estimator_class(name: str, package: str) -> Any:
    for entry in _named(name):
        if entry.package == package:
            return entry.load()
    if package == OURS:
        raise EvomedError(f"this version of evomed has no estimator {name!r}")
    raise EvomedError(f"it needs the method {name!r} of the package {package!r}")


def _fitted_class(name: str, package: str) -> Any:
    if package == OURS and (fitted := dict(BUILT_IN.values()).get(name)):
        return type(name, (pkgutil.resolve_name(f"{__package__}.{fitted}"),), {})
    return _estimator_class(name, package)


def _restore(content: bytes, subject: str, class_of: Callable[[str, str], Any]) -> Any:
    with refusing_damage(subject):
        kind, saved = files.decode(content, class_of)
        if saved.texture:
            kind = _estimator_class(saved.estimator, saved.packages.get(saved.estimator, OURS))
        estimator = _filled(kind, saved)
        # The text reads the settings and parts of the model that scoring does not.
        estimator.describe()
        if saved.texture is None:
            return estimator
        from evomed_learn.io.images.pipeline import ImagePipeline

        settings = msgspec.structs.asdict(saved.texture)
        limits, texture = settings.pop("limits"), evomed_learn.TextureFeatures(**settings)
        texture.limits_ = limits
        return ImagePipeline.of(texture.fit(), estimator)


def _filled(kind: Any, saved: SavedModel[Any]) -> Any:
    if hasattr(kind, "get_params"):
        estimator = kind(**{k: v for k, v in saved.settings.items() if k not in RUNNING})
        if hasattr(kind, "predict_proba") != bool(saved.classes):
            raise ValueError("the classes do not suit the estimator")
    else:
        estimator = kind()
        for name in "pos_label", "ordered_classes":
            setattr(estimator, name, saved.settings.get(name))
    estimator.schema_, estimator.model_ = saved.schema, saved.model
    estimator._is_loaded, estimator._checksum = True, saved.checksum
    estimator.origin_ = saved.origin
    estimator.cutoff_, estimator.cohort_ = saved.cutoff, saved.cohort
    estimator.n_features_in_ = len(saved.schema.names)
    if saved.schema.named:
        estimator.feature_names_in_ = np.array(saved.schema.names, dtype=object)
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


def _texture_settings(texture: Any) -> TextureSettings:
    settings = texture.get_params() | {"features": texture.get_feature_names_out().tolist()}
    del settings["n_jobs"]
    return TextureSettings(**settings, limits=getattr(texture, "limits_", {}))


def _settings(estimator: Any, kind: type) -> dict[str, Any]:
    names = sorted(inspect.signature(kind).parameters.keys() - {*RUNNING})
    given = {name: getattr(estimator, name) for name in names}
    # JSON's keys are text, so positions and labels become names.
    columns = dict(enumerate(estimator.schema_.names))
    keys = dict.fromkeys(["missing_values", "monotonic_cst", "reference"], columns)
    keys["class_weight"] = {label: str(label) for label in estimator._labels}
    for name, texts in keys.items():
        if isinstance(given.get(name), Mapping):
            given[name] = {texts.get(key, key): value for key, value in given[name].items()}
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
