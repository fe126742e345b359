"""Captions from a table."""

import re
import unicodedata
from pathlib import Path

from limbwise.captions.matching import TakeIndex
from limbwise.captions.records import Caption, Found, Kind, Problem, tidy
from limbwise.captions.times import ABSENT, parse_range
from limbwise.errors import LimbwiseError
from limbwise.formats.table import read_table
from limbwise.formats.table_header import Row


def _time_names(*words: str) -> list[str]:
    units = "", "_s", "_sec", "_secs", "_seconds", "_in_seconds", "_mm_ss", "_hh_mm_ss"
    names = [word + time + unit for word in words for time in ("", "_time", "time") for unit in units]
    return names + [f"{time}_{word}" for word in words for time in ("time", "t")]


SYNONYMS = {
    "file": [
        *("filename", "file_name", "filepath", "file_path", "path", "files", "motion_file", "bvh", "bvh_file"),
        *("take", "take_name", "motion", "motion_name", "animation", "name", "id", "clip", "clip_name"),
    ],
    "caption": [
        *("captions", "caption_1", "caption1", "description", "descriptions", "text", "texts", "prompt", "sentence"),
        *("annotation", "annotations", "label", "labels", "desc", "action"),
    ],
    "clip": ["clip_name", "animation", "animation_name"],
    "start": _time_names("start", "begin", "from", "in"),
    "end": _time_names("end", "stop", "to", "out"),
    "split": ["set", "subset", "partition"],
    "group": ["group_id", "group_name"],
}
SPLIT_NAMES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "validate", "dev", "development"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}
FORMULA_GUARD = re.compile(r"^'(?='*[-+=@])")
"""The apostrophe that stops a spreadsheet from running a cell."""
_EDGE = "(start|begin|from|in|end|stop|to|out)"
_OTHER_TIME = re.compile(
    rf"{_EDGE}_?(time_?)?(in_)?(frames?(_\w+)?|ms|msecs?|milliseconds|mins?|minutes)|frame_?{_EDGE}"
)
_LENGTH = re.compile(r"(duration|length)(_s|_secs?|_seconds)?")


def read_rows(path: Path) -> list[Row]:
    return read_table(path, ("file", "caption"), SYNONYMS, prose="caption")


def add_table(found: Found, path: Path, folder: str, index: TakeIndex) -> None:
    """Add the rows of the table at `path`, which is in `folder` of the library."""
    for row in read_rows(path):
        _refuse_other_times(row, path)
        _add_row(found, row, path, folder, index)


def _refuse_other_times(row: Row, path: Path) -> None:
    """Ignoring such a column would give a part's caption to the whole take."""
    if row["end"]:
        return
    for column, value in row.cells.items():
        if value.lower() in ABSENT:
            continue
        if row["start"] and "end" not in row.cells and _LENGTH.fullmatch(column):
            reason = f"the column {column!r} is not read. Say where the caption stops in a column named 'end'."
            raise LimbwiseError(reason, path, row.line)
        if not row["start"] and _OTHER_TIME.fullmatch(column):
            reason = f"the column {column!r} is not in seconds. Give seconds in columns named 'start' and 'end'."
            raise LimbwiseError(reason, path, row.line)


def _add_row(found: Found, row: Row, path: Path, folder: str, index: TakeIndex) -> None:
    def report(kind: Kind, reason: str, take: str | None = None) -> None:
        found.problems.append(Problem(kind, reason, path, row.line, take))

    name = FORMULA_GUARD.sub("", row["file"])
    if not name:
        return report("caption_without_take", "the row names no file; fill in its 'file' cell")
    takes = index.match(name, folder)
    if len(takes) > 1 and row["clip"]:
        name = f"{name}#{row['clip']}"
        takes = index.match(name, folder)
    if not takes:
        return report("caption_without_take", f"the library has no take {name!r}; mend the name or remove the row")
    if len(takes) > 1:
        return report("caption_without_take", f"{name!r} could be {takes[0]} or {takes[1]}; write one of them in full")
    [take] = takes

    split = SPLIT_NAMES.get(unicodedata.normalize("NFKC", row["split"]).lower().rstrip("."))
    if not split and row["split"].lower() not in ABSENT:
        report("bad_split", f"{row['split']!r} is not a split; write train, val or test", take)
    found.assign(take, split, None if row["group"].lower() in ABSENT else tidy(row["group"]), path, row.line)

    try:
        start, end = parse_range(row["start"], row["end"])
    except ValueError as error:
        return report("bad_time_range", str(error), take)
    cells = [cell for column, cell in row.cells.items() if re.fullmatch(r"caption_?\d*", column)]
    texts = [tidy(FORMULA_GUARD.sub("", cell)) for cell in cells if cell.lower() not in ABSENT]
    if not texts:
        report("bad_caption", "the caption is empty; write one or remove the row", take)
    for text in texts:
        if any(map(str.isalpha, text)) and not re.fullmatch(r"#(N/A|[A-Z/0]+[!?])", text):
            found.captions.append(Caption(take, text, start, end, path=path, line=row.line))
        else:
            report("bad_caption", f"the caption {text[:40]!r} has no words; say what the take shows", take)
    return None
