"""Tables as people save them: CSV, TSV, spreadsheets and JSON Lines."""

import datetime as dt
import json
import math
import re
import zipfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

from limbwise.errors import LimbwiseError
from limbwise.formats.limits import check_file
from limbwise.formats.table_delimited import delimited_rows
from limbwise.formats.table_header import Columns, Record, Row
from limbwise.formats.text import read_text

SPREADSHEETS = (".xlsx", ".xlsm", ".xls", ".ods")
JSON_LINES = (".jsonl", ".ndjson")
TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", *SPREADSHEETS, *JSON_LINES)

MAX_BYTES = 256 << 20
"""Of a table, unpacked."""
MAX_CELLS = 20_000_000
"""Of a sheet, from its first cell to its last."""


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
    columns = Columns(path, required, synonyms or {})
    suffix = path.suffix.lower()
    check_file(path)
    if path.stat().st_size > MAX_BYTES:
        raise _too_large(path)
    if suffix in SPREADSHEETS:
        rows = _spreadsheet(path, columns)
    else:
        lines = re.split(r"(?<=\n)", read_text(path))  # str.splitlines also breaks at U+2028 and the like
        objects = suffix in JSON_LINES
        rows = _json_lines(path, lines, columns) if objects else delimited_rows(path, lines, columns, prose)
    # Tables that were joined repeat their header.
    return [row for row in rows if any(row[column].lower() != column for column in required)]


def _too_large(path: Path) -> LimbwiseError:
    return LimbwiseError(f"a table may hold {MAX_BYTES >> 20} MB and {MAX_CELLS:,} cells. Split this one.", path)


def _spreadsheet(path: Path, columns: Columns) -> Iterator[Row]:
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
    return (Row.of(line, names, cells) for line, cells in sheets[name] if line > header_line)


def _json_lines(path: Path, lines: Sequence[str], columns: Columns) -> Iterator[Row]:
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
            yield Row.of(line, list(item), [_text(value) for value in item.values()])


def _text(value: object) -> str:
    """A typed cell as it would be typed; times become seconds, and a list has bars between its items."""
    match value:
        case None:
            return ""
        case float() if math.isnan(value):  # Python's JSON for an empty cell of a data frame
            return ""
        case list():
            return " | ".join(_text(str(item)) for item in value)
        case float() if value.is_integer():
            return str(int(value))
        case dt.time():
            return _text(dt.datetime.combine(dt.date.min, value) - dt.datetime.min)
        case dt.timedelta():
            return _text(value.total_seconds())
    return str(value).encode(errors="replace").decode()  # JSON can spell half of a surrogate pair
