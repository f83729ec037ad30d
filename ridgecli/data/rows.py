"""From a piece of the table to the rows that take part: checked, filtered and counted."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ridgecli.arrays import Indices, Mask, Matrix, Vector
from ridgecli.data.counts import ReadCounts
from ridgecli.data.gap_codes import Extremes
from ridgecli.data.limits import check_none_let_go, check_terms_so_far
from ridgecli.data.ranges import NumberRange
from ridgecli.data.roles import ColumnRoles
from ridgecli.data.tallies import LEVELS_IN_DOUBT, MOST_LEVELS, LevelCounts, filled_and_hashes
from ridgecli.data.totals import TotalsCheck
from ridgecli.parallel import Workers
from ridgecli.phrases import argument
from ridgecli.tables import arrow
from ridgecli.tables.grid import Span
from ridgecli.tables.table import Part, Table
from ridgecli.tables.values.batch import Batch
from ridgecli.tables.values.dates import seconds
from ridgecli.tables.values.decoder import Decoded
from ridgecli.tables.values.identity import Identity, identity, remembered
from ridgecli.tables.values.labels import Labels
from ridgecli.tables.values.lookup import Found


class _Cells(NamedTuple):
    """A piece's text, as far as a worker thread can take it."""

    texts: Mapping[str, arrow.Strings]
    found: dict[str, Found]
    hashed: dict[str, tuple[int, Indices]]  # of the columns that are only counted: the filled cells and their hashes
    groups: Found | None


def scan(
    table: Table,
    roles: ColumnRoles,
    counts: ReadCounts,
    workers: Workers,
    span: Span | None = None,
    strict: bool = True,
) -> Iterator[Batch]:
    """One pass over the table, in order, with `counts` kept up to date."""
    # Workers read this set as it grows. When they learn of a name changes only how much work they skip.
    overflowed = set(roles.likely_names)
    parts = table.parts(roles.selection, "the fit", roles.allowed, span)
    rule = identity(roles.options.na)
    counts.texts = {
        name: LevelCounts(rule, MOST_LEVELS, name not in roles.named and name not in roles.repeating)
        for name in roles.texts
    }
    for name in overflowed:
        counts.texts[name].let_go()
    counts.groups = LevelCounts(rule, sys.maxsize) if roles.by else None
    read_part = partial(_read_part, roles, remembered(rule), counts, overflowed, strict)
    for batch, own, cells in workers.read(read_part, parts):
        counts.absorb(own)
        batch = _with_levels_counted(batch, cells, counts, roles.options.na)
        if strict:
            if span is None:
                check_none_let_go(counts, table, at_the_end=False)
            check_terms_so_far(roles, counts, counts.rows)
        overflowed.update(counts.overflowed)
        if counts.rows > 2 * LEVELS_IN_DOUBT or not roles.texts:
            # A column that has come this far without seeming to name the rows is held from here on.
            for text in counts.texts.values():
                text.may_name_rows = text.may_name_rows and (text.overflowed or (text.names_rows and len(text) > 20))
            is_in_doubt = any(text.may_name_rows and text.distinct <= MOST_LEVELS for text in counts.texts.values())
            if not is_in_doubt and not roles.doubtful_ids:
                table.pipes.stop_recording()
        if batch.rows:
            yield batch.without(overflowed)


def _with_levels_counted(batch: Batch, cells: _Cells, counts: ReadCounts, na: tuple[str, ...]) -> Batch:
    """Here and not on a worker thread, so that levels are numbered in the order of the rows."""
    labels = {}
    for name, text in counts.texts.items():
        if name in cells.hashed:
            text.count_hashes(*cells.hashed[name])
        elif text.overflowed:
            # These rows were read before the limit was seen to be passed.
            text.count_hashes(*filled_and_hashes(cells.texts[name], na, text.reach))
        else:
            labels[name] = text.count(cells.found[name])
    by = counts.groups.count(cells.groups) if cells.groups and counts.groups is not None else None
    return replace(batch, labels=labels, by=by)


