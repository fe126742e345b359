"""Acclaim skeleton files (ASF), and finding the one that a take belongs to."""

import os
import re
import time
from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from limbwise.errors import LimbwiseError
from limbwise.formats.euler import from_euler
from limbwise.formats.limits import check_tree
from limbwise.formats.text import numbers, read_text
from limbwise.formats.trees import depth_first
from limbwise.motion.arrays import Floats
from limbwise.motion.joint_map import UNITS
from limbwise.motion.skeleton import Skeleton, unrotated

_FREEDOMS = ("tx", "ty", "tz", "rx", "ry", "rz", "l")
_SKELETON_FOLDERS = ("asf", "asfs", "skeleton", "skeletons")

_Lines = list[tuple[int, list[str]]]


@dataclass(frozen=True, eq=False)
class Asf:
    """ASF describes bones. Each becomes a joint of the same name, at the start of that bone."""

    skeleton: Skeleton
    """In the file's own units."""
    axes: Floats
    """[joints, 3, 3]: the frame in which each joint's AMC values are given."""
    freedoms: tuple[tuple[str, ...], ...]
    bones: Floats
    """[joints, 3]: from each bone's start to its end."""
    degrees: float
    """Degrees in the file's unit of angle."""
    unit: float | None
    """Metres in the file's unit of length, where that is known."""


class _Fields:
    """Lines that each start with a keyword."""

    def __init__(self, lines: _Lines, path: Path) -> None:
        self.found = {words[0].lower(): (line, words[1:]) for line, words in lines}
        self.path, self.line = path, lines[0][0] if lines else None

    def words(self, key: str, default: str | None = None) -> list[str]:
        if key not in self.found and default is None:
            raise LimbwiseError(f"this bone has no `{key}`. Export the file again.", self.path, self.line)
        return self.found[key][1] if key in self.found else (default or "").split()

    def values(self, key: str, count: int, default: str | None = None) -> Floats:
        words = self.words(key, default)[:count]
        if len(words) < count:
            raise self.fault(key, f"{count} numbers")
        return numbers(" ".join(words), self.path, self.found.get(key, (None,))[0])

    def freedoms(self, key: str, default: str) -> tuple[str, ...]:
        words = tuple(word.lower() for word in self.words(key, default))
        if not set(words) <= set(_FREEDOMS):
            raise self.fault(key, f"some of {', '.join(_FREEDOMS)}")
        return words

    def frame(self, degrees: Floats) -> Floats:
        """The rotation by angles about X, Y and Z, applied in the order that ends the `axis` line."""
        letters = "".join(self.words("axis", "")[-1:]).lower()
        if letters.isalpha() and sorted(letters) != ["x", "y", "z"]:
            raise self.fault("axis", "an order such as XYZ")
        order = ["xyz".index(letter) for letter in reversed(letters if letters.isalpha() else "xyz")]
        return from_euler(degrees[order], order)

    def fault(self, key: str, wanted: str) -> LimbwiseError:
        return LimbwiseError(f"`{key}` needs {wanted}. Export the file again.", self.path, self.found[key][0])


def read_asf(path: Path) -> Asf:
    sections = _sections(read_text(path))
    if not {":root", ":bonedata", ":hierarchy"} & set(sections):
        raise LimbwiseError("this is not ASF, or is cut short: it has no :bonedata. Export it again.", path)
    units, root = _Fields(sections[":units"], path), _Fields(sections[":root"], path)
    degrees = 180 / np.pi if "".join(units.words("angle", "deg")).lower().startswith("rad") else 1.0
    blocks: list[_Lines] = []
    for line, words in sections[":bonedata"]:
        if words[0].lower() == "begin" or not blocks:
            blocks.append([])
        blocks[-1].append((line, words))
    bones = [_Fields(block, path) for block in blocks]
    names = ["root", *(" ".join(bone.words("name")) for bone in bones)]
    order, parents = _hierarchy(sections[":hierarchy"], names, path)
    bones = [bones[index - 1] for index in order[1:]]

    spans = np.array([np.zeros(3), *(bone.values("direction", 3) * bone.values("length", 1) for bone in bones)])
    offsets = np.array([root.values("position", 3, "0 0 0"), *spans[list(parents[1:])]])
    tips = {joint: tuple(spans[joint].tolist()) for joint in sorted(set(range(len(order))) - set(parents))}
    axes = [root.frame(root.values("orientation", 3, "0 0 0") * degrees)]
    axes += [bone.frame(bone.values("axis", 3, "0 0 0") * degrees) for bone in bones]
    freedoms = (root.freedoms("order", "tx ty tz rx ry rz"), *(bone.freedoms("dof", "") for bone in bones))
    # `length` is a factor on inches by the specification, but only CMU's and HDM05's 0.45 is reliably that.
    unit = UNITS["cmu"] if units.values("length", 1, "1")[0] == 0.45 else None
    skeleton = Skeleton(tuple(names[index] for index in order), parents, offsets, unrotated(len(order)), tips)
    return Asf(skeleton, np.array(axes), freedoms, spans, degrees, unit)


