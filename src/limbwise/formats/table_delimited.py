"""Tables in text, with commas, semicolons, tabs or bars between their cells."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from limbwise.errors import LimbwiseError
from limbwise.formats.table_header import HEADER_ROWS, Columns, Record, Row


def delimited_rows(path: Path, lines: Sequence[str], columns: Columns, prose: str | None) -> Iterator[Row]:
    """The delimiter is the one that a `sep=` line states, or else the one that gives the widest header."""
    stated = re.match(r'\s*"?sep=([^"\r\n ])', lines[0], re.IGNORECASE)
    top = list(islice(((n, text) for n, text in enumerate(lines, 1) if text.strip(',;|" \t\r\n')), HEADER_ROWS))
    headers = {}
    for delimiter in stated[1] if stated else ",;\t|":
        with suppress(csv.Error):
            records = [(n, next(csv.reader([text], delimiter=delimiter, skipinitialspace=True))) for n, text in top]
            if header := columns.header(records):
                headers[delimiter] = header
    if not headers:
        raise columns.missing([(n, re.split(r"[,;\t|]", text.strip())) for n, text in top])
    delimiter, (header_line, names) = max(headers.items(), key=lambda item: len(item[1][1]))
    for line, cells in _records(path, lines, delimiter):
        if line > header_line:
            joined = _rejoin(cells, names, prose, delimiter, lines[line - 1])
            if joined is None:
                reason = f"the row has {len(cells)} cells and the header {len(names)}"
                mend = f"Remove a stray {delimiter!r}, or put quotes around values that hold one."
                raise LimbwiseError(f"{reason}. {mend}", path, line)
            yield Row.of(line, names, joined)


def _records(path: Path, lines: Sequence[str], delimiter: str) -> Iterator[Record]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            if reader.line_num > line:  # a quote left open would swallow the rows below it
                list(csv.reader(lines[line - 1 : reader.line_num], reader.dialect, strict=True))
            if any(map(str.strip, cells)):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        reason = 'a cell opens a quote (") and does not close it, or is too long. Close the quote, or remove it.'
        raise LimbwiseError(reason, path, line) from error


def _rejoin(cells: list[str], names: list[str], prose: str | None, delimiter: str, typed: str) -> list[str] | None:
    """The cells with a sentence put together again that unquoted delimiters cut up; None if that is not the fault."""
    width = max(index for index, name in enumerate(names, 1) if name)
    spills = any(map(str.strip, cells[width:]))
    as_they_are = None if any(map(str.strip, cells[len(names) :])) else cells
    if prose not in names:
        return as_they_are
    first = names.index(prose)
    last = first + len(cells) - len(names)
    while last > first and not cells[last].strip():
        last -= 1
    pieces = cells[first : last + 1]
    # A stray delimiter at the end of a row also makes it too long, but a sentence has a space after its comma.
    if len(pieces) < 2 or not (spills or (delimiter + " ").join(pieces) in typed):
        return as_they_are
    if not all(any(map(str.isalpha, piece)) for piece in pieces[1:]) and first < width - 1:
        return None if spills else cells  # they may be the halves of a number with a decimal comma
    return [*cells[:first], (" " if delimiter == "\t" else delimiter + " ").join(pieces), *cells[last + 1 :]]
