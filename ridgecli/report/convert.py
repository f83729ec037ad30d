"""The reports of `convert`, and of `dropout` without data."""

from collections.abc import Sequence
from dataclasses import replace

from ridgecli.api.convert import Conversions
from ridgecli.report.document import Column, Listing, Remark, Report, Section
from ridgecli.report.figures import brief, rate

_HEADERS = {"lam": "λ", "sklearn_alpha": "scikit-learn alpha", "glmnet_lambda": "glmnet lambda", "matlab_k": "MATLAB k"}


def conversion_report(conversions: Conversions, hints: Sequence[str] = ()) -> Report:
    values, columns = conversions.values, conversions.columns()

    def sections() -> list[Section]:
        shown = [Column("dropout p", [brief(p) if p < 0.99 else rate(p) for p in columns["p"]])]
        shown += [Column(header, list(map(brief, columns[key]))) for key, header in _HEADERS.items() if key in columns]
        if "sklearn_alpha" in columns:
            usual = "alpha is for Ridge after StandardScaler, and for MASS::lm.ridge. SAS, lmridge and glum take λ."
        else:
            usual = "λ = p/(1 − p). Name a FILE, or give --rows N, for other tools' parameters."
        return [Listing(shown), *map(Remark, hints or [usual])]

    return Report(sections, lambda: values, lambda: columns, conversions.notes)


def dropout_rate_report(conversions: Conversions) -> Report:
    p = brief(conversions.values[0]["p"])
    hints = "Dropout at p is correlation ridge at λ = p/(1 − p).", f"To fit it: ridgecli dropout data.csv --p {p}"
    records = [{"method": "dropout", "penalty": value, **value} for value in conversions.values]
    return replace(conversion_report(conversions, hints), records=lambda: records)
