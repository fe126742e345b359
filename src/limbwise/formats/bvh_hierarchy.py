"""The HIERARCHY section of a BVH file."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from limbwise.errors import LimbwiseError
from limbwise.formats.limits import MAX_JOINTS, check_tree
from limbwise.formats.text import numbers
from limbwise.motion.skeleton import Skeleton, unrotated

_NAME = r"[^\n]{0,255}?"
_OPEN = r"\s*+\{(?=\s|OFFSET|\Z)"
_STATEMENT = re.compile(
    rf"""(?P<hierarchy>HIERARCHY\b)
    | (?P<comment>(?:\#|//)[^\n]*)
    | (?:ROOT|JOINT)\b\s*+(?P<joint>{_NAME}){_OPEN}
    | (?P<tip>END\b{_NAME}){_OPEN}
    | OFFSET(?P<offset>(?:\s++[^\s{{}}]++){{3}})
    | CHANNELS\s++(?P<channels>\d{{1,3}}(?:\s++[XYZ](?:position|rotation|scale)\b){{0,99}})
    | (?P<close>\}})
    | (?P<motion>MOTION\b|\Z)""",
    re.IGNORECASE | re.VERBOSE,
)
_SPACE = re.compile(r"\s*")


@dataclass
class _Tree:
    names: list[str] = field(default_factory=list)
    parents: list[int] = field(default_factory=list)
    offsets: dict[int, tuple[float, float, float]] = field(default_factory=dict)
    tips: dict[int, tuple[float, float, float]] = field(default_factory=dict)
    channels: dict[int, tuple[str, ...]] = field(default_factory=dict)

    def skeleton(self, path: Path) -> Skeleton:
        check_tree(self.parents, path)
        joints = range(len(self.names))
        return Skeleton(
            tuple(self.names),
            tuple(self.parents),
            np.array([self.offsets[joint] for joint in joints]),
            unrotated(len(joints)),
            self.tips,
            channels=tuple(self.channels.get(joint, ()) for joint in joints),
        )


def parse_hierarchy(text: str, path: Path) -> tuple[list[Skeleton], int]:
    """A skeleton for each ROOT, in the file's own units and axes, and where in `text` the word MOTION ends."""
    trees: list[_Tree] = []
    tree, inside, in_tip = _Tree(), -1, False
    position, line, counted, joints = 0, 1, 0, 0
    while True:
        position = space.end() if (space := _SPACE.match(text, position)) else position
        line, counted = line + text.count("\n", counted, position), position
        statement = _STATEMENT.match(text, position)
        if statement is None or statement.lastgroup is None:
            raise _unexpected(text, position, bool(trees), path, line)
        kind, value = statement.lastgroup, statement[statement.lastgroup]
        if kind == "joint" and not in_tip:
            if inside < 0:
                trees.append(tree := _Tree())
            if (joints := joints + 1) > MAX_JOINTS:
                check_tree([-1] * joints, path)
            tree.names.append(value or f"Joint{joints}")
            tree.parents.append(inside)
            inside = len(tree.names) - 1
        elif kind == "tip" and inside >= 0 and not in_tip:
            in_tip = True
        elif kind == "offset" and inside >= 0:
            if statement.end() == len(text):
                raise _unexpected(text, position, True, path, line)
            x, y, z = numbers(value, path, line).tolist()
            (tree.tips if in_tip else tree.offsets).setdefault(inside, (x, y, z))
        elif kind == "channels" and in_tip and value == "0":
            pass
        elif kind == "channels" and inside == len(tree.names) - 1 >= 0 and not in_tip and inside not in tree.channels:
            count, *channels = value.split()
            if int(count) != len(channels):
                if _cut(text, position):
                    raise _unexpected(text, position, True, path, line)
                reason = f"CHANNELS declares {count}, but {len(channels)} names such as Xposition or Zrotation follow."
                raise LimbwiseError(f"{reason} Export the file again.", path, line)
            tree.channels[inside] = tuple(channel.capitalize() for channel in channels)
        elif kind == "close" and in_tip:
            in_tip = False
        elif kind == "close" and inside >= 0:
            if inside not in tree.offsets:
                raise LimbwiseError(f"joint {tree.names[inside]!r} has no OFFSET. Export the file again.", path, line)
            inside = tree.parents[inside]
        elif kind == "motion" and inside < 0 and trees:
            return [tree.skeleton(path) for tree in trees], statement.end()
        elif kind not in ("hierarchy", "comment"):
            raise _unexpected(text, position, bool(trees), path, line)
        position = statement.end()


def _cut(text: str, position: int) -> bool:
    return "MOTION" not in text[position:].upper()


def _unexpected(text: str, position: int, started: bool, path: Path, line: int) -> LimbwiseError:
    found = text[position : position + 40].partition("\n")[0]
    if not text.strip():
        return LimbwiseError("the file is empty. Copy or export it again.", path)
    if not started and "HIERARCHY" not in text[:position].upper():
        return LimbwiseError(f"this is not BVH: it starts with {found!r}, not HIERARCHY.", path, line)
    if _cut(text, position):
        return LimbwiseError("the file is cut short inside its HIERARCHY. Copy or export it again.", path, line)
    return LimbwiseError(
        f"{found!r} is out of place. Check the braces before it, or export the file again.", path, line
    )
