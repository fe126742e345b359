"""Tables as people save them: CSV, TSV, spreadsheets and JSON Lines."""

import csv
import datetime as dt
import json
import re
import zipfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from limbwise.errors import LimbwiseError
from limbwise.formats.limits import check_file
from limbwise.formats.text import read_text

SPREADSHEETS = (".xlsx", ".xlsm", ".xls", ".ods")
JSON_LINES = (".jsonl", ".ndjson")
TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", *SPREADSHEETS, *JSON_LINES)

MAX_BYTES = 256 << 20
"""Of a table, unpacked."""
MAX_CELLS = 20_000_000
"""Of a sheet, from its first cell to its last."""
HEADER_ROWS = 30
"""How far down the header may stand."""

Record = tuple[int, list[str]]
"""A line number and the cells that start there."""


@dataclass(frozen=True)
class Row:
    line: int
    cells: dict[str, str]
    """By column name, in lower case with `_` between words. Values are stripped of padding."""

    def __getitem__(self, column: str) -> str:
        """The cell's text; empty where the table has no such column."""
        return self.cells.get(column, "")


def read_table(
    path: Path,
    required: Collection[str],
    synonyms: Mapping[str, Sequence[str]] | None = None,
    prose: str | None = None,
) -> list[Row]:
    """The rows below the header, which is the row that names the `required` columns. Empty rows are left out.

    `synonyms` gives other names for a column, best first. `prose` names the column whose text may hold commas that
    nobody quoted.
    """
    columns = _Columns(path, required, synonyms or {})
    suffix = path.suffix.lower()
    check_file(path)
    if path.stat().st_size > MAX_BYTES:
        raise _too_large(path)
    if suffix in SPREADSHEETS:
        return _spreadsheet(path, columns)
    lines = re.split(r"(?<=\n)", read_text(path))  # str.splitlines also breaks at U+2028 and the like
    return list(_json_lines(path, lines, columns) if suffix in JSON_LINES else _delimited(path, lines, columns, prose))


@dataclass(frozen=True)
class _Columns:
    path: Path
    required: Collection[str]
    synonyms: Mapping[str, Sequence[str]]

    def names(self, cells: Sequence[str]) -> list[str]:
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


def _row(line: int, names: Sequence[str], cells: Sequence[str]) -> Row:
    padded = [*cells, *[""] * (len(names) - len(cells))]
    return Row(line, {name: cell.strip() for name, cell in zip(names, padded, strict=False) if name})


def _too_large(path: Path) -> LimbwiseError:
    return LimbwiseError(f"a table may hold {MAX_BYTES >> 20} MB and {MAX_CELLS:,} cells. Split this one.", path)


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


def _delimited(path: Path, lines: Sequence[str], columns: _Columns, prose: str | None) -> Iterator[Row]:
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
                raise LimbwiseError(f"{reason}. Put quotes around values that hold {delimiter!r}.", path, line)
            yield _row(line, names, joined)


def _rejoin(cells: list[str], names: list[str], prose: str | None, delimiter: str, typed: str) -> list[str] | None:
    """The cells with a sentence put together again that unquoted delimiters cut up; None if that is not the fault."""
    width = max(index for index, name in enumerate(names, 1) if name)
    spills = any(map(str.strip, cells[width:]))
    if prose not in names:
        return None if any(map(str.strip, cells[len(names) :])) else cells
    first = names.index(prose)
    last = first + len(cells) - len(names)
    while last > first and not cells[last].strip():
        last -= 1
    pieces = cells[first : last + 1]
    # A stray delimiter at the end of a row also makes it too long, but a sentence has a space after its comma.
    if len(pieces) < 2 or not (spills or (delimiter + " ").join(pieces) in typed):
        return cells
    if not all(any(map(str.isalpha, piece)) for piece in pieces[1:]) and first < width - 1:
        return None if spills else cells  # they may be the halves of a number with a decimal comma
    return [*cells[:first], (" " if delimiter == "\t" else delimiter + " ").join(pieces), *cells[last + 1 :]]


def _spreadsheet(path: Path, columns: _Columns) -> list[Row]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum  # only spreadsheets pay for it

    sheets: dict[str, list[Record]] = {}
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                    raise _too_large(path)
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            for name in [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]:
                sheet = book.get_sheet_by_name(name, load_merged_cells=True)
                bottom, right = sheet.end or (0, 0)
                if (bottom + 1) * (right + 1) > MAX_CELLS:
                    raise _too_large(path)
                rows = [[_text(cell) for cell in row] for row in sheet.to_python(skip_empty_area=False)]
                merged = [] if path.suffix.lower() == ".ods" else sheet.merged_cell_ranges
                for (first, column), (last, _) in merged:  # a merged cell speaks for each of its rows
                    for row in rows[first + 1 : last + 1]:
                        row[column : column + 1] = rows[first][column : column + 1]
                sheets[name] = [(line, cells) for line, cells in enumerate(rows, 1) if any(map(str.strip, cells))]
    except (CalamineError, zipfile.BadZipFile) as error:
        reason = f"it cannot be read as a spreadsheet ({error}). Save it again as XLSX or CSV, with no password."
        raise LimbwiseError(reason, path) from error
    headers = {name: header for name, records in sheets.items() if (header := columns.header(records))}
    if not headers:
        raise columns.missing(next(filter(None, sheets.values()), []))
    if len(headers) > 1:
        raise LimbwiseError(f"the sheets {', '.join(map(repr, headers))} each hold such a table. Keep one.", path)
    [(name, (header_line, names))] = headers.items()
    return [_row(line, names, cells) for line, cells in sheets[name] if line > header_line]


def _json_lines(path: Path, lines: Sequence[str], columns: _Columns) -> Iterator[Row]:
    """A list in a required column gives a row for each of its items."""
    for line, text in enumerate(lines, 1):
        if not text.strip():
            continue
        try:
            record = json.loads(text)
        except (ValueError, RecursionError) as error:
            reason = f"this line is not JSON ({getattr(error, 'msg', 'too deep or too long')})"
            mend = "Write one whole object on each line, with no [ ] around them."
            raise LimbwiseError(f"{reason}. {mend}", path, line) from error
        values = dict(zip(columns.names(list(record)), record.values(), strict=True)) if type(record) is dict else {}
        if absent := [column for column in columns.required if column not in values]:
            raise LimbwiseError(f"this line is not an object with the key {absent[0]!r}. Add the key.", path, line)
        listed = next((column for column in columns.required if isinstance(values[column], list)), None)
        for item in [values] if listed is None else [values | {listed: value} for value in values[listed]]:
            if nested := [column for column in columns.required if isinstance(item[column], list | dict)]:
                raise LimbwiseError(f"{nested[0]!r} must be text or a list of texts.", path, line)
            yield _row(line, list(item), [_text(value) for value in item.values()])


def _text(value: object) -> str:
    """A typed cell as it would be typed; times become seconds."""
    match value:
        case None:
            return ""
        case float() if value.is_integer():
            return str(int(value))
        case dt.time():
            return _text(dt.datetime.combine(dt.date.min, value) - dt.datetime.min)
        case dt.timedelta():
            return _text(value.total_seconds())
    return str(value).encode(errors="replace").decode()  # JSON can spell half of a surrogate pair
