"""Acclaim motion files (AMC), on the skeleton of their ASF file."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from limbwise.errors import LimbwiseError
from limbwise.formats.acclaim_skeleton import Asf, find_asf, read_asf
from limbwise.formats.euler import from_euler
from limbwise.formats.limits import MAX_FPS, check_frames
from limbwise.formats.text import numbers, read_text, rectangle
from limbwise.motion.arrays import Floats
from limbwise.motion.conventions import standardise
from limbwise.motion.joint_map import JointMap
from limbwise.motion.motion import Motion
from limbwise.motion.rotations import unit
from limbwise.motion.survey import at_rest

DEFAULT_FPS = 120.0
"""AMC seldom states a rate; this is CMU's and HDM05's."""


@dataclass
class _Take:
    """Lines are numbered from 1."""

    lines: list[str]
    frames: list[int] = field(default_factory=list)
    """The line that starts each frame."""
    bones: dict[str, list[int]] = field(default_factory=dict)
    """The lines that start with each name."""
    settings: dict[str, int] = field(default_factory=dict)
    """The line of each `:keyword`."""


def read_clips(path: Path, joint_map: JointMap | None, *, posed: bool) -> list[Motion]:
    if path.suffix.lower() == ".asf":
        if not posed:
            raise LimbwiseError("an ASF file is a skeleton without motion. Give the AMC file that goes with it.", path)
        asf = read_asf(path)
        raw = at_rest(asf.skeleton, DEFAULT_FPS)
    else:
        take, asf = _scan(read_text(path), path), read_asf(find_asf(path))
        fps = _stated_rate(take, path) or (joint_map or JointMap()).for_rig(asf.skeleton.names).fps or DEFAULT_FPS
        raw = _animate(asf, take, fps, path)
    return [standardise(raw, joint_map, unit=asf.unit, up="y" if asf.unit else None)]


def companions(path: Path) -> list[Path]:
    return [find_asf(path)]


def _scan(text: str, path: Path) -> _Take:
    take = _Take(text.rstrip("\0\x1a \t\n").replace("\t", " ").split("\n"))
    bones = take.bones
    for line, content in enumerate(take.lines, 1):
        name = content.lstrip().partition(" ")[0]
        if name in bones:
            bones[name].append(line)
        elif name.isdigit():
            take.frames.append(line)
        elif name.startswith(":"):
            take.settings[name.lower()] = line
        elif name and name[0] != "#":
            if not take.frames:
                raise LimbwiseError(f"this is not AMC: {name[:30]!r} comes before any frame number.", path, line)
            bones[name] = [line]
    if not bones:
        raise LimbwiseError("the file is empty or cut short: it has no frames. Copy or export it again.", path)
    return take


def _stated_rate(take: _Take, path: Path) -> float | None:
    line = take.settings.get(":samples-per-second")
    if line is None:
        return None
    values = numbers(" ".join(take.lines[line - 1].split()[1:]), path, line)
    if len(values) != 1 or not 1 <= values[0] <= MAX_FPS:
        raise LimbwiseError("this is not a usable frame rate. Give one number, such as 120.", path, line)
    return float(values[0])


def _animate(asf: Asf, take: _Take, fps: float, path: Path) -> Motion:
    skeleton, count = asf.skeleton, len(take.frames)
    check_frames(count, len(skeleton), path)
    degrees = 180 / np.pi if ":radians" in take.settings else 1.0 if ":degrees" in take.settings else asf.degrees
    joints = {name.lower(): joint for joint, name in enumerate(skeleton.names)}
    rotations, translations = np.tile(skeleton.rest, (count, 1, 1, 1)), np.tile(skeleton.offsets, (count, 1, 1))
    for name, lines in take.bones.items():
        if name.lower() not in joints:
            fault = "the file is cut short, or " if lines[0] == len(take.lines) else ""
            reason = f"{fault}{name[:30]!r} is no bone of {find_asf(path).name}. Check that it is this take's skeleton."
            raise LimbwiseError(reason, path, lines[0])
        joint = joints[name.lower()]
        freedoms, axes = asf.freedoms[joint], asf.axes[joint]
        values = _values(take, name, len(freedoms), path)
        turns = [column for column, freedom in enumerate(freedoms) if freedom[0] == "r"][::-1]  # the first acts first
        order = ["xyz".index(freedoms[column][1]) for column in turns]
        rotations[:, joint] = axes @ from_euler(values[:, turns] * degrees, order) @ axes.T
        for freedom, curve in zip(freedoms, values.T, strict=True):
            if freedom == "l":
                translations[:, list(skeleton.children[joint])] += curve[:, None, None] * unit(asf.bones[joint])
            elif freedom[0] == "t" and joint == 0:
                translations[:, 0, "xyz".index(freedom[1])] = curve
            elif freedom[0] == "t":
                translations[:, joint] += curve[:, None] * axes[:, "xyz".index(freedom[1])]
    return Motion(skeleton, rotations, translations, fps)


def _values(take: _Take, name: str, width: int, path: Path) -> Floats:
    """[frames, width]. A bone that a frame leaves out keeps its last values."""
    lines, count = take.bones[name], len(take.frames)
    texts = [take.lines[line - 1].lstrip()[len(name) :] for line in lines]
    values = rectangle(texts, width)
    if values is None or len(values) != len(lines):
        rows = [numbers(text, path, line) for text, line in zip(texts, lines, strict=True)]
        for row, line in zip(rows, lines, strict=True):
            if len(row) != width:
                fault = "the file is cut short: " if line == len(take.lines) else ""
                reason = f"{fault}{name} has {len(row)} values, but {width} in its ASF. Export both again."
                raise LimbwiseError(reason, path, line)
        values = np.array(rows)
    frames = np.searchsorted(take.frames, lines) - 1
    if (twice := np.flatnonzero(np.diff(frames) == 0)).size:
        raise LimbwiseError(f"{name} comes twice in one frame. Export the file again.", path, lines[twice[0] + 1])
    # Without the keyword, a bone that only the last frame lacks was still cut off, unless it is given only once.
    if len(lines) < count and (":fully-specified" in take.settings or (frames[-1] == len(lines) - 1 == count - 2 > 0)):
        lacking = int(np.setdiff1d(np.arange(count), frames)[0])
        fault = "the file is cut short: its last frame" if lacking == count - 1 else "this frame"
        raise LimbwiseError(f"{fault} lacks {name}. Copy or export the file again.", path, take.frames[lacking])
    return values[np.maximum(np.searchsorted(frames, np.arange(count), side="right") - 1, 0)]