def _sections(text: str) -> dict[str, _Lines]:
    sections: dict[str, _Lines] = defaultdict(list)
    current: _Lines = []
    for line, content in enumerate(text.split("\n"), 1):
        words = content.partition("#")[0].split()
        if words and words[0].startswith(":"):
            current = sections[words[0].lower()]
        elif words:
            current.append((line, words))
    return sections


def _hierarchy(lines: _Lines, names: list[str], path: Path) -> tuple[list[int], tuple[int, ...]]:
    """The bones in depth-first order, and their parents in that order."""
    if not any(words[0].lower() == "end" for _, words in lines):
        raise LimbwiseError("the file is cut short: its :hierarchy has no end. Copy or export it again.", path)
    index = {name.lower(): number for number, name in enumerate(names)}
    children: list[list[int]] = [[] for _ in names]
    above = {0: -1}
    for line, words in lines:
        if words[0].lower() in ("begin", "end"):
            continue
        if unknown := [word for word in words if word.lower() not in index]:
            raise LimbwiseError(f"{unknown[0]!r} is not in :bonedata. Export the file again.", path, line)
        parent, *below = (index[word.lower()] for word in words)
        for child in below:
            if child in above:
                raise LimbwiseError(f"{names[child]!r} is given a second parent. Export the file again.", path, line)
            above[child] = parent
            children[parent].append(child)
    order = depth_first(children)
    if loose := sorted(set(range(len(names))) - set(order)):
        raise LimbwiseError(f":hierarchy does not join {names[loose[0]]!r} to the root. Export the file again.", path)
    place = {-1: -1} | {bone: joint for joint, bone in enumerate(order)}
    parents = tuple(place[above[bone]] for bone in order)
    check_tree(parents, path)
    return order, parents


def find_asf(take: Path) -> Path:
    """The ASF whose name the take's starts with, else the one that its header names, else the only one at hand."""
    with take.open("rb") as file:
        header = re.search(rb"OML:ASF.*?([^\\/\s][^\\/\r\n]*?)\.asf", file.read(1024), re.IGNORECASE)
    stated = header[1].decode("latin-1").lower() if header else None
    folder = take.absolute().parent
    places = [folder, folder.parent]
    places += [path for place in places for path in _entries(place) if path.name.lower() in _SKELETON_FOLDERS]
    found = [[path for path in _entries(place) if path.suffix.lower() == ".asf"] for place in places]
    for candidates in found:
        # The take's name must go on with something new: 1.asf is not the skeleton of 10_01.amc.
        named = [path for path in candidates if re.match(rf"{re.escape(path.stem)}(?!(?<=\d)\d)", take.stem, re.I)]
        if named := named or [path for path in candidates if path.stem.lower() == stated]:
            return max(named, key=lambda path: len(path.name))
    nearest = next(filter(None, found), [])
    other_subject = len(nearest) == 1 and nearest[0].stem.isdigit() and re.match(r"\d+_", take.stem)
    if len(nearest) == 1 and not other_subject:
        return nearest[0]
    fault = "no ASF skeleton beside it has a matching name" if nearest else "there is no ASF skeleton beside it"
    raise LimbwiseError(f"{fault}. Put this actor's there as {take.stem.split('_')[0]}.asf.", take)


def _entries(folder: Path) -> list[Path]:
    """Only what could be or hold a skeleton, as a folder may hold very many takes."""
    try:
        changed = folder.stat().st_mtime
        # A folder that changed a moment ago can change again within the same tick of its clock.
        return _listed(folder, changed if time.time() - changed > 2 else time.time())
    except OSError:
        return []


@lru_cache(64)
def _listed(folder: Path, _changed: float) -> list[Path]:
    names = os.listdir(folder)  # noqa: PTH208
    wanted = (name for name in names if name.lower().endswith((".asf", *_SKELETON_FOLDERS)) and name[0] != ".")
    return [folder / name for name in sorted(wanted)]
