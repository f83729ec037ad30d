"""The terms of a model: one per number column, and one per level of a text column."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from ridgecli.arrays import Indices, Mask
from ridgecli.design.limits import check_not_numbers
from ridgecli.design.plan import DATES, EMPTY, NAMES, Plan
from ridgecli.design.tally import Tally
from ridgecli.numerics.termmap import TermMap
from ridgecli.tables.grid import Kind

_REASONS = {Kind.EMPTY: EMPTY, Kind.DATE: DATES}


class Feature(NamedTuple):
    name: str
    levels: tuple[str, ...] | None = None  # None for a number column


@dataclass(frozen=True)
class Terms:
    features: tuple[Feature, ...]

    @cached_property
    def names(self) -> list[str]:
        return [
            name if level is None else f"{name}={level}"
            for name, levels in self.features
            for level in levels or (None,)
        ]

    @cached_property
    def spans(self) -> list[slice]:
        """Each feature's terms."""
        stops = list(accumulate(self._sizes))
        return list(map(slice, [0, *stops[:-1]], stops))

    @cached_property
    def is_level(self) -> Mask:
        return self.per_term([levels is not None for _, levels in self.features])

    def per_term(self, per_feature: Sequence[bool]) -> Mask:
        return np.repeat(np.array(per_feature, bool), self._sizes)

    @cached_property
    def _sizes(self) -> list[int]:
        return [1 if levels is None else len(levels) for _, levels in self.features]


@dataclass(frozen=True)
class Encoding:
    """What the features turned out to be once every row was read."""

    plan: Plan
    kinds: Mapping[str, Kind]
    left_out: Mapping[str, str]
    spellings: Mapping[str, Mapping[str, str]]  # per column, levels that are shown as the file wrote them

    @classmethod
    def settle(cls, plan: Plan, tally: Tally) -> "Encoding":
        kinds, left_out, spellings = {}, dict(plan.left_out), {}
        for name, column in plan.features.items():
            kind = tally.findings[name].column.kind if name in tally.findings else column.kind
            if kind is Kind.TEXT and name in tally.texts:
                text = tally.texts[name]
                check_not_numbers(plan, name, text)
                if len({spelling.lower() for spelling in text.spellings}) == len(text.spellings):
                    spellings[name] = {spelling.lower(): spelling for spelling in text.spellings}
                reason = NAMES if text.names_rows else None
            else:
                reason = _REASONS.get(kind)
            if reason and name not in plan.named:
                left_out[name] = reason
            else:
                kinds[name] = Kind.TEXT if kind in (Kind.TEXT, Kind.DATE) else Kind.NUMBER
        return cls(plan, kinds, left_out, spellings)

    @cached_property
    def texts(self) -> list[str]:
        return [name for name, kind in self.kinds.items() if kind is Kind.TEXT]

    def lay_out(self, levels: Mapping[str, Collection[str]], target: str) -> tuple[Terms, TermMap]:
        """The terms of a fit whose rows hold these levels."""
        ordered = {name: tuple(sorted(levels[name])) for name in self.texts}
        terms = self._numbers_only or Terms(
            tuple(Feature(name, self._shown(name, ordered.get(name))) for name in self.kinds)
        )
        sources = np.append(self._sources, self.plan.numbers.index(target, -len(self.plan.targets)))
        places = np.flatnonzero(np.append(~terms.is_level, True))
        spans = zip(self.kinds, terms.spans, strict=True) if ordered else ()
        return terms, TermMap(sources, places, {name: (ordered[name], span) for name, span in spans if name in ordered})

    def _shown(self, name: str, levels: Sequence[str] | None) -> tuple[str, ...] | None:
        spellings = self.spellings.get(name, {})
        return None if levels is None else tuple(spellings.get(level, level) for level in levels)

    @cached_property
    def _numbers_only(self) -> Terms | None:
        return None if self.texts else Terms(tuple(map(Feature, self.kinds)))

    @cached_property
    def _sources(self) -> Indices:
        return np.flatnonzero([self.kinds.get(name) is Kind.NUMBER for name in self.plan.numbers])
