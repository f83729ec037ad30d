"""A model as versioned JSON, key by key, so that no change to a class changes the files. See docs/model-format.md."""

import json
import math
import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ridgecli.arrays import Matrix
from ridgecli.design.saved import dump_design, load_design
from ridgecli.documents import expect, number, packed, plain, texts, typed, vector
from ridgecli.errors import DataError
from ridgecli.files import replacing
from ridgecli.model.deferred import known
from ridgecli.model.fit import (
    Effect,
    Fit,
    PenaltyUsed,
    PerTerm,
    Quality,
    Simulation,
    Spread,
    Training,
    Uncertainty,
    Validation,
)
from ridgecli.model.intervals import STEPS
from ridgecli.model.migrations import MIGRATIONS
from ridgecli.model.privacy import without_single_rows
from ridgecli.tables.streams import read_errors

FORMAT, VERSION = "ridgecli-model", 2


def save(fits: Sequence[Fit], spreads: Sequence[Spread], training: Training, path: str | os.PathLike[str]) -> None:
    document = {
        "format": FORMAT,
        "version": VERSION,
        "by": training.by,
        "weights": training.weights,
        "separator": training.separator,
        "decimal": training.decimal,
        "units": training.units,
        "exact_levels": training.has_exact_levels,
        "na": training.na,
        "reading_notes": training.notes,
        "fits": list(map(_dump_fit, without_single_rows(fits))),
        "spreads": list(map(_dump_spread, spreads)),
    }
    with replacing(path) as file:
        file.write(json.dumps(document, allow_nan=False).encode() + b"\n")


def load(path: str | os.PathLike[str]) -> tuple[tuple[Fit, ...], list[Spread], Training]:
    with read_errors(os.fspath(path)), open(path, "rb") as file:
        start = file.read(64)
        text = start + file.read() if start.lstrip(b"\xef\xbb\xbf \t\r\n")[:1] in (b"{", b"") else b"[]"
    try:
        document = json.loads(text)
        if not isinstance(document, dict) or document.get("format") != FORMAT:
            hint = "make one with `ridgecli fit --save`; it comes before FILE"
            raise DataError(f"{path} is not a ridgecli model", hint)
        if (version := typed(document["version"], int)) > VERSION:
            message = (
                f"{path} is a model of format version {version}, newer than the {VERSION} that this ridgecli reads"
            )
            raise DataError(message, "upgrade ridgecli")
        for older in range(version, VERSION):
            document = MIGRATIONS[older](document)
        return _load_model(document)
    except (ValueError, KeyError, TypeError, IndexError, AttributeError, OverflowError, RecursionError) as error:
        detail = f"{error} is missing" if isinstance(error, KeyError) else error
        raise DataError(f"{path} is a damaged model: {detail}", "fit and --save it again") from error


def _load_model(document: Any) -> tuple[tuple[Fit, ...], list[Spread], Training]:
    fits = tuple(map(_load_fit, document["fits"]))
    training = Training(
        by=typed(document["by"], str | None),
        weights=typed(document["weights"], str | None),
        separator=typed(document["separator"], str | None),
        decimal=document["decimal"],
        units={name: typed(unit, str) for name, unit in document["units"].items()},
        has_exact_levels=typed(document["exact_levels"], bool),
        na=texts(document["na"]),
        notes=texts(document["reading_notes"]),
    )
    expect(bool(fits), "it holds no fit")
    expect(training.decimal in (".", ","), "the decimal mark is unknown")
    columns = {(fit.design.numbers, fit.design.texts) for fit in fits}
    layouts = {(fit.target, fit.design.basis_terms, *fit.design.effects, len(fit.design.coded)) for fit in fits}
    grouped = all((fit.group is None) == (training.by is None) for fit in fits)
    expect(
        len(columns) == 1 and len(layouts) == len({fit.target for fit in fits}) and grouped,
        "its fits do not belong together",
    )
    expect(len(document["spreads"]) in (0, len(fits)), "its intervals are incomplete")
    return fits, list(map(_load_spread, document["spreads"], fits)), training


def _dump_spread(spread: Spread) -> dict[str, Any]:
    terms = np.flatnonzero(spread.estimates)
    return _object(
        at_means=spread.at_means,
        terms=terms,
        estimates=spread.estimates[terms],
        knots=spread.knots,
        slopes=spread.slopes,
        floor=spread.floor,
        shares=spread.shares,
        ratios=spread.ratios,
    )


def _load_spread(record: Any, fit: Fit) -> Spread:
    terms, shares = vector(record, "terms").astype(int), vector(record, "shares")
    estimates = np.zeros(fit.design.terms)
    estimates[terms] = vector(record, "estimates", len(terms))
    return Spread(
        at_means=number(record["at_means"]),
        estimates=estimates,
        knots=vector(record, "knots", STEPS + 1),
        slopes=vector(record, "slopes", STEPS),
        floor=number(record["floor"]),
        shares=shares,
        ratios=vector(record, "ratios", len(shares)),
    )


