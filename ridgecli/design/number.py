"""The block of a number column."""

from typing import NamedTuple


class Number(NamedTuple):
    """One term: the column as it was read. A design takes all of these from a batch at once."""

    name: str
    is_logged: bool = False
    date_format: str | None = None  # if the column is dates, which are read as days since 1970

    @property
    def kind(self) -> str:
        return "line"

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.name,)

    @property
    def effect(self) -> tuple[str, ...]:
        return (self.name,)

    @property
    def term_names(self) -> tuple[str, ...]:
        return (f"log({self.name})" if self.is_logged else self.name,)
