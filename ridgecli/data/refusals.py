"""What makes a table unfit to use, where that shows only once all of it is read."""

import re
from collections import Counter
from collections.abc import Iterator

import numpy as np

from ridgecli.data.counts import ReadCounts
from ridgecli.data.features import Features
from ridgecli.data.limits import check_none_let_go, check_terms
from ridgecli.data.roles import ColumnRoles
from ridgecli.data.tallies import LevelCounts
from ridgecli.design.design import Design
from ridgecli.errors import DataError
from ridgecli.phrases import argument, counted, listed, quoted
from ridgecli.tables import arrow
from ridgecli.tables.hashing import hash_strings
from ridgecli.tables.table import Table
from ridgecli.tables.values.decoder import not_a_number
from ridgecli.tables.values.numbers import is_gap, looks_like_number


def check_rows(table: Table, roles: ColumnRoles, features: Features, counts: ReadCounts) -> None:
    check_none_let_go(counts, table)
    for totals in counts.totals.values():
        totals.check()
    if not counts.rows and counts.left_out["with no target"] and not counts.left_out["with gaps"]:
        raise DataError(
            f"{table.first.name}: the target {listed(roles.targets)} has no values", "name another with --target"
        )
    for name, is_sure, error in gap_code_suspects(roles, counts):
        if is_sure and name not in features.left_out:
            raise error
    if counts.rows < 2:
        reasons = "".join(f", after leaving out {count:,} {why}" for why, count in counts.left_out.items() if count)
        hint = "--missing mean keeps rows with gaps" if counts.left_out["with gaps"] else "a fit needs at least two"
        raise DataError(f"{table.first.name} has {counted(counts.rows, 'row')} of data{reasons}", hint)
    check_terms(roles, counts, counts.rows, len(features.design.numbers), features.design.texts)
    folds = roles.options.folds
    if folds + bool(roles.cv_time) > counts.rows and not roles.cv_group:
        raise DataError(
            f"--cv {folds} asks for more folds than {counts.rows:,} rows can fill", "use fewer, or --cv loo"
        )
    for name, gaps in zip(roles.numbers, counts.gaps, strict=False) if roles.options.missing != "mean" else ():
        if gaps and name in roles.features and name not in features.left_out and name not in features.design.texts:
            message = (
                f"{table.first.name}: column {quoted(name)} has gaps, and shows only late that it holds numbers to fit"
            )
            raise DataError(message, "leave the column out with --drop, or fill its gaps with --missing mean")
    for name, text in counts.texts.items():
        _check_not_numbers(roles, name, text)


def gap_code_suspects(roles: ColumnRoles, counts: ReadCounts) -> Iterator[tuple[str, bool, DataError]]:
    suspects = counts.extremes.suspects(roles.numbers, roles.dates) if counts.extremes else ()
    return (suspect for suspect in suspects if suspect[0] not in roles.numeric)


def check_names(design: Design) -> None:
    """Only a column whose own name looks like a term's can give two terms one name."""
    if re.search("[=:~(]", "".join((*design.numbers, *design.texts))):
        for name, count in Counter([*design.names, "(intercept)"]).most_common(1):
            if count > 1:
                raise DataError(f"two terms would both be called {quoted(name)}", "rename the column of that name")


def check_features(table: Table, roles: ColumnRoles, features: Features) -> None:
    if not features.design.blocks:
        reasons = "".join(f"; {quoted(name)}: {reason}" for name, reason in list(features.left_out.items())[:3])
        message = f"{table.first.name} has no column to predict from{reasons}"
        raise DataError(message, "see `ridgecli columns`; check --sep")
    for pattern, names in roles.patterns.items():
        if all(name in features.left_out or name not in roles.features for name in names):
            message = f"a penalty option names {quoted(pattern)}, which was left out"
            raise DataError(message, f"keep it with --categorical {argument(pattern)}")


def _check_not_numbers(roles: ColumnRoles, name: str, text: LevelCounts) -> None:
    """Refuse to make hundreds of levels out of a number column whose first cells were words."""
    cell = roles.features[name].first_text
    if cell and len(text) > 100:
        # By their hashes, so that the order of the rows has no say.
        names = text.levels.names
        sample = [names[at] for at in np.argpartition(hash_strings(arrow.from_texts(names)), 100)[:100].tolist()]
        if sum(looks_like_number(level) or is_gap(level) for level in sample) > 0.95 * len(sample):
            raise not_a_number(name, cell, is_feature=True)
