"""A table read as a model's training table was: the same logarithms, dates, decimal marks and levels."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from ridgecli.arrays import Matrix
from ridgecli.data.rows import with_logarithms
from ridgecli.design.levels import Levels
from ridgecli.design.number import Number
from ridgecli.model.fit import Training
from ridgecli.model.predictor import Predictor
from ridgecli.options import Options
from ridgecli.tables.arrow import Strings
from ridgecli.tables.csv.source import Expectation
from ridgecli.tables.table import Table
from ridgecli.tables.values.batch import Batch
from ridgecli.tables.values.decoder import Decoded, Selection
from ridgecli.tables.values.identity import MISSING, Identity, aliases, identity, remembered
from ridgecli.tables.values.labels import Labels
from ridgecli.tables.values.lookup import Lookup
from ridgecli.tables.values.written import Written
from ridgecli.vocabulary import Vocabulary

# Stands for every level that no fit has. No cell is read as this.
_NEW = "\0new"


class _KnownLevels:
    """Of one text column, over all the fits."""

    def __init__(self, cells: Sequence[str], spellings: Sequence[str], rule: Identity, has_aliases: bool) -> None:
        self.levels, self.rule = Vocabulary(), rule
        self.of_spelling, self.lookup = self.levels.add(cells), Lookup(spellings)
        self.had_gaps = MISSING in self.levels.names
        self.aliases = aliases(self.levels.names) if has_aliases else {}
        self.new = self.levels.add([MISSING, _NEW])[1]

    def labels(self, cells: Strings) -> Labels:
        found = self.lookup.find(cells)
        others = self.levels.find([self.aliases.get(level, level) for level in map(self.rule, found.others.levels)])
        others[others < 0] = self.new
        known = found._replace(numbers=np.where(found.numbers < 0, -1, self.of_spelling[found.numbers]))
        return Labels.of_vocabulary(self.levels, known.numbered(others))


class Inputs:
    def __init__(self, predictors: Sequence[Predictor], training: Training, options: Options) -> None:
        predictor = predictors[0]
        self.design, self.training, self.options = predictor.design, training, options
        self.identity = remembered(identity(options.na, training.has_exact_levels))
        blocks = [
            block for own in predictors for fit in own.fits for block in fit.design.blocks if isinstance(block, Levels)
        ]
        self._known = {}
        for name in self.design.texts:
            cells = [cell for block in blocks if block.name == name for cell in block.cells]
            # A level that a further --na makes a gap must not be found by its spelling.
            spellings = [level for block in blocks if block.name == name for level in block.levels]
            if options.na != training.na:
                spellings = []
            self._known[name] = _KnownLevels(cells, spellings, self.identity, not training.has_exact_levels)
        if training.by:
            groups = [group for own in predictors for group in own.groups]
            self._known[training.by] = _KnownLevels(groups, [], self.identity, not training.has_exact_levels)
        self._lines = [block for block in self.design.blocks if isinstance(block, Number)]
        self._logged = [line.name for line in self._lines if line.is_logged]
        sizes = np.fmax.reduce(
            [np.fmax(-fit.per_term.low, fit.per_term.high)[fit.design.is_number] for fit in predictor.fits]
        )
        self._written = {
            line.name: Written(
                training.decimal, training.units.get(line.name, ""), math.exp(size) if line.is_logged else size
            )
            for line, size in zip(self._lines, sizes.tolist(), strict=True)
        }

    @property
    def expectation(self) -> Expectation:
        names = [*self.design.numbers[:50], *self.design.texts]
        return Expectation(names, keep_blank=True, separator=self.training.separator, decimal=self.training.decimal)

    def selection(
        self, table: Table, targets: Mapping[str, float], weights: str | None, others: Sequence[str]
    ) -> Selection:
        """`targets` has the size of each one's largest value."""
        training = self.training
        written = self._written | {
            name: Written(training.decimal, training.units.get(name, ""), size) for name, size in targets.items()
        }
        # A column of 0 and 1 may come back as true and false.
        booleans = [
            name
            for name, own in written.items()
            if (own.size == 1 or name in targets) and table.column(name, "the model").boolean
        ]
        return Selection(
            numbers=[*self.design.numbers, *targets, *filter(None, [weights])],
            labels=[*self.design.texts, *filter(None, [training.by])],
            others=others,
            booleans=booleans,
            dates={line.name: line.date_format for line in self._lines if line.date_format},
            written=written,
            has_exact_levels=training.has_exact_levels,
        )

    def batch(self, decoded: Decoded) -> tuple[Batch, Matrix]:
        """The features, and the other number columns."""
        names = self.design.numbers
        numbers, rest = decoded.numbers[:, : len(names)], decoded.numbers[:, len(names) :]
        numbers = with_logarithms(names, numbers, self._logged, (), np.ones(len(numbers), bool), decoded)
        labels = {name: self._known[name].labels(cells) for name, cells in decoded.labels.items()}
        batch = Batch(names, numbers, labels, by=labels.get(self.training.by or ""))
        if self.options.missing_in_prediction == "error":
            self._refuse_gaps(batch, decoded)
        return batch, rest

    def _refuse_gaps(self, batch: Batch, decoded: Decoded) -> None:
        """An empty text cell is no gap where training had such cells too."""
        gaps = dict(zip(batch.names, np.isnan(batch.numbers).T, strict=True))
        gaps |= {name: batch.labels[name].is_missing() for name in self.design.texts if not self._known[name].had_gaps}
        for name, rows in gaps.items():
            decoded.refuse(name, rows, "is a gap", "fill it, or leave out --missing error")
