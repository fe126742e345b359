"""The tables that the rules check. Each has the columns `take`, `file` and `line`, to say where a fault is."""

import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import get_args

import numpy as np
import pandas as pd

from limbwise.captions import Caption, Problem
from limbwise.captions.records import Kind
from limbwise.library.fingerprint import clusters
from limbwise.library.rules import STILL
from limbwise.library.scan import Source
from limbwise.library.take import MIN_SECONDS, Take

POSE_SECONDS = 1.0
"""Stillness for longer is a frozen take, unless its name says that it is a pose."""
POSE_NAME = r"(?i)pose|bind|calib|reference|skeleton|(?<![a-z])(?:rest|ref|rig)(?![a-z])|^skm?_"


def takes_table(found: Mapping[Source, Sequence[Take]], library: Path) -> pd.DataFrame:
    """A row for each take: the fields of `Take`, its name, and its place in `found` (`source`, `entry`)."""
    rows = []
    for number, (source, takes) in enumerate(found.items()):
        seen: Counter[str] = Counter()
        for entry, take in enumerate(takes):
            seen[take.clip] += 1
            clip = take.clip if seen[take.clip] == 1 else f"{take.clip} ({seen[take.clip]})"
            rows.append(
                {
                    **vars(take),
                    "take": f"{source.name}#{clip}" if clip else source.name,
                    "file": _relative(source.path, library),
                    "source": number,
                    "entry": entry,
                    "refusal": take.error if source.refused else "",
                }
            )
    table = pd.DataFrame(rows)
    named = table["take"].str.rsplit("/", n=1).str[-1].map(lambda name: bool(re.search(POSE_NAME, name)))
    still, seconds = table["movement"] < STILL, table["seconds"]
    posed = (
        (table["source_frames"] == 1)
        | (still & (seconds <= POSE_SECONDS))
        | (named & (still | (seconds < MIN_SECONDS)))
    )
    return table.assign(posed=posed.astype(int))


def compare(takes: pd.DataFrame, families: Sequence[int]) -> pd.DataFrame:
    """Usable takes, which have a `split`, with the measures that set each against the others."""
    # Some exporters put the hips at the origin, and with them the floor of every take below it.
    by_rig = takes.groupby("rig")["lowest"]
    floor = by_rig.transform("median").clip(upper=0).where(by_rig.transform("size") >= 3, 0)

    original = takes.groupby(np.array(clusters(np.array(takes["fingerprint"].tolist()))))["take"].transform("first")
    placed = (takes["take"] + " (" + takes["split"] + ")").groupby(np.array(families)).transform("first")
    home = takes.groupby(np.array(families))["split"].transform("first")
    return takes.assign(
        depth=np.maximum(floor - takes["lowest"], takes["sunk"]),
        copy_of=original.where(original != takes["take"], ""),
        leaks_to=placed.where(home != takes["split"], ""),
    )


def captions_table(captions: Sequence[Caption], takes: pd.DataFrame, library: Path) -> pd.DataFrame:
    """The captions of those takes, with `first` and `last`: seconds in the take as it is stored."""
    files = {path: _relative(path, library) for path in {caption.path for caption in captions} if path}
    columns = {"take": str, "file": str, "line": int, "caption": str, "tagged": str, "start": float, "end": float}
    rows = [
        (c.take, files[c.path] if c.path else c.take, c.line or 0, c.text, c.tagged or "", c.start or 0.0, c.end)
        for c in captions
    ]
    table = pd.DataFrame(rows, columns=list(columns)).astype(columns)
    table = table.merge(takes[["take", "lead", "seconds", "source_frames", "source_fps"]], on="take")
    length = table.pop("source_frames") / table.pop("source_fps")
    end = table["end"].fillna(length)
    first, last = ((times - table["lead"]).clip(0, table["seconds"]) for times in (table["start"], end))
    words = table["caption"].map(lambda text: len(re.findall(r"[^\W\d]+|\S", text))).astype(int)
    return table.assign(
        end=end, length=length, first=first, last=last, covered=last - first, overrun=end - length, words=words
    )


def problems_table(problems: Sequence[Problem], library: Path) -> pd.DataFrame:
    """Faults met while reading captions, each with its reason in the column of its kind."""
    kinds = get_args(Kind)
    rows = [
        (
            problem.take or "",
            _relative(problem.path, library) if problem.path else problem.take or "",
            problem.line or 0,
            *(problem.reason if problem.kind == kind else "" for kind in kinds),
        )
        for problem in problems
    ]
    columns = {"take": str, "file": str, "line": int, **dict.fromkeys(kinds, str)}
    return pd.DataFrame(rows, columns=list(columns)).astype(columns)


def _relative(path: Path, library: Path) -> str:
    return Path(os.path.relpath(path, library)).as_posix().encode(errors="backslashreplace").decode()
