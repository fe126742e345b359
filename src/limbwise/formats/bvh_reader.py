"""BVH text to motion, in the file's own units and axes."""

import re
from collections import defaultdict
from decimal import Decimal
from pathlib import Path

import numpy as np

from limbwise.errors import LimbwiseError
from limbwise.formats.bvh_hierarchy import parse_hierarchy
from limbwise.formats.euler import from_euler
from limbwise.formats.limits import MAX_FPS, check_frames
from limbwise.formats.rates import frame_rate
from limbwise.formats.text import numbers, rectangle
from limbwise.formats.trees import without_scales
from limbwise.motion.arrays import Floats
from limbwise.motion.motion import Motion
from limbwise.motion.skeleton import Skeleton

_TIMING = re.compile(
    r"\s*+Frames\s*+:?\s*+(?P<frames>\d{1,30})(?:\.0*)?\s++Frame\s*+Time\s*+:?\s*+(?P<step>\S++)", re.IGNORECASE
)


def loads(text: str, path: Path) -> list[Motion]:
    """A motion for each ROOT, named after it where there are several. It has no frames if the file has none."""
    skeletons, start = parse_hierarchy(text, path)
    widths = [sum(map(len, skeleton.channels or ())) for skeleton in skeletons]
    values, fps = _frames(text, start, sum(widths), sum(map(len, skeletons)), path)
    parts = list(zip(skeletons, np.split(values, np.cumsum(widths)[:-1], axis=1), strict=True))
    parts = [part for part in parts if len(part[0]) > 1] or parts  # a lone joint beside a body is a prop or a camera
    return [_animate(skeleton, own, fps, skeleton.names[0] if len(parts) > 1 else "") for skeleton, own in parts]


def _frames(text: str, start: int, width: int, joints: int, path: Path) -> tuple[Floats, float]:
    """The channel values [frames, width] and their rate."""
    if not text[start : start + 1]:
        return np.empty((0, width)), 30.0
    timing = _TIMING.match(text, start)
    if timing is None:
        fault = "the file is cut short:" if len(text) - start < 60 else "the header is damaged:"
        reason = f"{fault} `Frames: N` and `Frame Time: T` must follow MOTION. Copy or export it again."
        raise LimbwiseError(reason, path, text.count("\n", 0, start) + 1)
    count_line, line = (text.count("\n", 0, timing.start(group)) + 1 for group in ("frames", "step"))
    declared = int(timing["frames"])
    check_frames(declared, joints, path, count_line)
    lines = text[timing.end() :].rstrip("\0\x1a \t\n").split("\n")
    values = _values(lines, width, path, line) if any(lines) else np.empty((0, width))
    if len(values) < declared:
        reason = f"the file is cut short: it declares {declared:,} frames and holds {len(values):,}."
        raise LimbwiseError(f"{reason} Copy or export it again.", path, line + len(lines) - 1)
    check_frames(len(values), joints, path)
    return values, _rate(timing["step"], len(values), path, line)


def _rate(word: str, frames: int, path: Path, line: int) -> float:
    step = float(numbers(word, path, line)[0])
    if 1 / MAX_FPS <= step <= 1:
        return frame_rate(step, max(10.0 ** int(Decimal(repr(step)).as_tuple().exponent), step * 1e-5))
    if frames <= 1:
        return 30.0  # a single pose has no rate, and some exporters write 0
    raise LimbwiseError(f"Frame Time is {word}. Give the seconds between frames: 0.033333 for 30 fps.", path, line)


def _values(lines: list[str], width: int, path: Path, first_line: int) -> Floats:
    if (values := rectangle(lines, width)) is not None:
        return values
    # Decimal commas, frames over several lines, or a fault: going line by line tells which.
    rows = [numbers(text, path, line) for line, text in enumerate(lines, first_line)]
    filled = [(line, len(row)) for line, row in enumerate(rows, first_line) if len(row)]
    # A frame may go on over several lines, but the next one starts on a new line.
    held = start = 0
    for line, count in filled:
        if held + count > width:
            found, start = (held, start) if held else (count, line)
            reason = f"this frame does not have the hierarchy's {width} values: {found} come before a line ends."
            raise LimbwiseError(f"{reason} Export the file again.", path, start)
        start, held = start if held else line, (held + count) % width
    if held:
        reason = f"the file is cut short: its last frame has {held} of {width} values. Copy or export it again."
        raise LimbwiseError(reason, path, start)
    return np.concatenate(rows).reshape(-1, width)


def _animate(skeleton: Skeleton, values: Floats, fps: float, name: str) -> Motion:
    """Position channels take the place of the joint's OFFSET, as they do in Blender and MotionBuilder."""
    vectors: dict[str, list[tuple[int, int, int]]] = defaultdict(list)
    by_order: dict[tuple[int, ...], dict[int, list[int]]] = defaultdict(dict)
    columns = iter(range(values.shape[1]))
    for joint, channels in enumerate(skeleton.channels or ()):
        turns = []
        for channel, column in zip(channels, columns, strict=False):
            axis, kind = "XYZ".index(channel[0]), channel[1:]
            if kind == "rotation":
                turns.append((axis, column))
            else:
                vectors[kind].append((joint, axis, column))
        by_order[tuple(axis for axis, _ in turns)][joint] = [column for _, column in turns]

    def placed(kind: str, default: Floats) -> Floats:
        result = np.tile(default, (len(values), 1, 1))
        joints, axes, sources = np.array(vectors[kind], dtype=int).reshape(-1, 3).T
        result[:, joints, axes] = values[:, sources]
        return result

    rotations = np.empty((len(values), len(skeleton), 3, 3))
    for order, members in by_order.items():
        rotations[:, list(members)] = from_euler(values[:, np.array(list(members.values()), dtype=int)], order)
    translations = placed("position", skeleton.offsets)
    if _collapsed(skeleton, translations, {joint for joint, _, _ in vectors["position"]}):
        translations = skeleton.offsets + placed("position", np.zeros_like(skeleton.offsets))
    if vectors["scale"]:
        scales = placed("scale", np.ones_like(skeleton.offsets))
        rotations, translations = without_scales(skeleton.parents, rotations, translations, scales)
    return Motion(skeleton, rotations, translations, fps, name)


def _collapsed(skeleton: Skeleton, translations: Floats, moving: set[int]) -> bool:
    """Whether most bones would have no length: the mark of an exporter whose position channels add to OFFSET."""
    lengths = np.linalg.norm(skeleton.offsets, axis=1)
    bones = [joint for joint in moving if joint and lengths[joint]]
    short = np.linalg.norm(translations[:1, bones], axis=-1) < 0.05 * lengths[bones]
    return bool(short.sum() > max(2, 0.8 * len(bones)))
