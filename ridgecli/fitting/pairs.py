"""The pairs that a trial fit's residuals call for."""

import math
from collections import Counter
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from ridgecli.arrays import Matrix
from ridgecli.design import choices
from ridgecli.design.basis import Basis
from ridgecli.design.margins import Cycle, Indicators, Margin
from ridgecli.fitting.screening import pair_scores
from ridgecli.fitting.trial import Trial
from ridgecli.tables.values.batch import Batch

MOST_SIDES, SCREENED_WAVES, SCREENED_LEVELS = 60, 3, 30
LEAST_IDS, DF_PER_ID = 20, 0.4
TERMS_PER_PAIR, WAVES_PER_SIDE, LEAST_SCORE, NEAR_COPY = 150, 12, 1.5, 0.95


def likely_pairs(trial: Trial, curves: Sequence[Margin], texts: Collection[str]) -> Iterator[Basis]:
    """Best first. The more pairs there are to try, the higher the best of them scores by chance, and so the bar."""
    sides = _best_sides(trial, curves, texts)
    if len(sides) < 2:
        return
    coarse = [_coarse(trial.batch, side) for side in sides]
    scores = np.triu(pair_scores(coarse, trial.residuals), 1)
    leading = np.array([own[0] / (np.linalg.norm(own[0]) or 1) for own in coarse])
    alike = np.abs(leading @ leading.T) > NEAR_COPY
    bar = max(LEAST_SCORE, math.log(math.comb(len(sides), 2)))
    found: list[tuple[int, int]] = []
    for first, second in sorted(np.argwhere(scores > bar).tolist(), key=lambda at: -scores[at[0], at[1]]):
        # Near copies of a pair wait for the next round, by when the residuals show whether they add anything.
        is_copy = any(alike[first, one] and alike[second, other] for pair in found for one, other in (pair, pair[::-1]))
        if sides[first].name != sides[second].name and not is_copy:
            found.append((first, second))
            yield _pair(trial.batch, sides[first], sides[second])


def _best_sides(trial: Trial, curves: Sequence[Margin], texts: Collection[str]) -> list[Margin]:
    """Those of the columns and cycles that matter most."""
    sides = [*curves, *(block.margins[0] for block in trial.design.bases if block.kind == "cycle")]
    as_levels, importances = list(texts), Counter[str]()
    for block, importance, df in zip(trial.design.blocks, trial.importances.tolist(), trial.df, strict=True):
        importances.update(dict.fromkeys(block.effect, importance))
        # A number whose many values each have an effect of their own is an id.
        if block.kind == "values" and len(block.term_names) > LEAST_IDS and df > DF_PER_ID * len(block.term_names):
            as_levels += block.columns
    sides += filter(None, (_indicators(trial.batch, name, TERMS_PER_PAIR) for name in as_levels))
    kept = sorted(sides, key=lambda side: -importances[side.name])[:MOST_SIDES]
    return [side for side in sides if side in kept]


def _indicators(batch: Batch, name: str, most: int) -> Indicators | None:
    labels = batch.as_labels(name)
    rows = dict(zip(labels.levels, np.bincount(labels.codes).tolist(), strict=True))
    return choices.indicators(batch, name, rows, most)


def _smaller(batch: Batch, side: Margin, most: int) -> Margin:
    """With its smoothest waves, or its commonest levels."""
    if isinstance(side, Indicators) and side.of == "level" and side.size > most:
        return _indicators(batch, side.column, max(most, 2)) or side
    return side.coarser(min(most, WAVES_PER_SIDE))


def _coarse(batch: Batch, side: Margin) -> Matrix:
    if isinstance(side, Indicators):
        return _smaller(batch, side, SCREENED_LEVELS).encode(batch)
    waves = side.coarser(SCREENED_WAVES * (2 if isinstance(side, Cycle) else 1))
    assert waves.orders is not None
    return waves.encode(batch) / waves.orders[:, None]


def _pair(batch: Batch, first: Margin, second: Margin) -> Basis:
    """Waves give way to levels, and many levels to few, until the pair is small enough."""
    firm, yielding = sorted((first, second), key=lambda side: side.size if isinstance(side, Indicators) else math.inf)
    is_first = firm is first
    firm = _smaller(batch, firm, math.isqrt(TERMS_PER_PAIR) if isinstance(yielding, Indicators) else TERMS_PER_PAIR)
    yielding = _smaller(batch, yielding, TERMS_PER_PAIR // len(firm.labels))
    return Basis((firm, yielding) if is_first else (yielding, firm))
