"""The part that each column plays, from the options and the head of the table."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from ridgecli.data.asked import AskedTerms, asked_terms
from ridgecli.data.guesses import (
    DROPPED,
    INDEX,
    UNLISTED,
    code_columns,
    date_columns,
    likely_names,
    reason_to_leave_out,
    suspicion,
    time_format,
)
from ridgecli.errors import DataError, UsageError
from ridgecli.options import Options
from ridgecli.phrases import flag, listed, quoted
from ridgecli.tables.grid import Kind
from ridgecli.tables.names import Names
from ridgecli.tables.table import Table, is_unnamed
from ridgecli.tables.values.decoder import Selection
from ridgecli.tables.values.kinds import Column, cell_error

_AS_LEVELS_IF_NAMED = (Kind.DATE, Kind.NESTED)


@dataclass(frozen=True, eq=False)
class ColumnRoles:
    options: Options
    targets: tuple[str, ...]
    features: Mapping[str, Column]  # in the table's order
    named: frozenset[str]  # features that were asked for, and so are never left out
    left_out: Mapping[str, str]  # with the reason
    doubtful: Mapping[str, str]  # number features to leave out, for this reason, if all their rows bear it out
    patterns: Mapping[str, frozenset[str]]  # the features that each pattern in a penalty option matches
    weights: str | None = None
    by: str | None = None
    cv_group: str | None = None
    cv_time: str | None = None
    time_format: str | None = None  # None when the times are numbers
    booleans: frozenset[str] = frozenset()
    allowed: Sequence[str] | None = None  # the only columns that a further file may have
    numeric: frozenset[str] = frozenset()  # numbers, whatever they look like
    codes: tuple[str, ...] = ()  # features that are written as numbers, and taken as levels
    repeating: frozenset[str] = frozenset()  # columns that an earlier reading showed not to name or count the rows
    likely_names: frozenset[str] = frozenset()  # text columns that are only counted, unless they turn out to repeat
    doubtful_ids: frozenset[str] = frozenset()  # those of `doubtful` that are codes, unless they count the rows
    kept: tuple[str, ...] | None = None  # if rows are to be shown, the columns that are copied beside their lines
    asked: AskedTerms = field(default_factory=AskedTerms)
    dates: Mapping[str, str] = field(default_factory=dict)  # the features that are read as days, with their formats

    @cached_property
    def numbers(self) -> tuple[str, ...]:
        """A batch's number columns: the features that are or may be numbers, then the targets."""
        return (*(name for name, column in self.features.items() if column.kind is not Kind.TEXT), *self.targets)

    @cached_property
    def texts(self) -> tuple[str, ...]:
        return tuple(name for name, column in self.features.items() if column.kind is not Kind.NUMBER)

    def is_surely_number(self, name: str) -> bool:
        return self.features[name].kind is Kind.NUMBER and name not in self.doubtful

    @cached_property
    def selection(self) -> Selection:
        time = None if self.cv_time in self.features else self.cv_time
        numeric_time, written_time = (None, [time]) if time and self.time_format else (time, [])
        numbers = (*self.numbers, *filter(None, (self.weights, numeric_time)))
        labels = (*self.texts, *filter(None, (self.by, self.cv_group)))
        return Selection(
            numbers, labels, [*written_time, *(self.kept or ())], self.booleans, frozenset(self.features), self.dates
        )


