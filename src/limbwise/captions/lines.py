"""Captions from a take's own text file: one a line, plain or as HumanML3D's `text#word/POS ...#start#end`."""

from pathlib import Path

from limbwise.captions.records import Caption, Found, Problem, tidy
from limbwise.captions.times import parse_range
from limbwise.errors import LimbwiseError
from limbwise.formats.text import read_text


def add_lines(found: Found, path: Path, take: str) -> None:
    """Add the captions in `path`. Validation, which knows the take's length, finds times past its end."""
    try:
        lines = read_text(path).splitlines()
    except LimbwiseError as error:
        found.problems.append(Problem("bad_caption", error.reason, path, error.line, take))
        return
    for line, typed in enumerate(lines, 1):
        fields = typed.rsplit("#", 3)
        text, tagged, start, end = fields if len(fields) == 4 and "/" in fields[1] else (typed, "", "", "")
        if not any(map(str.isalpha, text)):
            if typed.strip():
                reason = "the line has no words; write a caption or remove it"
                found.problems.append(Problem("bad_caption", reason, path, line, take))
            continue
        span, fault = _span(start, end)
        if fault:
            found.problems.append(Problem("nan_time" if span else "bad_time_range", fault, path, line, take))
        if span:
            found.captions.append(Caption(take, tidy(text), *span, tagged=tidy(tagged) or None, path=path, line=line))


def _span(start: str, end: str) -> tuple[tuple[float | None, float | None] | None, str]:
    """The range to use, if any, and what was wrong. Faulty tags are read as the published training code reads them."""
    tags = [tag.strip().lower() for tag in (start, end)]
    fault = "a time tag is nan, and is read as 0 as in the papers; write seconds" if "nan" in tags else ""
    try:
        first, last = parse_range(*("0" if tag == "nan" else tag for tag in tags))
    except ValueError as error:
        return None, str(error)
    return (first, last), fault