def _dump_fit(fit: Fit) -> dict[str, Any]:
    penalty, quality, check, simulation = fit.penalty, fit.quality, fit.validation, fit.simulation
    return {
        "method": fit.method,
        "target": fit.target,
        "group": fit.group,
        "rows": fit.rows,
        "has_intercept": fit.has_intercept,
        "log_target": fit.log_target,
        "intercept": fit.intercept,
        "intercept_std_error": plain(fit.intercept_std_error),
        "at_means": fit.at_means,
        "target_range": plain(np.array(fit.target_range)),
        "penalty": _object(lam=penalty.lam, p=penalty.p, alpha=penalty.alpha, chosen_by=penalty.chosen_by),
        "quality": _object(rmse=quality.rmse, r2=quality.r2, df=quality.df),
        "validation": _object(
            scheme=check.scheme,
            folds=check.folds,
            rmse=check.rmse,
            r2=check.r2,
            baseline_rmse=check.baseline_rmse,
            weight=check.weight,
            lines_rmse=check.lines_rmse,
        ),
        "simulation": None if simulation is None else _dump_simulation(simulation),
        "notes": fit.notes,
        "is_pooled": fit.is_pooled,
        "design": dump_design(fit.design),
        "per_term": _dump_per_term(fit.per_term, fit.uncertainty.get()),
        "effects": [_object(df=effect.df, p=effect.p, importance=effect.importance) for effect in fit.effects],
        "block_scales": fit.block_scales.tolist(),
        "correlation": None if fit.correlation is None else fit.correlation[np.tri(len(fit.correlation)) > 0].tolist(),
    }


def _load_fit(record: Any) -> Fit:
    design, penalty, quality, check = (record[key] for key in ("design", "penalty", "quality", "validation"))
    design = load_design(design)
    per_term = _load_per_term(record["per_term"], design.terms)
    fit = Fit(
        method=typed(record["method"], str),
        target=typed(record["target"], str),
        group=typed(record["group"], str | None),
        rows=typed(record["rows"], int),
        has_intercept=typed(record["has_intercept"], bool),
        log_target=typed(record["log_target"], bool),
        intercept=number(record["intercept"]),
        at_means=number(record["at_means"]),
        target_range=(number(record["target_range"][0]), number(record["target_range"][1])),
        penalty=PenaltyUsed(
            number(penalty["lam"]), number(penalty["p"]), number(penalty["alpha"]), typed(penalty["chosen_by"], str)
        ),
        quality=Quality(number(quality["rmse"]), number(quality["r2"]), number(quality["df"])),
        validation=Validation(
            scheme=typed(check["scheme"], str),
            folds=typed(check["folds"], int),
            rmse=number(check["rmse"]),
            r2=number(check["r2"]),
            baseline_rmse=number(check["baseline_rmse"]),
            weight=number(check["weight"]),
            lines_rmse=number(check["lines_rmse"]),
        ),
        simulation=None if record["simulation"] is None else _load_simulation(record["simulation"]),
        notes=texts(record["notes"]),
        is_pooled=typed(record["is_pooled"], bool),
        design=design,
        per_term=per_term,
        uncertainty=known(_load_uncertainty(record, design.terms)),
        effects=tuple(
            Effect(number(own["df"]), number(own["p"]), number(own["importance"])) for own in record["effects"]
        ),
        block_scales=vector(record, "block_scales", len(design.derived)),
        correlation=None,
    )
    expect(len(fit.effects) == len(design.effects) or not (fit.effects or design.derived), "the effects are incomplete")
    expect(math.isfinite(fit.intercept + fit.at_means), "the intercept is missing")
    return replace(fit, correlation=_load_correlation(record, int(np.count_nonzero(fit.refit_terms.scales)) + 1))


def _dump_simulation(simulation: Simulation) -> dict[str, Any]:
    return _object(
        draws=simulation.draws,
        seed=simulation.seed,
        gap=simulation.gap,
        expected_mse=simulation.expected_mse,
        least_squares_expected_mse=simulation.least_squares_expected_mse,
    )


def _load_simulation(record: Any) -> Simulation:
    return Simulation(
        draws=typed(record["draws"], int),
        seed=typed(record["seed"], int),
        gap=number(record["gap"]),
        expected_mse=number(record["expected_mse"]),
        least_squares_expected_mse=number(record["least_squares_expected_mse"]),
    )


def _dump_per_term(terms: PerTerm, uncertainty: Uncertainty) -> dict[str, Any]:
    return _arrays(
        estimates=terms.estimates,
        std_errors=uncertainty.std_errors,
        vifs=uncertainty.vifs,
        simulated=terms.simulated,
        penalties=terms.penalties,
        per_lam=terms.per_lam,
        rows=terms.rows,
        means=terms.means,
        scales=terms.scales,
        low=terms.low,
        high=terms.high,
        had_gaps=terms.had_gaps,
        nonneg=terms.nonneg,
    )


def _load_per_term(record: Any, size: int) -> PerTerm:
    terms = PerTerm(
        estimates=vector(record, "estimates", size),
        simulated=vector(record, "simulated", size, complete=False),
        penalties=vector(record, "penalties", size),
        per_lam=vector(record, "per_lam", size),
        rows=vector(record, "rows", size).astype(int),
        means=vector(record, "means", size),
        scales=vector(record, "scales", size),
        low=vector(record, "low", size, complete=False),
        high=vector(record, "high", size, complete=False),
        had_gaps=vector(record, "had_gaps", size) > 0,
        nonneg=vector(record, "nonneg", size) > 0,
    )
    expect(min(terms.scales.min(), terms.penalties.min(), terms.per_lam.min()) >= 0, "a scale or a penalty is negative")
    return terms


def _load_uncertainty(record: Any, size: int) -> Uncertainty:
    return Uncertainty(
        intercept_std_error=number(record["intercept_std_error"]),
        std_errors=vector(record["per_term"], "std_errors", size, complete=False),
        vifs=vector(record["per_term"], "vifs", size, complete=False),
    )


def _load_correlation(record: Any, size: int) -> Matrix | None:
    if record["correlation"] is None:
        return None
    triangle = vector(record, "correlation", size * (size + 1) // 2)
    matrix = np.zeros((size, size))
    matrix[np.tril_indices(size)] = triangle
    return matrix + np.tril(matrix, -1).T


def _object(**values: Any) -> dict[str, Any]:
    return {key: plain(value) for key, value in values.items()}


def _arrays(**values: Any) -> dict[str, Any]:
    return {key: packed(value) for key, value in values.items()}
