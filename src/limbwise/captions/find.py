"""Where a library keeps its captions."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from limbwise.captions.lines import add_lines
from limbwise.captions.matching import TakeIndex
from limbwise.captions.names import caption_from_name
from limbwise.captions.published import published_captions
from limbwise.captions.records import Caption, Found, Problem
from limbwise.captions.tables import add_table, read_rows
from limbwise.errors import LimbwiseError
from limbwise.formats.humanml3d import is_dataset
from limbwise.formats.table import TABLE_SUFFIXES

_TABLE_NAME = re.compile(r"captions?(\.\w+)?", re.IGNORECASE)
"""Of the stem: where Windows hides extensions, people save `captions.csv.txt`."""


def find_captions(library: Path, takes: Sequence[str]) -> Found:
    """The captions of `takes`, which are POSIX paths in the library, then `#clip` where a file holds named clips.

    Each folder may have one caption table. A take that no table names may have a text file beside it. Names are
    read only where the library has neither. A table that cannot be read raises; a faulty row is a problem.
    """
    found = published_captions(library, takes) if is_dataset(library) else _from_files(library, takes)
    for number, caption in enumerate(found.captions):
        split, group = found.assignments.get(caption.take, (None, None))
        found.captions[number] = replace(caption, split=split, group=group)
    return found


def _from_files(library: Path, takes: Sequence[str]) -> Found:
    found, index, files = Found(), TakeIndex(library, takes), list(_files(library))
    tables = _tables(files)
    for table in tables:
        add_table(found, table, "/".join(table.parent.relative_to(library).parts), index)

    in_tables, sidecars = {caption.take for caption in found.captions}, False
    for path in files:
        if path.suffix.lower() == ".txt" and not _TABLE_NAME.fullmatch(path.stem):
            for take in sorted(set(index.at(path.relative_to(library).as_posix()[:-4])) - in_tables):
                add_lines(found, path, take)
                sidecars = True
    if tables:
        return found
    if sidecars:
        return replace(found, origin="sidecar")
    captions = [Caption(take, text) for take in takes if (text := caption_from_name(take))]
    return Found(captions, [problem for path in files if (problem := _overlooked(path, library))], "names")


def _files(library: Path) -> Iterator[Path]:
    """In order, without hidden files and the lock files of open spreadsheets."""
    seen = set()
    for folder, folders, names in os.walk(library, followlinks=True):
        real = Path(folder).resolve()
        folders[:] = [] if real in seen else sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        if real not in seen:
            yield from (Path(folder, name) for name in sorted(names) if not name.startswith((".", "~$")))
        seen.add(real)


def _tables(files: Sequence[Path]) -> list[Path]:
    by_folder = defaultdict(list)
    for path in files:
        if _TABLE_NAME.fullmatch(path.stem) and path.suffix.lower() in TABLE_SUFFIXES:
            by_folder[path.parent].append(path)
    for folder, rivals in by_folder.items():
        if len(rivals) > 1:
            names = " and ".join(path.name for path in rivals)
            raise LimbwiseError(f"it is ambiguous which of {names} holds the captions. Keep one.", folder)
    return [table for [table] in by_folder.values()]


def _overlooked(path: Path, library: Path) -> Problem | None:
    """A file that looks meant to hold the captions, and is not read."""
    if _TABLE_NAME.fullmatch(path.stem):
        return Problem("unused_table", "captions are not read from this format; save it as CSV or XLSX", path)
    if path.parent != library or path.suffix.lower() not in TABLE_SUFFIXES:
        return None
    try:
        read_rows(path)
    except LimbwiseError:
        return None
    return Problem("unused_table", f"to use these captions, rename the file to captions{path.suffix.lower()}", path)
