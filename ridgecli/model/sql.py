"""A model as one standard SELECT, which gives what `predict --missing mean` gives."""

from collections.abc import Iterable, Sequence
from itertools import groupby

import numpy as np

from ridgecli.arrays import Vector
from ridgecli.design.basis import Basis
from ridgecli.design.cells import JOINER
from ridgecli.design.design import Block
from ridgecli.design.margins import Curve, Indicators, Margin
from ridgecli.design.number import Number
from ridgecli.errors import DataError
from ridgecli.model.fit import Fit, Training
from ridgecli.phrases import argument, listed, quoted
from ridgecli.tables import arrow
from ridgecli.tables.values.identity import MISSING, aliases, identity
from ridgecli.tables.values.numbers import cast_plain

# Databases limit how deep an expression may be, and each + is one level.
TERMS_PER_BRACKET = 100
_GAPS = ("", "na", "n/a", "nan", "null", "none", "?", ".", "-", "#n/a")


def select(fits: Sequence[Fit], training: Training, table: str, name: str) -> str:
    if dates := [line.name for line in fits[0].design.blocks if isinstance(line, Number) and line.date_format]:
        message = f"the calendar of {listed(dates)} has no portable SQL, since each database has its own date functions"
        raise DataError(message, f"fit with --drop {argument(dates[0])}, or use `ridgecli predict`")
    targets = {target: list(own) for target, own in groupby(fits, lambda fit: fit.target)}
    columns = ["t.*"]
    for target, own in targets.items():
        sums = [_Writer(fit, training).prediction() for fit in own]
        expression = sums[0]
        if training.by is not None:
            groups = {identity((), training.has_exact_levels)(fit.group or ""): fit.group or "" for fit in own}
            expression = _by_level(_Writer(own[0], training).place(training.by, groups), sums, "NULL")
        columns.append(f"{expression} AS {_name(name if len(targets) == 1 else f'{name}_{target}')}")
    return "SELECT " + ",\n  ".join(columns) + f"\nFROM {_name(table)} t\n"


def _quote(text: str, mark: str) -> str:
    if "\0" in text:
        raise DataError(f"{quoted(text)} holds a NUL character, which SQL cannot", "correct it, and fit again")
    return mark + text.replace(mark, mark + mark) + mark


def _name(name: str) -> str:
    return _quote(name, '"')


def _text(text: str) -> str:
    return _quote(text, "'")


def _number(value: float) -> str:
    """With an exponent, or some databases would take it as a decimal of limited size."""
    digits = repr(float(value))
    digits = digits if "e" in digits else digits + "e0"
    return f"({digits})" if digits.startswith("-") else digits


def _sum(terms: Sequence[str], joiner: str = " + ") -> str:
    if len(terms) <= TERMS_PER_BRACKET:
        return f"({joiner.join(terms) or '0'})"
    return _sum(
        [_sum(terms[at : at + TERMS_PER_BRACKET], joiner) for at in range(0, len(terms), TERMS_PER_BRACKET)], joiner
    )


def _case(subject: str, branches: Iterable[tuple[str, str]], otherwise: str = "NULL") -> str:
    whens = " ".join(f"WHEN {condition} THEN {result}" for condition, result in branches)
    if not whens:
        return otherwise
    return " ".join(filter(None, ["CASE", subject, whens, "" if otherwise == "NULL" else f"ELSE {otherwise}", "END"]))


def _by_level(place: str, results: Sequence[str], otherwise: str) -> str:
    return _case(place, ((str(at), result) for at, result in enumerate(results)), otherwise)


