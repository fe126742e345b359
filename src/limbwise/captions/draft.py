"""A `captions.csv` for the user to go on with."""

import csv
import io
import re
from collections.abc import Iterable

from limbwise.captions.records import Caption


def draft_csv(captions: Iterable[Caption]) -> str:
    """A table that `find_captions` reads back, and in which a spreadsheet finds no formula to run."""
    rows = [(c.take, c.text, _time(c.start), _time(c.end), c.split or "", c.group or "") for c in captions]
    header = "file", "caption", "start", "end", "split", "group"
    used = [column for column in range(len(header)) if column < 2 or any(row[column] for row in rows)]
    text = io.StringIO()
    guarded = ([re.sub(r"^(?=\s*'*[-+=@])", "'", row[column]) for column in used] for row in (header, *rows))
    csv.writer(text, lineterminator="\n").writerows(guarded)
    return text.getvalue()


def _time(seconds: float | None) -> str:
    return "" if seconds is None else repr(seconds)
