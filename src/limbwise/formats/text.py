"""From a user's file to text, and from text to numbers."""

from pathlib import Path

import numpy as np
from charset_normalizer import from_bytes

from limbwise.errors import LimbwiseError
from limbwise.formats.limits import MAX_VALUE, check_file
from limbwise.motion.arrays import Floats

# Given more to choose from, detection silently takes a lone "é" for Cyrillic, or short UTF-8 for unmarked UTF-16.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]


def read_text(path: Path, *, allow_empty: bool = False) -> str:
    """The file's text, from Unicode or the Western Windows code page, with `\\n` at the end of each line."""
    check_file(path, allow_empty=allow_empty)
    match = from_bytes(path.read_bytes(), cp_isolation=_ENCODINGS, preemptive_behaviour=False).best()
    if match is None or "\0" in str(match)[:16]:
        raise LimbwiseError("this is not text in a known encoding. Save it as UTF-8.", path)
    return str(match).replace("\r\n", "\n").replace("\r", "\n")


def rectangle(lines: list[str], width: int) -> Floats | None:
    """The quick way for the usual case, in which each line that is not blank holds `width` plain finite numbers."""
    if not any(map(str.strip, lines)):
        return None
    try:
        values = np.loadtxt(lines, comments=None, ndmin=2)
    except ValueError:
        return None
    return values if values.shape[1] == width and np.abs(values).max() < MAX_VALUE else None


def numbers(text: str, path: Path, line: int | None) -> Floats:
    """The finite numbers that white space parts in `text`, with decimal points or commas."""
    words = text.split()
    try:
        values = np.array([word.replace(",", ".") for word in words], dtype=float)
    except ValueError:
        values = np.array([number_or_nan(word) for word in words])
    usable = np.abs(values) < MAX_VALUE
    if not usable.all():
        word = words[usable.argmin()][:30]
        fault = "NaN (not a number)" if "nan" in word.lower() else "not a usable number"
        raise LimbwiseError(f"the value {word!r} is {fault}. Mend it, or export the file again.", path, line)
    return values


def number_or_nan(word: str) -> float:
    """With a decimal point or a decimal comma."""
    try:
        return float(word.replace(",", "."))
    except ValueError:
        return np.nan
