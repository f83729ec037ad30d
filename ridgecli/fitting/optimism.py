"""What validation cannot see: the rates were learned, and the blocks chosen, on the rows that it holds out."""

from ridgecli.data.dataset import Dataset
from ridgecli.linalg.solve import Solution
from ridgecli.options import Options


def tuning_charge(dataset: Dataset, solution: Solution, options: Options) -> float:
    return 1.0