def assign_roles(
    table: Table,
    options: Options,
    with_features: bool = True,
    need_target: bool = True,
    repeating: frozenset[str] = frozenset(),
) -> ColumnRoles:
    names, columns = table.names, table.columns
    single = {
        role: names.names[names.one(given, flag(role))]
        for role in ("weights", "by", "cv_group", "cv_time")
        if (given := getattr(options, role)) is not None
    }
    listed_features, dropped, categorical, numeric, targets = (
        [names.names[at] for at in names.many(getattr(options, option), flag(option))]
        for option in ("features", "drop", "categorical", "numeric", "target")
    )
    calendars = [names.names[at] for at in names.many(options.calendar, "--calendar")]
    targets = list(dict.fromkeys(targets)) or _default_target(
        table, {*single.values(), *dropped, *calendars}, need_target
    )
    taken = _check_roles(names, options, targets, single)
    unavailable = {*dropped, *(name for name, role in taken.items() if role != "cv_time")}
    asked = asked_terms(table, options, unavailable, categorical)
    named = frozenset(listed_features + categorical + numeric + asked.columns)
    if both := set(numeric).intersection(categorical):
        raise UsageError(f"{listed(sorted(both))} is named by both --numeric and --categorical", "give it one role")
    as_numbers = {*numeric, *asked.logs, *asked.curves, *asked.calendars}
    free = [name for name in names.names if name not in as_numbers and name not in taken]
    codes = code_columns(table, free) if with_features else set()
    wanted = [name for name in names.names if name not in unavailable and (name in named or not options.features)]
    dates = date_columns(table, asked, [name for name in wanted if name not in categorical])
    if (time := single.get("cv_time")) in (*dates, *asked.columns):
        del taken[time]
    features, left_out, doubtful = {}, {}, {}
    unwanted, as_text = set(dropped), set(categorical)
    for position, name in enumerate(names.names if with_features else ()):
        column = columns[name]
        if name in taken:
            continue
        if name in unwanted or (options.features and name not in named):
            left_out[name] = DROPPED if name in unwanted else UNLISTED
        elif name in dates or name in as_numbers:
            features[name] = Column(Kind.NUMBER)
        elif name not in named and (reason := reason_to_leave_out(table, position)):
            left_out[name] = reason
        elif (
            name in as_text
            or column.kind in _AS_LEVELS_IF_NAMED
            or (name in codes and (name in repeating or not suspicion(table, position)))
        ):
            features[name] = Column(Kind.TEXT)
        else:
            features[name] = column
            if name not in named and (reason := suspicion(table, position)):
                doubtful[name] = reason
    names.check_unique(at for at, name in enumerate(names.names) if name in features or name in taken)
    for target in targets:
        _check_target(target, columns[target], table.first.name)
    texts = [name for name, column in features.items() if column.kind is Kind.TEXT]
    return ColumnRoles(
        options,
        tuple(targets),
        features,
        named,
        left_out,
        doubtful,
        _penalised_columns(names, options, features),
        weights=single.get("weights"),
        by=single.get("by"),
        cv_group=single.get("cv_group"),
        cv_time=time,
        time_format=time_format(table, time) if time and time not in features else None,
        booleans=frozenset(target for target in targets if columns[target].boolean),
        allowed=None if options.features or not with_features else names.names,
        numeric=frozenset(numeric),
        codes=tuple(name for name in texts if name in codes and name not in as_text),
        repeating=repeating,
        likely_names=likely_names(table, [name for name in texts if name not in named and name not in repeating]),
        doubtful_ids=frozenset(name for name in codes if doubtful.get(name) == INDEX),
        asked=asked,
        dates=dates,
    )


def _penalised_columns(names: Names, options: Options, features: Collection[str]) -> dict[str, frozenset[str]]:
    patterns = [("nonneg", pattern) for pattern in options.nonneg]
    patterns += [(option, pattern) for option in ("penalty_factor", "p_for") for pattern, _ in getattr(options, option)]
    matches = {}
    for option, pattern in patterns:
        matches[pattern] = frozenset(names.names[at] for at in names.many([pattern], flag(option)))
        if matches[pattern].isdisjoint(features):
            raise UsageError(f"{flag(option)} names {quoted(pattern)}, which is not a feature")
    return matches


def _default_target(table: Table, taken: set[str], needed: bool) -> list[str]:
    free = [name for name in table.names.names if name not in taken and name not in table.index]
    called = [name for name in free if len(name) in (1, 6) and name.lower() in ("y", "target")]
    real = [name for name in free if not (table.columns[name].kind is Kind.EMPTY and is_unnamed(name))]
    choice = called if len(called) == 1 else real[-1:]
    if not needed and not any(table.columns[name].kind is Kind.NUMBER for name in choice):
        table.notes.append("no target: a fit needs --target")
        return []
    if not choice:
        raise DataError(f"{table.first.name} has no column left to be the target", "name one with --target")
    if choice != called:
        table.notes.append(f"the target is the last column, {quoted(choice[0])} (--target names another)")
    return choice


def _check_roles(names: Names, options: Options, targets: list[str], single: Mapping[str, str]) -> dict[str, str]:
    """Each column with a role, and that role. Refuses a column that two options name for different things."""
    taken = dict.fromkeys(targets, "target")
    for role, name in single.items():
        if taken.setdefault(name, role) != role:
            raise UsageError(
                f"{quoted(name)} is named by both {flag(taken[name])} and {flag(role)}", "give it one role"
            )
    # A glob may sweep up a column with a role; naming it outright is a contradiction.
    outright = {
        option: {
            names.names[at]
            for given in getattr(options, option)
            for part in (given, *given.split(","))
            for at in names.find(part)
        }
        for option in ("features", "drop", "categorical")
    }
    for option, named in outright.items():
        for name in sorted(named):
            rival = taken.get(name) or ("drop" if option != "drop" and name in outright["drop"] else None)
            if rival and not (option == "categorical" and rival in ("by", "cv_group")):
                message = f"{quoted(name)} is {'the target' if rival == 'target' else 'named by ' + flag(rival)}"
                raise UsageError(f"{message}, and also named by {flag(option)}", "give it one role")
    return taken


def _check_target(name: str, column: Column, source: str) -> None:
    if column.kind in (Kind.NUMBER, Kind.EMPTY) or column.boolean:
        return
    hint = "name a column of numbers with --target"
    if column.first_text:
        raise cell_error(name, column.first_text, "is text, and the target must be numbers", hint)
    raise DataError(f"{source}: the target {quoted(name)} is {column.kind}, not numbers", hint)
