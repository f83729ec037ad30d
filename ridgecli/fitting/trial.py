"""A fit to the sample that grows block by block. Its residuals show what to add next."""

from collections.abc import Collection, Sequence
from itertools import groupby

import numpy as np

from ridgecli import solvers
from ridgecli.arrays import Mask, Matrix, Vector
from ridgecli.design.basis import Basis
from ridgecli.design.design import Block, Design
from ridgecli.design.levels import Levels
from ridgecli.design.number import Number
from ridgecli.fitting.evidence import Part, learn
from ridgecli.linalg.inverse import InverseSolution
from ridgecli.linalg.problem import Problem
from ridgecli.moments.column_moments import ColumnMoments, centre
from ridgecli.moments.cross_products import CrossProducts
from ridgecli.tables.values.batch import Batch

# What a trial holds of the plain blocks, so that it can be solved again and again.
MOST_LINES, MOST_LEVELS = 400, 700
# An error under this share of the target's variance is rounding.
EXACT = 1e-10
# A fit that has seen some rows does better on them for that alone.
SEEN_ADVANTAGE = 2.5


class Trial:
    def __init__(self, batch: Batch) -> None:
        """The batch's last number column is the target."""
        self.batch, self.design = batch, Design([])
        self.shares = (
            np.full(batch.rows, 1 / batch.rows) if batch.weights is None else batch.weights / batch.weights.sum()
        )
        self.rows = 1 / float(self.shares @ self.shares)
        self._target_moments, self._target = self._centred(batch.numbers[:, -1:].copy())
        self._moments: list[ColumnMoments] = []
        self._terms: list[Matrix] = []
        # The products among the terms that were there before are kept, which is most of the work.
        self._gram, self._with_target = np.empty((0, 0)), np.empty(0)
        self._strengths: Vector = np.empty(0)
        self.residuals: Vector = self._target[:, 0] * np.sqrt(self.shares)  # each times its row's share
        self._variance = self.noise = float(np.square(self._target).sum())
        self.importances: Vector = np.empty(0)  # per block
        self.df: Vector = np.empty(0)

    @property
    def is_exact(self) -> bool:
        return self.noise <= EXACT * self._variance

    def _centred(self, matrix: Matrix) -> tuple[ColumnMoments, Matrix]:
        moments, _ = centre(matrix, self.batch.weights)
        matrix *= np.sqrt(self.shares)[:, None]
        return moments, matrix

    def add(self, blocks: Sequence[Block]) -> None:
        """Refit with these blocks too."""
        if not blocks:
            return
        for own in (Design(list(alike)) for _, alike in groupby(blocks, lambda block: isinstance(block, Basis))):
            self._extend(own)
        self._fit()

    def _extend(self, new: Design) -> None:
        encoded = new.encode(self.batch)
        new = new.closed({name: coded.levels for name, coded in encoded.coded.items()})
        moments, terms = self._centred(new.matrix(encoded, is_spare=True)[:, : new.terms])
        across = np.vstack([np.empty((0, new.terms)), *(earlier.T @ terms for earlier in self._terms)])
        self._gram = np.block([[self._gram, across], [across.T, terms.T @ terms]])
        self._with_target = np.append(self._with_target, self._target[:, 0] @ terms)
        self._moments.append(moments)
        self._terms.append(terms)
        self.design = Design([*self.design.blocks, *new.blocks])

    def _errors(self, weights: Vector, rows: Mask | slice) -> Vector:
        parts = np.split(weights, np.cumsum([terms.shape[1] for terms in self._terms[:-1]], dtype=int))
        errors: Vector = self._target[rows, 0] - sum(
            terms[rows] @ own for terms, own in zip(self._terms, parts, strict=True)
        )
        return errors

    def refit_serves_gaps(self, column: str) -> bool:
        """Whether the fit without the column predicts its gaps about as well as this one, which has seen them."""
        rows, problem, route = np.isnan(self.batch.column(column)), self._solution.problem, self._solution.direct
        mostly_gaps = np.isnan(self.batch.numbers[rows]).mean(axis=0) > 0.5
        absent = {name for name, is_absent in zip(self.batch.names, mostly_gaps, strict=True) if is_absent}
        is_lost = self.design.per_term(
            [block.kind != "gap" and not absent.isdisjoint(block.columns) for block in self.design.blocks]
        )
        lost = np.flatnonzero(is_lost[problem.active])
        # Holding these terms at zero moves the others along their columns of the inverse.
        assert isinstance(route, InverseSolution)
        moves = route.inverse.root.T @ route.inverse.root[:, lost]
        refitted = route.coefficients - moves @ np.linalg.solve(moves[lost], route.coefficients[lost])
        errors = [
            self._errors(problem.in_data_units(own[:, None])[:, 0], rows) for own in (refitted, route.coefficients)
        ]
        return bool(errors[0] @ errors[0] < SEEN_ADVANTAGE * (errors[1] @ errors[1]))

    def _fit(self) -> None:
        columns = ColumnMoments(*map(np.concatenate, zip(*self._moments, self._target_moments, strict=True)))
        products = np.block([[self._gram, self._with_target[:, None]], [self._with_target, self._variance]])
        problem = Problem.from_covariance(columns, CrossProducts.from_products(products), self.batch.rows, 1, True)
        self._strengths, [solution] = learn(
            [Part(problem, self.design, self.rows)], solvers.correlation_ridge, self._strengths
        )
        weights = solution.coefficients / problem.sigma
        self._solution = solution
        self.residuals = self._errors(weights, np.s_[:]) * np.sqrt(self.shares)
        self.noise = max(solution.route.mse, EXACT * self._variance)
        term_df, spans = solution.term_df, self.design.spans
        self.df = np.array([term_df[span].sum() for span in spans])
        self.importances = np.sqrt(np.abs([weights[span] @ self._gram[span, span] @ weights[span] for span in spans]))


def start_trial(batch: Batch, needed: Collection[str]) -> tuple[Trial, list[Block]]:
    """An empty trial, and its plain blocks: the needed lines, and those most correlated with the target.

    The group counts as a text column. One of many levels stands in as the mean target of the level's other rows.
    """
    target, names = batch.numbers[:, -1] - batch.numbers[:, -1].mean(), batch.names[:-1]
    lines, others = dict(zip(names, batch.numbers.T, strict=False)), {}
    if len(lines) > MOST_LINES:
        features = batch.numbers[:, :-1].copy()
        centre(features, None)
        correlations = np.abs(target @ features) / (np.linalg.norm(features, axis=0) + 1e-300)
        weak = (names[at] for at in np.argsort(-correlations, kind="stable")[MOST_LINES:])
        others = {name: lines.pop(name) for name in weak if name not in needed}
    # No column's name starts with a NUL.
    labels, texts, levels = dict(batch.labels) | ({"\0": batch.by} if batch.by else {}), [], 0
    for name, column in sorted(labels.items(), key=lambda item: len(item[1].levels)):
        if (levels := levels + len(column.levels)) <= MOST_LEVELS:
            texts.append(name)
        else:
            codes = column.codes
            lines[f"\0\0{name}"] = (np.bincount(codes, target)[codes] - target) / (np.bincount(codes)[codes] + 1)
    columns = lines | others | {batch.names[-1]: batch.numbers[:, -1]}
    trial = Trial(Batch(tuple(columns), np.array(list(columns.values())).T, labels, batch.weights))
    return trial, [*map(Number, lines), *map(Levels, texts)]
