"""From a piece of the table to the rows that take part: checked, filtered and counted."""

from collections.abc import Callable, Collection

import numpy as np
import pyarrow.compute as pc

from ridgecli.arrays import Mask, Matrix, Vector
from ridgecli.design.batch import Batch
from ridgecli.design.plan import Plan
from ridgecli.design.tally import Tally, TextTally
from ridgecli.design.totals import Edges
from ridgecli.tables.dates import seconds
from ridgecli.tables.decoder import Decoded, cell_error
from ridgecli.tables.grid import Kind
from ridgecli.tables.kinds import cell_at
from ridgecli.tables.table import Part

Refuse = Callable[[str, Mask, str, str], None]


def read_part(plan: Plan, ignored: Collection[str], part: Part, strict: bool = True) -> tuple[Batch, Tally]:
    """`ignored` are text columns already known to be left out. Unless `strict`, faulty cells are only recorded."""
    decoded = part.decoder.decode(part.piece(), ignored)
    refuse = refuser(decoded, part)
    width, labels = len(plan.numbers), decoded.labels
    numbers, targets = decoded.numbers[:, :width], decoded.numbers[:, width - len(plan.targets) : width]
    weights = checked_weights(plan.weights, decoded.numbers[:, width], targets, refuse) if plan.weights else None
    tally = Tally.of(decoded, part.file)
    if decoded.grid.rows:
        tally.edges[part.file] = Edges.of(numbers, decoded.grid)
    used = _used_rows(plan, decoded, targets, weights, tally, refuse)
    times = _times(plan, decoded, part, used, refuse) if plan.cv_time else None
    if plan.roles.log_target:
        numbers = _with_logged_targets(plan, numbers, used, refuse)
    if strict:
        decoded.raise_first_fault()
    texts = {name: labels[name] for name in plan.texts if name in labels}
    batch = Batch(numbers, texts, weights, labels.get(plan.by or ""), labels.get(plan.cv_group or ""), times)
    if not used.all():
        batch = batch.take(used)
    tally.rows = batch.rows
    if decoded.has_gaps:
        tally.gaps = np.count_nonzero(np.isnan(batch.numbers), axis=0)
    tally.texts = {name: TextTally.of(column) for name, column in batch.labels.items()}
    return batch, tally


def refuser(decoded: Decoded, part: Part) -> Refuse:
    """A function that records a fault at the first row where a mask is set."""

    def refuse(name: str, rows: Mask, complaint: str, hint: str) -> None:
        if rows.any():
            row = int(np.argmax(rows))
            cell = cell_at(decoded.grid, row, part.decoder.positions[name])
            decoded.faults.setdefault(name, (row, cell_error(name, cell, complaint, hint)))

    return refuse


def checked_weights(name: str, weights: Vector, targets: Matrix, refuse: Refuse) -> Vector:
    """A row with no target needs no weight."""
    faulty = ~(weights >= 0) & ~np.isnan(targets).all(axis=1)
    refuse(name, faulty, "is no weight: each must be a number from 0 up", "correct it; 0 leaves the row out")
    refuse(name, weights > 1e100, "is too large a weight", "weights are relative, so divide them all by one number")
    return np.ascontiguousarray(weights)


def _used_rows(
    plan: Plan, decoded: Decoded, targets: Matrix, weights: Vector | None, tally: Tally, refuse: Refuse
) -> Mask:
    used: Mask = np.ones(decoded.grid.rows, bool) if weights is None else weights != 0
    tally.left_out["with weight 0"] = len(used) - int(np.count_nonzero(used))
    if not decoded.has_gaps:
        return used
    unlabelled = used & bool(plan.targets) & np.isnan(targets).all(axis=1)
    tally.left_out["with no target"] = int(np.count_nonzero(unlabelled))
    used &= ~unlabelled
    if plan.roles.missing == "mean":
        return used
    features = len(plan.numbers) - len(plan.targets)
    gaps = np.isnan(decoded.numbers[:, :features]) & used[:, None]
    gaps &= np.array([plan.features[name].kind is Kind.NUMBER for name in plan.numbers[:features]], bool)
    if plan.roles.missing == "error":
        for column in np.flatnonzero(gaps.any(axis=0)).tolist():
            refuse(
                plan.numbers[column], gaps[:, column], "is a gap", "fill it, or pass --missing mean or --missing drop"
            )
    incomplete = gaps.any(axis=1)
    tally.left_out["with gaps"] = int(np.count_nonzero(incomplete))
    return used & ~incomplete


def _times(plan: Plan, decoded: Decoded, part: Part, used: Mask, refuse: Refuse) -> Vector:
    assert plan.cv_time
    times = decoded.numbers[:, -1].copy()
    if plan.time_format:
        cells = decoded.grid.texts(np.array([part.decoder.positions[plan.cv_time]]))
        times = seconds(pc.utf8_trim_whitespace(cells), plan.time_format)
    hint = "--cv-time needs a number or a date, in one format, on every row"
    refuse(plan.cv_time, used & np.isnan(times), "cannot be read as a time", hint)
    return times


def _with_logged_targets(plan: Plan, numbers: Matrix, used: Mask, refuse: Refuse) -> Matrix:
    logged = numbers.copy(order="K")
    for name, values in zip(plan.targets, logged.T[-len(plan.targets) :], strict=True):
        refuse(name, used & (values <= 0), "has no logarithm", "--log-target needs a target above 0")
        values[:] = np.log(np.where(values > 0, values, np.nan))
    return logged
