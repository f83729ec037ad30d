"""A fit, and what it was made from."""

from typing import NamedTuple

from ridgecli.data.dataset import Dataset
from ridgecli.fitting.validation import PathOf, Validator
from ridgecli.linalg.solve import Solution
from ridgecli.model.fit import Fit


class Fitted(NamedTuple):
    fit: Fit
    dataset: Dataset
    solution: Solution
    validator: Validator
    path_of: PathOf  # for a fold's training rows
