"""A file of prompts: one on each line, or a table with a row for each."""

import re
from collections import Counter
from collections.abc import Callable
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NamedTuple

from limbwise.errors import LimbwiseError
from limbwise.formats import WRITTEN_SUFFIXES
from limbwise.formats.table import TABLE_SUFFIXES, read_table
from limbwise.formats.table_header import Row
from limbwise.formats.text import read_text
from limbwise.request import Request, seeds_for

MAX_PROMPTS = 100_000
YES, NO = ("true", "yes", "y", "1", "x"), ("false", "no", "n", "0")


class Job(NamedTuple):
    name: str
    """Of its file, without the extension."""
    request: Request
    line: int | None = None


def _number(text: str) -> float:
    return float(text.replace(",", "."))


def _whole(text: str) -> int:
    """`7.0` is 7, as data frames write it. `7,000` could be 7 or 7000, and is refused."""
    if not (number := _number(text)).is_integer() or re.search(r"[.,]000$", text):
        raise ValueError(text)
    return int(text) if text.isdecimal() else int(number)


def _parts(text: str) -> tuple[str, ...]:
    return tuple(part.strip() for part in text.split("|"))


def _lengths(text: str) -> float | tuple[float, ...]:
    return tuple(map(_number, _parts(text))) if "|" in text else _number(text)


def _flag(text: str) -> bool:
    return (YES + NO).index(text.lower()) < len(YES)


OPTIONS: dict[str, tuple[Callable[[str], Any], str]] = {
    "seed": (_whole, "a whole number"),
    "count": (_whole, "a whole number"),
    "seconds": (_lengths, "a number, or one for each part with | between them"),
    "then": (_parts, "prompts with | between them"),
    "guidance": (_number, "a number"),
    "greedy": (_flag, "yes or no"),
    "loop": (_flag, "yes or no"),
    "in_place": (_flag, "yes or no"),
}
_COLUMNS: dict[str, tuple[str, ...]] = {"prompt": ("text", "caption"), "name": (), **dict.fromkeys(OPTIONS, ())}
"""Each with its other names."""
_HEADER = re.compile(r'(^|[,;\t|])[ "]*prompt[ "]*($|[,;\t|])', re.IGNORECASE)
_COMMENT = re.compile(r"#(?!\d)")


def read_prompts(path: Path, seed: int | None, count: int, **options: Any) -> list[Job]:
    """A job for each motion. A row's own cells override `seed`, `count` and the other options of a `Request`."""
    if not (rows := _rows(path)):
        raise LimbwiseError("holds no prompt; write one on each line", path)

    jobs: dict[str, Job] = {}
    [first_seed] = seeds_for([""], seed)
    made: Counter[str] = Counter()  # a repeated prompt goes on after the seeds that its earlier rows used
    for index, row in enumerate(rows):
        try:
            prompt = row["prompt"]
            own: dict[str, Any] = {"seed": first_seed + made[prompt], "count": count} | options | _options(row)
            times = own.pop("count")
            made[prompt] += times
            for job in numbered(_file_name(row["name"] or f"{index:04}"), Request(prompt, **own), times):
                if (earlier := jobs.get(job.name.casefold())) is not None:
                    raise LimbwiseError(f"the name {job.name!r} is taken by line {earlier.line}; rename one of them")
                jobs[job.name.casefold()] = job._replace(line=row.line)
            if len(jobs) > MAX_PROMPTS:
                raise LimbwiseError(f"the file asks for more than {MAX_PROMPTS} motions; split it")
        except LimbwiseError as error:
            raise LimbwiseError(error.reason, path, row.line) from error
    return list(jobs.values())


def numbered(name: str, request: Request, count: int) -> list[Job]:
    """`name` alone, or `name_0`, `name_1` and so on for variations."""
    return [Job(f"{name}_{index}" if count > 1 else name, own) for index, own in enumerate(request.variations(count))]


def _rows(path: Path) -> list[Row]:
    suffix = path.suffix.lower()
    if suffix == ".json":
        raise LimbwiseError("prompts are not read from JSON; save them as CSV or JSON Lines, or one on each line", path)
    if suffix == ".txt" or suffix not in TABLE_SUFFIXES:
        lines = enumerate(read_text(path).split("\n"), 1)
        rows = [Row(line, {"prompt": text.strip()}) for line, text in lines if text.strip()]
        kept = [row for row in rows if not _COMMENT.match(row["prompt"])]
        if not any(_HEADER.search(row["prompt"]) for row in rows[:1] + kept[:1]):  # spreadsheets save .txt too
            return kept
    return read_table(path, ["prompt"], _COLUMNS, prose="prompt")


def _options(row: Row) -> dict[str, Any]:
    for column in sorted(row.cells.keys() - _COLUMNS.keys()):  # the user's own notes, unless they look like options
        if column in ("fps", "start_from"):
            raise LimbwiseError(f"`{column}` cannot be set by row. Remove it, and use --{column.replace('_', '-')}.")
        spelt = "seconds" if column.partition("_")[0] in ("duration", "length") else column
        if near := get_close_matches(spelt, OPTIONS, 1, cutoff=0.8):
            raise LimbwiseError(f"`{column}` is not an option. Did you mean `{near[0]}`?")
    found = {}
    for column, (parse, kind) in OPTIONS.items():
        if text := row[column]:
            try:
                found[column] = parse(text)
            except ValueError as error:
                raise LimbwiseError(f"{column} must be {kind}, not {text!r}") from error
    return found


def _file_name(name: str) -> str:
    """Without a motion format's extension, which `--format` decides."""
    if Path(name).suffix.lower() in WRITTEN_SUFFIXES:
        name = name.rpartition(".")[0]
    if name.startswith(".") or len(name.encode()) > 200 or not name.isprintable() or set(name) & set('/\\:*?"<>|'):
        raise LimbwiseError(f"{name[:60]!r} cannot name a file; use letters, digits, spaces, - and _")
    return name
