"""p and λ as each other, and as other tools' parameters."""

from collections.abc import Iterable
from dataclasses import dataclass

from ridgecli.numerics.penalty import lam_to_p, p_to_lam
from ridgecli.options import Penalty, Request, require

USUAL_RATES = (0.01, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9)


@dataclass(frozen=True)
class Conversions:
    values: list[dict[str, float]]
    notes: tuple[str, ...] = ()


def convert(
    rates: Iterable[float],
    lams: Iterable[float],
    rows: int | None = None,
    data: list[str] | None = None,
    request: Request | None = None,
) -> Conversions:
    """With no values, converts some usual rates. Other tools need the number of rows, and glmnet the target too."""
    penalties = [Penalty(p=p) for p in rates] + [Penalty(lam=lam) for lam in lams] or [
        Penalty(p=p) for p in USUAL_RATES
    ]
    require(rows is None or rows >= 2, "--rows must be at least 2")
    require(rows is None or data is None, "--rows and FILE both give the number of rows", "give one")
    per_lam, notes = ({"sklearn_alpha": float(rows), "matlab_k": rows - 1.0} if rows else {}), tuple[str, ...]()
    if data is not None:
        per_lam, notes = _factors_of(data, request or Request())
    values = []
    for penalty in penalties:
        lam = p_to_lam(penalty.p) if penalty.p is not None else penalty.lam or 0.0
        pair = {"p": lam_to_p(lam) if penalty.p is None else penalty.p, "lam": lam}
        values.append(pair | {name: lam * factor for name, factor in per_lam.items()})
    return Conversions(values, notes)


def _factors_of(data: list[str], request: Request) -> tuple[dict[str, float], tuple[str, ...]]:
    from ridgecli.design.gather import Needs, gather

    gathered = gather(data, request, Needs(careful=False, features=False))
    require(len(gathered.samples) == 1, "convert takes one --target")
    problem = gathered.samples[0].problem
    factors = {"sklearn_alpha": problem.weight, "glmnet_lambda": float(problem.scales[-1])}
    # MATLAB's ridge takes no weights.
    return factors | ({} if request.roles.weights else {"matlab_k": problem.rows - 1.0}), gathered.notes
