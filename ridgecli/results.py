"""What every job's result can do in Python."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    import pandas as pd

# Or a notebook would read the dollar signs in users' names as mathematics.
_AS_TEXT = "tex2jax_ignore mathjax_ignore"


class Result(ABC):
    @property
    @abstractmethod
    def headline(self) -> str: ...

    @property
    @abstractmethod
    def notes(self) -> Sequence[str]:
        """What the command prints on standard error."""

    @abstractmethod
    def columns(self) -> dict[str, Any]:
        """The table that `--format csv` prints, column by column."""

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.columns())

    def _shown(self) -> "pd.DataFrame":
        return self.to_frame()

    def __repr__(self) -> str:
        return f"{self.headline}\n{self._shown().to_string(index=False, max_rows=40, na_rep='')}"

    def _repr_html_(self) -> str:
        lines = "".join(f"<p class='{_AS_TEXT}'>{escape(line)}</p>" for line in (self.headline, *self.notes))
        return lines + self._shown().to_html(index=False, max_rows=60, na_rep="", classes=_AS_TEXT)


def stack_columns(tables: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """The tables one below the other. A column is a numpy array, a list or an Arrow array."""
    stacked: dict[str, Any] = {}
    for name, first in tables[0].items():
        parts = [table[name] for table in tables]
        if isinstance(first, np.ndarray):
            stacked[name] = np.concatenate(parts)
        else:
            stacked[name] = [cell for part in parts for cell in (part if isinstance(part, list) else part.to_pylist())]
    return stacked
