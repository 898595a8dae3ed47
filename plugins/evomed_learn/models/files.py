"""What a model file holds, and reading it with checks. No code from the file is run.

Nothing here imports scikit-learn or numba, which take longer to load than most scoring does.
"""

import hashlib
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, Generic, TypeVar

import msgspec
import numpy as np

from evomed import EvomedError, catalogue
from evomed.catalogue import OURS
from evomed_learn.limits import MAX_CLASSES, check_size
from evomed_learn.models.calibration import Cutoff, checked_probabilities
from evomed_learn.models.migrations import MIGRATIONS
from evomed_learn.models.origin import Origin
from evomed_learn.notices import without_notices
from evomed_learn.preprocessing.features import UNUSED
from evomed_learn.preprocessing.schema import Schema
from evomed_learn.preprocessing.summaries import CohortSummary
from evomed_plugins.expressions import functions_of

FORMAT, VERSION = "evomed-model", len(MIGRATIONS) + 1
MAX_FILE_BYTES = 256 * 2**20
# Settings that say how a fit is run, not what it gives. A file has no say in them.
RUNNING = ("n_jobs", "verbose", "checkpoint")

M = TypeVar("M")


class _Header(msgspec.Struct):
    """What every version of the format has."""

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
    metric: str
    size: int | None
    limits: dict[str, tuple[float, float]]


class SavedModel(
    msgspec.Struct, Generic[M], kw_only=True, omit_defaults=True, forbid_unknown_fields=True
):
    """A file's content. `schema`, `model`, `cutoff` and `classes` are all that scoring takes."""

    format: str
    version: int
    estimator: str
    packages: dict[str, str] = {}
    settings: dict[str, Any]
    classes: list[str | int | float | bool] | None
    texture: TextureSettings | None = None
    schema: Schema
    model: M
    cutoff: Cutoff | None = None
    cohort: CohortSummary | None = None
    origin: Origin = Origin()
    n_evaluations: int
    stop_reason: str
    logbook: list[dict[str, Any]]
    checksum: str | None = None


def encode(saved: SavedModel[Any]) -> bytes:
    write = partial(msgspec.json.encode, enc_hook=partial(_to_json, saved.packages))
    # Encoding the model finds the packages that it needs.
    saved.model = msgspec.Raw(write(saved.model))
    saved.checksum = _checksum(msgspec.json.decode(write(saved)))
    return msgspec.json.format(write(saved), indent=1) + b"\n"


def decode(content: bytes, class_of: Callable[[str, str], Any]) -> tuple[Any, SavedModel[Any]]:
    """`class_of` finds an estimator by its name and package. Its `model_type` is what is read."""
    if len(content) > MAX_FILE_BYTES:
        raise EvomedError(f"it is larger than a model may be, {MAX_FILE_BYTES >> 20} MiB")
    document = msgspec.json.decode(content)
    header = msgspec.convert(document, _Header)
    if header.format != FORMAT or header.version < 1:
        raise ValueError(f"its format is {header.format[:60]!r} {header.version}")
    if header.version > VERSION:
        raise EvomedError(f"it has format version {header.version}; upgrade evomed to read it")
    stated, checksum = document.pop("checksum", None), _checksum(document)
    needs = msgspec.convert(document, _Needs)
    kind = class_of(needs.estimator, needs.packages.pop(needs.estimator, OURS))
    for name, package in needs.packages.items():
        if getattr(catalogue().components.get(name), "package", None) != package:
            raise EvomedError(f"it needs the function {name!r} of the package {package!r}")
    for migrate in MIGRATIONS[header.version - 1 :]:
        migrate(document)
    layout: Any = SavedModel[kind.model_type]  # type: ignore[name-defined]
    saved: SavedModel[Any] = msgspec.convert(document, layout, dec_hook=_from_json)
    _try_out(saved)
    if stated not in (None, checksum):
        raise ValueError("its content does not match its checksum")
    saved.checksum = checksum
    return kind, saved


def _checksum(document: dict[str, Any]) -> str:
    """Of the values alone, so that other indentation or line ends do no harm."""
    return hashlib.sha256(json.dumps(document, sort_keys=True).encode()).hexdigest()


@contextmanager
def refusing_damage(subject: str) -> Iterator[None]:
    """Turn whatever a wrong file causes into one error that names the file."""
    try:
        with np.errstate(all="ignore"), without_notices():
            yield
    except (
        ValueError,
        TypeError,
        LookupError,
        AttributeError,
        ArithmeticError,
        RecursionError,
        msgspec.MsgspecError,
    ) as error:
        cause = error.__cause__ if isinstance(error.__cause__, EvomedError) else error
        is_named = isinstance(cause, EvomedError)
        verdict = "cannot be loaded" if is_named else "is damaged, or no evomed model"
        raise EvomedError(f"{subject} {verdict}: {cause}") from error


def _to_json(packages: dict[str, str], value: Any) -> Any:
    """A model's own types have `to_json` and `from_json`. Adds installed functions' packages."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if not hasattr(value, "to_json"):
        raise EvomedError(f"a model file cannot hold a {type(value).__name__}, such as {value}")
    encoded = value.to_json()
    for function in functions_of(value.expression) if hasattr(value, "expression") else ():
        if function.plain:
            packages[function.name] = catalogue().entry(function.name).package
    return encoded


def _from_json(kind: Any, value: Any) -> Any:
    return np.array(value, dtype=np.float64) if kind is np.ndarray else kind.from_json(value)


def _try_out(saved: SavedModel[Any]) -> None:
    """Score one typical row, so that parts which do not fit together fail now."""
    model, classes, features = saved.model, saved.classes or [], saved.schema.features
    check_size(1, max(len(features), len(saved.schema.names)))
    if any(not 0 <= n < len(features) or features[n] is UNUSED for n in model.inputs):
        raise ValueError("the model reads a feature that the table lacks")
    row = np.array([[feature.typical for feature in features]])
    if saved.classes is None:
        model.estimate(row)
        return
    if not 2 <= len(set(classes)) == len(classes) <= MAX_CLASSES:
        raise ValueError("the classes do not suit the estimator")
    model.decide(row)
    n_cut = 2 if saved.cutoff else len(getattr(model, "order", ()) or classes)
    if not len(classes) == n_cut == checked_probabilities(model, row).shape[1]:
        raise ValueError("the probabilities or thresholds do not match the classes")
