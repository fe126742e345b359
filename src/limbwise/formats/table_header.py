"""A table's header, and its rows by column name."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from limbwise.errors import LimbwiseError

HEADER_ROWS = 30
"""How far down the header may stand."""

Record = tuple[int, list[str]]
"""A line number and the cells that start there."""


@dataclass(frozen=True)
class Row:
    line: int
    cells: dict[str, str]
    """By column name, in lower case with `_` between words. Values are stripped of padding."""

    @classmethod
    def of(cls, line: int, names: Sequence[str], cells: Sequence[str]) -> Self:
        padded = [*cells, *[""] * (len(names) - len(cells))]
        return cls(line, {name: cell.strip() for name, cell in zip(names, padded, strict=False) if name})

    def __getitem__(self, column: str) -> str:
        """The cell's text; empty where the table has no such column."""
        return self.cells.get(column, "")


@dataclass(frozen=True)
class Columns:
    """The columns that a reader wants of the table at `path`."""

    path: Path
    required: Collection[str]
    synonyms: Mapping[str, Sequence[str]]

    def names(self, cells: Sequence[str]) -> list[str]:
        """A header's cells as `Row` names them, with the best synonym for each column replaced by its name."""
        names = ["_".join(re.findall(r"[^\W_]+", cell.lower())) for cell in cells]
        for column, others in self.synonyms.items():
            if best := next((name for name in (column, *others) if name in names), None):
                names = [column if name == best else name for name in names]
        return names

    def header(self, records: Sequence[Record]) -> tuple[int, list[str]] | None:
        """The header's line and names. The fullest candidate wins, as a title may be a column's name too."""
        named = [(line, self.names(cells)) for line, cells in records[:HEADER_ROWS]]
        found = [(line, names) for line, names in named if set(self.required) <= set(names)]
        if not found:
            return None
        line, names = max(found, key=lambda header: sum(map(bool, header[1])))
        for column in (*self.required, *self.synonyms):
            if names.count(column) > 1:
                raise LimbwiseError(f"two columns are named {column!r}. Rename or remove one.", self.path, line)
        return line, names

    def missing(self, records: Sequence[Record]) -> LimbwiseError:
        wanted = " and ".join(map(repr, self.required))
        if not records:
            return LimbwiseError(f"the table is empty. It needs a header row with {wanted}.", self.path)
        line, cells = max(records[:HEADER_ROWS], key=lambda row: len({*self.names(row[1])} & {*self.required}))
        seen = ", ".join(cells)[:80]
        return LimbwiseError(f"no header row names {wanted} (this row has {seen!r}). Add or mend it.", self.path, line)
