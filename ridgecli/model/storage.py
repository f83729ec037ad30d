"""A model as versioned JSON. docs/model-format.md describes it; a change to the fields needs a new version."""

import json
import math
import os
from dataclasses import fields
from typing import Any, TypeVar

import numpy as np

from ridgecli.arrays import Matrix
from ridgecli.design.terms import Feature, Terms
from ridgecli.errors import DataError
from ridgecli.files import replacing
from ridgecli.model.fit import Fit, PenaltyUsed, PerTerm, Quality, Simulation, Validation
from ridgecli.model.fitted import Fitted
from ridgecli.tables.streams import read_errors

FORMAT, VERSION = "ridgecli-model", 1
_FLAGS = ("had_gaps", "nonneg")
_ALWAYS_DEFINED = ("estimates", "penalties", "means", "scales")
Record = TypeVar("Record")


def plain(value: Any) -> Any:
    """A value as JSON holds it: arrays as lists, records as objects, and null for what is undefined."""
    if isinstance(value, np.ndarray):
        return value.tolist() if np.isfinite(value).all() else list(map(plain, value.tolist()))
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if hasattr(value, "__dataclass_fields__"):
        return {name: plain(item) for name, item in vars(value).items()}
    return value


def save(model: Fitted, path: str | os.PathLike[str]) -> None:
    document = {"format": FORMAT, "version": VERSION, **vars(model), "fits": list(map(_dump_fit, model.fits))}
    with replacing(path) as file:
        file.write(json.dumps(document, allow_nan=False).encode() + b"\n")


def _dump_fit(fit: Fit) -> dict[str, Any]:
    record = {name: plain(value) for name, value in vars(fit).items() if name not in ("terms", "correlation")}
    record["features"] = [feature._asdict() for feature in fit.terms.features]
    triangle = None if fit.correlation is None else fit.correlation[np.tril_indices(len(fit.correlation))].tolist()
    return record | {"correlation": triangle}


def load(path: str | os.PathLike[str]) -> Fitted:
    with read_errors(os.fspath(path)), open(path, "rb") as file:
        start = file.read(64)
        text = start + file.read() if start.lstrip(b"\xef\xbb\xbf \t\r\n")[:1] in (b"{", b"") else b"[]"
    try:
        document = json.loads(text)
        if not isinstance(document, dict) or document.get("format") != FORMAT:
            raise DataError(
                f"{path} is not a ridgecli model", "make one with `ridgecli fit --save`; it comes before FILE"
            )
        if (version := _typed(document["version"], int)) > VERSION:
            message = (
                f"{path} is a model of format version {version}, newer than the {VERSION} that this ridgecli reads"
            )
            raise DataError(message, "upgrade ridgecli")
        model = _record(Fitted, document, fits=tuple(map(_load_fit, document["fits"])))
        _check_fits(model, version)
    except (ValueError, KeyError, TypeError, IndexError, OverflowError, RecursionError) as error:
        detail = f"{error} is missing" if isinstance(error, KeyError) else error
        raise DataError(f"{path} is a damaged model: {detail}", "fit and --save it again") from error
    return model


def _load_fit(record: Any) -> Fit:
    features = tuple(
        Feature(_typed(item["name"], str), None if item["levels"] is None else _typed(item["levels"], tuple[str, ...]))
        for item in record["features"]
    )
    _require(bool(features) and all(feature.levels != () for feature in features), "the features are incomplete")
    terms, names = Terms(features), [field.name for field in fields(PerTerm)]
    arrays: dict[str, Any] = {name: np.array(record["per_term"][name], float) for name in names}
    for name, values in arrays.items():
        _require(values.shape == (len(terms.names),), f"'{name}' does not have one entry per term")
        _require(name not in _ALWAYS_DEFINED or bool(np.isfinite(values).all()), f"'{name}' has a gap")
    _require(min(arrays["scales"].min(), arrays["penalties"].min()) >= 0, "a scale or a penalty is negative")
    fit = _record(
        Fit,
        record,
        penalty=_record(PenaltyUsed, record["penalty"]),
        quality=_record(Quality, record["quality"]),
        validation=_record(Validation, record["validation"]),
        simulation=None if record["simulation"] is None else _record(Simulation, record["simulation"]),
        terms=terms,
        per_term=PerTerm(**arrays | {name: arrays[name] > 0 for name in _FLAGS}),
        correlation=_symmetric(record["correlation"], int(np.count_nonzero(arrays["scales"])) + 1),
    )
    _require(math.isfinite(fit.intercept + fit.at_means + fit.penalty.lam), "the intercept or the penalty is missing")
    return fit


def _check_fits(model: Fitted, version: int) -> None:
    _require(version > 0 and bool(model.fits), "it holds no fit")
    _require(model.decimal in (".", ","), "the decimal mark is unknown")
    layouts = {tuple((name, levels is None) for name, levels in fit.terms.features) for fit in model.fits}
    grouped = all((fit.group is None) == (model.by is None) for fit in model.fits)
    _require(len(layouts) == 1 and grouped, "its fits do not belong together")


def _symmetric(triangle: Any, size: int) -> Matrix | None:
    if triangle is None:
        return None
    values = np.array(triangle, float)
    _require(
        values.shape == (size * (size + 1) // 2,) and bool(np.isfinite(values).all()), "'correlation' is incomplete"
    )
    matrix = np.zeros((size, size))
    matrix[np.tril_indices(size)] = values
    return matrix + np.tril(matrix, -1).T


def _record(kind: type[Record], record: Any, **given: Any) -> Record:
    """A dataclass from its JSON object, each plain field checked against its type."""
    types = {name: hint for name, hint in kind.__annotations__.items() if name not in given}
    return kind(**{name: _typed(record[name], hint) for name, hint in types.items()}, **given)


def _typed(value: Any, kind: Any) -> Any:
    if kind is float:
        return math.nan if value is None else float(_typed(value, int | float))
    if kind == tuple[str, ...]:
        return tuple(_typed(item, str) for item in _typed(value, list))
    _require(isinstance(value, kind), f"{str(value)[:40]!r} is of the wrong type")
    return value


def _require(holds: bool, complaint: str) -> None:
    if not holds:
        raise ValueError(complaint)
