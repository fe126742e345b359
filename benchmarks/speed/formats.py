"""Each writer and each reader, on a synthetic take that is repeated to 10 and to 100 seconds."""

import re
import shutil
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from benchmarks.speed.inputs import Inputs
from benchmarks.speed.measure import row, table, timed, times
from limbwise import formats
from limbwise.starter.takes import takes

SECONDS = (10, 100)
SLOW = {".gif", ".mp4", ".fbx"}
"""These take seconds, and are timed once."""


def _long_amc(source: Path, target: Path, seconds: int) -> Path:
    head, *frames = re.split(r"^\d+\n", source.read_text(encoding="utf-8"), flags=re.MULTILINE)
    numbered = (f"{number}\n{frame}" for number, frame in enumerate(islice(cycle(frames), 120 * seconds), 1))
    target.write_text(head + "".join(numbered), encoding="utf-8")
    return target


def _case(name: str, works: Iterable[Callable[[], object]], repeats: int = 3) -> None:
    small, large = (timed(work, repeats) for work in works)
    row(name, *small.cells(), *large.cells(), times(large.seconds / small.seconds))


def run(inputs: Inputs) -> None:
    take, motions = next(takes(0)).motion, []
    for seconds in SECONDS:
        there_and_back = np.r_[: len(take), len(take) - 1 : -1 : -1]
        frames = np.resize(there_and_back, round(seconds * take.fps))
        motions.append(replace(take, rotations=take.rotations[frames], translations=take.translations[frames]))
    title = f"Files: {len(take.skeleton)} joints at {take.fps:g} fps"
    table(title, "Work", "10 s of motion", "Peak memory", "100 s", "Peak memory", "Growth")
    fbx = [".fbx"] if shutil.which("blender") else []
    if inputs.samples:  # Limbwise writes no AMC
        source = min(inputs.samples.glob("twins/*.amc"))
        paths = [_long_amc(source, source.with_stem(f"{source.stem}_{seconds}"), seconds) for seconds in SECONDS]
        _case("Read `.amc`: a real take at 120 fps", [partial(formats.read, path) for path in paths])
    for suffix in [*sorted(formats.WRITTEN_SUFFIXES - SLOW), ".gif", ".mp4", *fbx]:  # Blender stays in memory
        paths = [inputs.scratch / f"{seconds}{suffix}" for seconds in SECONDS]
        # Each write gets a new Motion, which has not yet worked out its positions.
        cases = {"Write": [lambda m=motion, p=path: m[:].save(p) for motion, path in zip(motions, paths, strict=True)]}
        if suffix in formats.MOTION_SUFFIXES:
            cases["Read"] = [partial(formats.read, path) for path in paths]
        for verb, works in cases.items():
            _case(f"{verb} `{suffix}`", works, 0 if suffix in SLOW else 3)