class _Writer:
    def __init__(self, fit: Fit, training: Training) -> None:
        self.fit, self.design, self.training = fit, fit.design, training
        self.logged = {line.name for line in fit.design.blocks if isinstance(line, Number) and line.is_logged}

    def prediction(self) -> str:
        terms = self.fit.per_term
        parts = [
            self._block(block, terms.estimates[span], terms.means[span])
            for block, span in zip(self.design.blocks, self.design.spans, strict=True)
            if terms.estimates[span].any()
        ]
        total = _sum([_number(self.fit.at_means), *parts], "\n    + ")
        return f"EXP{total}" if self.fit.log_target else total

    def _block(self, block: Block, estimates: Vector, means: Vector) -> str:
        if isinstance(block, Number):
            return self._unless_gap(
                block.name, f"{_number(estimates[0])} * ({self._value(block.name)} - {_number(means[0])})"
            )
        if isinstance(block, Basis):
            return f"{self._basis(block, estimates)} - {_number(float(estimates @ means))}"
        effects = dict(zip(block.cells, map(_number, block.effects(estimates, means).tolist()), strict=True))
        if len(block.columns) == 1:
            return self._lookup(block.columns[0], effects)
        nested: dict[str, dict[str, str]] = {}
        for cell, effect in effects.items():
            first, second = cell.split(JOINER)
            nested.setdefault(first, {})[second] = effect
        place = self._lookup(block.columns[0], {cell: str(at) for at, cell in enumerate(nested)}, "NULL")
        return _by_level(place, [self._lookup(block.columns[1], own) for own in nested.values()], "0")

    def _basis(self, block: Basis, estimates: Vector) -> str:
        weights = block.as_table(estimates)
        if len(block.margins) == 1:
            return self._function(block.margins[0], weights)
        (fewer, more), weights = (
            (block.margins, weights) if len(weights) <= len(weights.T) else (block.margins[::-1], weights.T)
        )
        units = np.eye(len(weights))
        return _sum(
            [
                f"{self._function(fewer, unit)} * {self._function(more, own)}"
                for unit, own in zip(units, weights, strict=True)
            ]
        )

    def _function(self, margin: Margin, weights: Vector) -> str:
        """The margin's functions times these weights."""
        column, centre = margin.column, float(weights @ margin.centres)
        if isinstance(margin, Indicators) and margin.of == "gap":
            return _case("", [(self._is_gap(column), _number(weights[0] - centre))], _number(-centre))
        if isinstance(margin, Indicators):
            return self._lookup(
                column, dict(zip(margin.levels, map(_number, np.append(weights, 0) - centre), strict=False))
            )
        value = self._value(column)
        if not isinstance(margin, Curve):
            return self._unless_gap(column, f"{_number(weights[0])} * ({value} - {_number(margin.centres[0])})")
        knots, heights = margin.knots, margin.heights(weights)
        pieces = [
            (f"{value} < {_number(end)}", f"{_number(height)} + {_number(slope)} * ({value} - {_number(start)})")
            for start, end, height, slope in zip(
                knots, knots[1:], heights, np.diff(heights) / np.diff(knots), strict=False
            )
        ]
        before = [(self._is_gap(column), "0"), (f"{value} < {_number(knots[0])}", _number(heights[0]))]
        return _case("", [*before, *pieces], _number(heights[-1]))

    def _spelled(self, column: str) -> str:
        return f"TRIM(COALESCE(CAST(t.{_name(column)} AS VARCHAR), ''))"

    def _raw(self, column: str) -> str:
        return f"CAST(t.{_name(column)} AS DOUBLE PRECISION)"

    def _value(self, column: str) -> str:
        return f"LN({self._raw(column)})" if column in self.logged else self._raw(column)

    def _is_gap(self, column: str) -> str:
        """A table that was imported from text may still hold the words for a gap."""
        words = dict.fromkeys([*_GAPS, *(text.strip().lower() for text in self.training.na)])
        codes = (cast_plain(arrow.from_texts([text.strip()])) for text in self.training.na)
        # As a number, -999 may be shown as -999.0.
        words |= dict.fromkeys(repr(float(code[0])) for code in codes if code is not None)
        return f"LOWER({self._spelled(column)}) IN ({', '.join(map(_text, words))})"

    def _unless_gap(self, column: str, expression: str) -> str:
        return _case("", [(self._is_gap(column), "0")], expression)

    def place(self, column: str, shown: dict[str, str]) -> str:
        """The number of the row's level among these, which come with their spellings."""
        return self._match(column, shown, [str(at) for at in range(len(shown))], "NULL")

    def _lookup(self, column: str, results: dict[str, str], otherwise: str = "0") -> str:
        if column in self.design.texts:
            shown = dict(zip(results, self.design.shown(column, list(results)), strict=True))
            return self._match(column, shown, list(results.values()), otherwise)
        values = _case(
            self._raw(column),
            ((_number(float(cell)), own) for cell, own in results.items() if cell != MISSING),
            otherwise,
        )
        return _case("", [(self._is_gap(column), results.get(MISSING, otherwise))], values)

    def _match(self, column: str, shown: dict[str, str], results: Sequence[str], otherwise: str) -> str:
        """By each way in which a database may give a level as text. Words are tried in lower case too."""
        rule = identity(self.training.na, self.training.has_exact_levels)
        result_of = dict(zip(shown, results, strict=True))
        others = {} if self.training.has_exact_levels else aliases(shown)
        exact: dict[str, str] = {}
        folded: dict[str, str] = {}
        for text in (*shown.values(), *shown, *others, "", "true", "false", *self.training.na):
            # SQLite changes the case of ASCII letters alone.
            for form in (text, f"{text}.0", *(() if text.isascii() else (text.upper(), text.title()))):
                if (result := result_of.get(others.get(rule(form), rule(form)))) is not None:
                    is_word = (
                        form.isascii() and form.lower() != form.upper() and rule(form.lower()) == rule(form.upper())
                    )
                    (folded if is_word else exact)[_text(form.lower() if is_word else form)] = result
        spelled = self._spelled(column)
        return _case(spelled, exact.items(), _case(f"LOWER({spelled})", folded.items(), otherwise))
