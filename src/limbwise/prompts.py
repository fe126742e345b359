"""A file of prompts: one on each line, or a table with a row for each."""

from collections.abc import Callable
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NamedTuple

from limbwise.errors import LimbwiseError
from limbwise.formats import WRITTEN_SUFFIXES
from limbwise.formats.table import TABLE_SUFFIXES, read_table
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
    if not (number := _number(text)).is_integer():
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


def read_prompts(path: Path, seed: int | None, count: int, **options: Any) -> list[Job]:
    """A job for each motion. A row's own cells override `seed`, `count` and the other options of a `Request`."""
    if path.suffix.lower() in set(TABLE_SUFFIXES) - {".txt"}:
        table = read_table(path, ["prompt"], {"prompt": ("text", "caption")}, prose="prompt")
        rows = [(row.line, row.cells) for row in table]
    else:
        lines = enumerate(read_text(path).split("\n"), 1)
        rows = [(line, {"prompt": text.strip()}) for line, text in lines if text.strip()]
    if not rows:
        raise LimbwiseError("holds no prompt; write one on each line", path)

    jobs: dict[str, Job] = {}
    seeds = seeds_for([cells.get("prompt", "") for _, cells in rows], seed, count)
    for index, (line, cells) in enumerate(rows):
        try:
            own: dict[str, Any] = {"seed": seeds[index], "count": count} | options | _options(cells)
            times = own.pop("count")
            for job in numbered(
                _file_name(cells.get("name") or f"{index:04}"), Request(cells.get("prompt", ""), **own), times
            ):
                if (earlier := jobs.get(job.name.casefold())) is not None:
                    raise LimbwiseError(f"the name {job.name!r} is taken by line {earlier.line}; rename one of them")
                jobs[job.name.casefold()] = job._replace(line=line)
            if len(jobs) > MAX_PROMPTS:
                raise LimbwiseError(f"the file asks for more than {MAX_PROMPTS} motions; split it")
        except LimbwiseError as error:
            raise LimbwiseError(error.reason, path, line) from error
    return list(jobs.values())


def numbered(name: str, request: Request, count: int) -> list[Job]:
    """`name` alone, or `name_0`, `name_1` and so on for variations."""
    return [Job(f"{name}_{index}" if count > 1 else name, own) for index, own in enumerate(request.variations(count))]


def _options(cells: dict[str, str]) -> dict[str, Any]:
    for column in cells.keys() - OPTIONS.keys():  # other columns are the user's own notes, unless they look misspelt
        if near := get_close_matches(column, OPTIONS, 1, cutoff=0.8):
            raise LimbwiseError(f"`{column}` is not an option. Did you mean `{near[0]}`?")
    found = {}
    for column, (parse, kind) in OPTIONS.items():
        if text := cells.get(column):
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
