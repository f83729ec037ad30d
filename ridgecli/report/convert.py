"""The reports of `convert`, and of `dropout` without data."""

from collections.abc import Sequence
from dataclasses import replace

from ridgecli.api.convert import Conversions
from ridgecli.documents import plain
from ridgecli.report.document import Column, Listing, Remark, Report, Section
from ridgecli.report.figures import brief, rate

_HEADERS = {"lam": "λ", "sklearn_alpha": "scikit-learn alpha", "glmnet_lambda": "glmnet lambda", "matlab_k": "MATLAB k"}


def conversion_report(conversions: Conversions, hints: Sequence[str] = ()) -> Report:
    values, columns = conversions.values, conversions.columns()

    def sections() -> list[Section]:
        rates = Column("dropout p", [brief(p) if p < 0.99 else rate(p) for p in columns["p"]])
        shown = [] if conversions.options.method == "standard" else [rates]
        shown += [Column(header, list(map(brief, columns[key]))) for key, header in _HEADERS.items() if key in columns]
        return [Listing(shown), *map(Remark, hints or [_advice(conversions)])]

    records = [{key: plain(number) for key, number in value.items()} for value in values]
    return Report(sections, lambda: records, lambda: columns, conversions.notes)


def _advice(conversions: Conversions) -> str:
    """How each tool must be called for its parameter to give this fit."""
    is_standard, is_weighted = conversions.options.method == "standard", conversions.options.weights
    if "sklearn_alpha" not in conversions.values[0]:
        rule = "Standard ridge has no single p." if is_standard else "λ = p/(1 − p)."
        return f"{rule} Name a FILE, or give --rows N, for other tools' parameters."
    if is_standard:
        weights = " Pass the same weights to each." if is_weighted else ""
        return f"alpha is for Ridge on the raw columns; glmnet needs standardize = FALSE.{weights}"
    if is_weighted:
        return "alpha is for Ridge after StandardScaler, both with sample_weight. glmnet needs the same weights."
    return "alpha is for Ridge after StandardScaler, and for MASS::lm.ridge. SAS, lmridge and glum take λ."


def dropout_rate_report(conversions: Conversions) -> Report:
    p = brief(conversions.values[0]["p"])
    hints = "Dropout at p is correlation ridge at λ = p/(1 − p).", f"To fit it: ridgecli dropout data.csv --p {p}"
    records = [{"method": "dropout", "penalty": value, **value} for value in conversions.values]
    return replace(conversion_report(conversions, hints), records=lambda: records)
