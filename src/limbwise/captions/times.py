"""The time range of a caption."""

import re
import unicodedata

_NUMBER = re.compile(r"([-+]?)(?:(?:(\d{1,3}):)?(\d{1,4}):)?((?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[-+]?\d\d?)?)")
_UNIT = re.compile(r" ?(?:s|secs?|seconds?)$")
ABSENT = ("", "-", "na", "n/a", "null", "none")
"""How spreadsheets, R and databases write an empty cell."""


def parse_seconds(text: str) -> float | None:
    """`1.5`, `1,5`, `1.5 s`, `0:01.5` and `00:00:01,500` are all 1.5. Raises ValueError with the mend."""
    typed = unicodedata.normalize("NFKC", text).strip().lower().replace("\N{MINUS SIGN}", "-")
    if not typed:
        return None
    match = len(typed) < 64 and _NUMBER.fullmatch(_UNIT.sub("", typed))
    if not match:
        raise ValueError(f"{text[:40]!r} is not a time; write seconds, such as 1.5 or 0:01.5")
    sign, hours, minutes, seconds = match.groups("0")
    return (3600 * int(hours) + 60 * int(minutes) + float(seconds.replace(",", "."))) * (-1 if sign == "-" else 1)


def parse_range(start: str, end: str) -> tuple[float | None, float | None]:
    """Start and end in seconds; 0 to 0 is the whole take. Raises ValueError with the mend."""
    if start.lower() in ABSENT and end.lower() in ABSENT:
        return None, None
    first, last = parse_seconds(start), parse_seconds(end)
    if first == last == 0:
        return None, None
    if min(first or 0, last or 0) < 0:
        raise ValueError("a time is negative; count seconds from the start of the take")
    if last == (first or 0):
        raise ValueError(f"start and end are equal ({last:g} s); give a range, or none for the whole take")
    if first is not None and last is not None and last < first:
        raise ValueError(f"the end ({last:g} s) is before the start ({first:g} s); they may be swapped")
    return first, last