def _read_part(
    roles: ColumnRoles, rule: Identity, so_far: ReadCounts, overflowed: set[str], strict: bool, part: Part
) -> tuple[Batch, ReadCounts, _Cells]:
    """Of `overflowed` columns the levels are only counted. Unless `strict`, faulty cells are only recorded."""
    ignored, texts = overflowed.copy(), so_far.texts
    decoded = part.decoder.decode(part.piece())
    width, labels = len(roles.numbers), decoded.labels
    numbers, targets = decoded.numbers[:, :width], decoded.numbers[:, width - len(roles.targets) : width]
    weights = checked_weights(roles.weights, decoded.numbers[:, width], targets, decoded) if roles.weights else None
    counts = ReadCounts.of(decoded, part.file)
    if decoded.grid.rows:
        counts.totals[part.file] = TotalsCheck.of(
            numbers, decoded.grid, bool(roles.texts or roles.left_out or roles.by)
        )
        counts.extremes = Extremes.of(roles.numbers, numbers, decoded, roles.dates)
        for name in roles.doubtful:
            counts.ranges[part.file, name] = NumberRange.of(numbers[:, roles.numbers.index(name)])
    used = _used_rows(roles, decoded, targets, weights, counts)
    times = _times(roles, decoded, used) if roles.cv_time else None
    logged_targets = roles.targets if roles.options.log_target else ()
    numbers = with_logarithms(roles.numbers, numbers, roles.asked.logs, logged_targets, used, decoded)
    if strict:
        decoded.raise_first_fault()
    subjects = Labels.of_cells(labels[roles.cv_group]).identified(rule) if roles.cv_group else None
    batch = Batch(roles.numbers, numbers, {}, weights, None, subjects, times)
    if roles.kept is not None:
        batch = replace(batch, shown=_shown(roles.kept, decoded))
    if not used.all():
        batch = batch.take(used)
        labels = {name: arrow.take(cells, np.flatnonzero(used)) for name, cells in labels.items()}
    counts.rows = batch.rows
    if decoded.has_gaps:
        counts.gaps = np.count_nonzero(np.isnan(batch.numbers), axis=0)
    hashed = {name: filled_and_hashes(labels[name], roles.options.na, texts[name].reach) for name in ignored}
    found = {name: text.lookup.find(labels[name]) for name, text in texts.items() if name not in ignored}
    groups = None if so_far.groups is None else so_far.groups.lookup.find(labels[str(roles.by)])
    return batch, counts, _Cells(labels, found, hashed, groups)


def _shown(kept: Sequence[str], decoded: Decoded) -> Any:
    grid = decoded.grid
    files = arrow.take(arrow.from_texts([grid.place(0).source if grid.rows else ""]), np.zeros(grid.rows, np.int32))
    columns = [*(arrow.as_large(decoded.texts(name)) for name in kept), files, arrow.from_numpy(grid.lines())]
    return pa.Table.from_arrays(columns, [*kept, "file", "line"])


def checked_weights(name: str, weights: Vector, targets: Matrix, decoded: Decoded) -> Vector:
    """A row with no target needs no weight."""
    faulty = ~(weights >= 0) & ~np.isnan(targets).all(axis=1)
    decoded.refuse(name, faulty, "is no weight: each must be a number from 0 up", "correct it; 0 leaves the row out")
    decoded.refuse(
        name, weights > 1e100, "is too large a weight", "weights are relative, so divide them all by one number"
    )
    return np.ascontiguousarray(weights)


def _used_rows(
    roles: ColumnRoles, decoded: Decoded, targets: Matrix, weights: Vector | None, counts: ReadCounts
) -> Mask:
    used: Mask = np.ones(decoded.grid.rows, bool) if weights is None else weights != 0
    counts.left_out["with weight 0"] = len(used) - int(np.count_nonzero(used))
    if not decoded.has_gaps:
        return used
    unlabelled = used & bool(roles.targets) & np.isnan(targets).all(axis=1)
    counts.left_out["with no target"] = int(np.count_nonzero(unlabelled))
    used &= ~unlabelled
    if roles.options.missing == "mean":
        return used
    features = len(roles.numbers) - len(roles.targets)
    gaps = np.isnan(decoded.numbers[:, :features]) & used[:, None]
    gaps &= np.array([roles.is_surely_number(name) for name in roles.numbers[:features]], bool)
    if roles.options.missing == "error":
        hint = "fill it, or pass --missing mean or --missing drop"
        for column in np.flatnonzero(gaps.any(axis=0)).tolist():
            decoded.refuse(roles.numbers[column], gaps[:, column], "is a gap", hint)
    incomplete = gaps.any(axis=1)
    counts.left_out["with gaps"] = int(np.count_nonzero(incomplete))
    return used & ~incomplete


def _times(roles: ColumnRoles, decoded: Decoded, used: Mask) -> Vector:
    assert roles.cv_time
    times = decoded.numbers[:, roles.numbers.index(roles.cv_time) if roles.cv_time in roles.features else -1].copy()
    if roles.time_format:
        times = seconds(pc.utf8_trim_whitespace(decoded.texts(roles.cv_time)), roles.time_format)
    hint = "--cv-time needs a number or a date, in one format, on every row"
    decoded.refuse(roles.cv_time, used & np.isnan(times), "cannot be read as a time", hint)
    return times


def with_logarithms(
    names: Sequence[str], numbers: Matrix, features: Sequence[str], targets: Sequence[str], used: Mask, decoded: Decoded
) -> Matrix:
    """The numbers, with logarithms in place of these features and targets."""
    logged = numbers.copy(order="K") if features or targets else numbers
    for name in (*features, *targets):
        values = logged[:, names.index(name)]
        hint = f"--log needs values above 0; --curve {argument(name)} fits any shape in its place"
        hint = hint if name in features else "--log-target needs a target above 0"
        decoded.refuse(name, used & (values <= 0), "has no logarithm", hint)
        values[:] = np.log(np.where(values > 0, values, np.nan))
    return logged
