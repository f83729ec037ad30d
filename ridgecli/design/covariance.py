"""The covariance of a design's terms, from the summary of their rows."""

from itertools import combinations, compress

import numpy as np

from ridgecli.arrays import Indices, Matrix, Vector
from ridgecli.design.design import MANY_LEVELS, Design
from ridgecli.moments.column_moments import ColumnMoments
from ridgecli.moments.cross_products import EPSILON, CrossProducts, square_root, well_conditioned
from ridgecli.moments.level_sums import Joint, LevelMoments, SparseJoint, as_matrix
from ridgecli.moments.sparse import Crossing, SparseCovariance, SparseProducts
from ridgecli.moments.summary import Summary
from ridgecli.vocabulary import positions


def covariance(design: Design, summary: Summary, fills: Vector | None = None) -> tuple[ColumnMoments, CrossProducts]:
    """Of the terms and then the target. Gaps hold `fills`, which has an entry for each, or else their own mean."""
    places = np.flatnonzero(np.append(~design.is_coded, True))
    means = summary.columns.means if fills is None else fills[places]
    numbers, levels, offset = summary.refilled(means, np.empty(0, np.intp), np.empty(0))
    numbers = numbers.mapped(lambda matrix: matrix / np.sqrt(summary.weight))
    needs_root = summary.keep_factor and not well_conditioned(numbers.gram)
    own = summary.columns._replace(means=means + offset)
    if not design.coded:
        return own, CrossProducts(numbers.root()) if needs_root else CrossProducts.from_products(numbers.gram)
    width = design.terms + 1
    columns, matrix = _expanded(own, places, width), np.zeros((width, width))
    matrix[np.ix_(places, places)] = numbers.gram
    _enter_levels(design, levels, summary.weight, places, columns, matrix)
    return columns, _root(numbers, matrix, places) if needs_root else CrossProducts.from_products(matrix)


def _expanded(own: ColumnMoments, places: Indices, width: int) -> ColumnMoments:
    columns = ColumnMoments(np.zeros(width, np.longdouble), *np.zeros((3, width)))
    for expanded, values in zip(columns, own, strict=True):
        expanded[places] = values
    return columns


def sparse_covariance(
    design: Design, summary: Summary, fills: Vector | None = None
) -> tuple[ColumnMoments, SparseProducts]:
    """As `covariance`, for a design with many levels."""
    numbers, width = np.flatnonzero(np.append(~design.is_coded, True)), design.terms + 1
    means = summary.columns.means if fills is None else fills[numbers]
    products, levels, offset = summary.refilled(means, np.empty(0, np.intp), np.empty(0))
    columns = _expanded(summary.columns._replace(means=means + offset), numbers, width)
    places, shares, with_numbers = {}, np.zeros(width), np.zeros((width, len(numbers)))
    for block, span in design.coded:
        own = levels.columns[block.name]
        place = places[block.name] = span.start + positions(own.levels, block.cells)
        shares[place], with_numbers[place] = own.weights / own.weights.sum(), own.sums / summary.weight
        columns.means[place], columns.low[place], columns.high[place] = shares[place], len(place) == 1, 1
    crossings = [
        _crossing(places[first], places[second], joint)
        for (first, second), joint in levels.select(places).pairs.items()
    ]
    is_few = _blocks_with_few_levels(design)
    few = np.flatnonzero(np.append(design.per_term(is_few), True))
    among_few = covariance(
        Design(list(compress(design.blocks, is_few))), summary, None if fills is None else fills[few]
    )[1].gram
    whole = SparseCovariance(
        numbers, products.gram / summary.weight, with_numbers, shares, crossings, summary.weight, few, among_few
    )
    return columns, SparseProducts.of(whole)


def _crossing(down: Indices, across: Indices, joint: Joint) -> Crossing:
    if not isinstance(joint, SparseJoint):
        return Crossing(down, across, joint, joint.T)
    # By rows of the larger column, so that what is reached at random is small enough for the processor's cache.
    weights = joint.as_array()
    if len(down) < len(across):
        down, across, weights = across, down, weights.T
    # A product with a vector does not need repeated entries added up, which would take a sort.
    weights.has_canonical_format = True
    return Crossing(down, across, rows := weights.tocsr(), rows.T)


def _blocks_with_few_levels(design: Design) -> list[bool]:
    """The numbers, and the smallest coded blocks for as long as they stay few."""
    sizes = design.sizes * design.is_coded[design.starts]
    order, is_few = np.argsort(sizes, kind="stable"), np.zeros(len(sizes), bool)
    is_few[order] = np.cumsum(sizes[order]) <= MANY_LEVELS * 2 // 3
    return list(map(bool, is_few))


def _enter_levels(
    design: Design, levels: LevelMoments, weight: float, numbers: Indices, columns: ColumnMoments, matrix: Matrix
) -> None:
    """Fill in the coded blocks' part of `columns` and `matrix`."""
    seen, places, shares = {}, {}, {}
    for block, span in design.coded:
        name, column = block.name, levels.columns[block.name]
        seen[name] = np.flatnonzero(column.weights)
        place = places[name] = span.start + positions(column.levels, block.cells)[seen[name]]
        share = shares[name] = column.weights[seen[name]] / column.weights.sum()
        columns.means[place], columns.low[place], columns.high[place] = share, len(place) == 1, 1
        means = columns.means[span].astype(float)
        np.multiply.outer(-means, means, out=matrix[span, span])
        matrix[place, place] += share
        with_numbers = column.sums[seen[name]] / weight
        matrix[np.ix_(place, numbers)], matrix[np.ix_(numbers, place)] = with_numbers, with_numbers.T
    for first, second in combinations(sorted(places), 2):
        joint = as_matrix(levels.pairs[first, second])[np.ix_(seen[first], seen[second])] / weight
        joint -= np.outer(shares[first], shares[second])
        matrix[np.ix_(places[first], places[second])] = joint
        matrix[np.ix_(places[second], places[first])] = joint.T


def _root(numbers: CrossProducts, matrix: Matrix, places: Indices) -> CrossProducts:
    """Extend the number columns' root over the other terms, so that nearly collinear numbers keep their digits."""
    others = np.setdiff1d(np.arange(len(matrix)), places)
    scales = np.sqrt(np.abs(matrix.diagonal()))
    units = np.where(scales[places] > 0, scales[places], 1.0)
    _, singular, right = np.linalg.svd(numbers.root() / units, full_matrices=False)
    kept = singular > 64 * EPSILON * singular.max(initial=0)
    singular, right = singular[kept, None], right[kept]
    explained = right @ (matrix[np.ix_(places, others)] / units[:, None]) / singular
    remainder = square_root(matrix[np.ix_(others, others)] - explained.T @ explained, scales[others])
    root = np.zeros((len(right) + len(remainder), len(matrix)))
    root[: len(right), places] = singular * right * scales[places]
    root[:, others] = np.vstack([explained, remainder])
    return CrossProducts(root)
