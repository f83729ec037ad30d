"""From the options that name columns or terms to a penalty rule over the terms."""

from collections.abc import Iterator

import numpy as np

from ridgecli.arrays import Mask
from ridgecli.design.plan import Plan
from ridgecli.design.terms import Encoding, Terms
from ridgecli.errors import DataError, UsageError
from ridgecli.numerics.penalty import PenaltyRule, p_to_lam
from ridgecli.options import Modelling
from ridgecli.phrases import argument, flag, quoted
from ridgecli.tables.names import Names

MOST_CONSTRAINED_TERMS = 2_000


def _patterns(modelling: Modelling) -> Iterator[tuple[str, str]]:
    yield from (("nonneg", pattern) for pattern in modelling.nonneg)
    yield from (("penalty_factor", pattern) for pattern, _ in modelling.penalty_factor)
    yield from (("p_for", pattern) for pattern, _ in modelling.p_for)


def check_rule_names(names: Names, plan: Plan, modelling: Modelling) -> None:
    """Refuse a misspelt column before the table is read."""
    for option, pattern in _patterns(modelling):
        if not any(names.names[at] in plan.features for at in names.many([pattern], flag(option))):
            raise UsageError(f"{flag(option)} names {quoted(pattern)}, which is not a feature")


class Rules:
    """A text column's setting goes to each of its levels."""

    def __init__(self, encoding: Encoding, modelling: Modelling) -> None:
        self.modelling = modelling
        names = Names([*encoding.kinds, *encoding.left_out], "the table")
        self.columns = {}
        for option, pattern in _patterns(modelling):
            self.columns[pattern] = {names.names[at] for at in names.many([pattern], flag(option))}
            if self.columns[pattern].isdisjoint(encoding.kinds):
                message = f"{flag(option)} names {quoted(pattern)}, which was left out"
                raise DataError(message, f"keep it with --categorical {argument(pattern)}")

    def for_terms(self, terms: Terms) -> PenaltyRule:
        modelling, count = self.modelling, len(terms.names)
        rule = (PenaltyRule.standard if modelling.method == "standard" else PenaltyRule.correlation)(count)
        if modelling.indicator_scale == "half":
            rule.units[terms.is_level] = 0.5
        for pattern in modelling.nonneg:
            rule.nonneg[self._terms_of(pattern, terms)] = True
        for pattern, rate in modelling.p_for:
            rule.pinned[self._terms_of(pattern, terms)] = p_to_lam(rate)
        for pattern, factor in modelling.penalty_factor:
            chosen = self._terms_of(pattern, terms)
            if not np.isnan(rule.pinned[chosen]).all():
                raise UsageError(f"--penalty-factor and --p-for both set the penalty of {quoted(pattern)}", "give one")
            rule.factors[chosen] = factor
        if modelling.nonneg and count > MOST_CONSTRAINED_TERMS:
            message = f"the model has {count:,} terms, and the limit for --nonneg is {MOST_CONSTRAINED_TERMS:,}"
            raise DataError(message, "choose fewer with --features")
        return rule

    def _terms_of(self, pattern: str, terms: Terms) -> Mask:
        return terms.per_term([feature.name in self.columns[pattern] for feature in terms.features])
