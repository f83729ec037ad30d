"""The block of a number column."""

from typing import NamedTuple


class Number(NamedTuple):
    """One term: the column as it is. A design takes all of these from a batch at once."""

    name: str

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.name,)

    @property
    def term_names(self) -> tuple[str, ...]:
        return (self.name,)
