"""Biovision hierarchy files."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from limbwise.atomic import write_text
from limbwise.errors import LimbwiseError
from limbwise.formats.bvh_reader import loads
from limbwise.formats.euler import completed, to_euler
from limbwise.formats.text import read_text
from limbwise.formats.trees import depth_first, without_rest_rotations
from limbwise.motion.arrays import Floats
from limbwise.motion.conventions import as_in_file, standardise
from limbwise.motion.joint_map import JointMap
from limbwise.motion.motion import Motion
from limbwise.motion.skeleton import Skeleton
from limbwise.motion.survey import at_rest

_POSITIONS = ("Xposition", "Yposition", "Zposition")
_ROTATIONS = ("Zrotation", "Xrotation", "Yrotation")


def read_clips(path: Path, joint_map: JointMap | None, *, posed: bool) -> list[Motion]:
    """BVH states neither its unit nor its up axis, so both are detected."""
    clips = loads(read_text(path), path)
    if not len(clips[0]):
        if not posed:
            raise LimbwiseError("the file is cut short, or is a bare skeleton: it has no frames. Export a take.", path)
        clips = [at_rest(clip.skeleton, clip.fps) for clip in clips]
    return [standardise(clip, joint_map) for clip in clips]


def write(motion: Motion, path: Path) -> None:
    write_text(path, dumps(motion))


def dumps(motion: Motion) -> str:
    """BVH text with the joints, channels, units and axes of the file that the skeleton came from."""
    motion = without_rest_rotations(as_in_file(motion))
    curves = _curves(motion)
    order = depth_first(motion.skeleton.children)
    values = np.stack([curve for joint in order for _, curve in curves[joint]], axis=1)
    header = _hierarchy(motion.skeleton, order, [[channel for channel, _ in own] for own in curves])
    return f"{header}MOTION\nFrames: {len(motion)}\nFrame Time: {1 / motion.fps:.9g}\n{_rows(values)}"


def _curves(motion: Motion) -> list[list[tuple[str, Floats]]]:
    """Each joint's channels with their values [frames]: those that it had, and those that this motion needs too."""
    skeleton = motion.skeleton
    declared = skeleton.channels or (_POSITIONS + _ROTATIONS, *[_ROTATIONS] * (len(skeleton) - 1))
    turns = [["XYZ".index(channel[0]) for channel in own if channel in _ROTATIONS] for own in declared]
    by_order = defaultdict(list)
    for joint, axes in enumerate(turns):
        by_order[completed(axes)].append(joint)
    angles = np.empty((len(motion), len(skeleton), 3))
    for order, joints in by_order.items():
        angles[:, joints] = to_euler(motion.rotations[:, joints], order)[..., np.argsort(order)]
    turned = (np.abs(angles).max(axis=0) > 1e-4).tolist()
    slack = 1e-5 * np.abs(skeleton.offsets[1:]).max(initial=0)
    moved = (np.abs(motion.translations - skeleton.offsets) > slack).any(axis=0).tolist()
    sources = {"position": motion.translations, "rotation": angles, "scale": np.broadcast_to(1.0, angles.shape)}

    curves = []
    for joint, own in enumerate(declared):
        axes, channels = turns[joint], list(own)
        if len(set(axes)) < len(axes) or any(turned[joint][axis] for axis in range(3) if axis not in axes):
            channels = [channel for channel in channels if channel not in _ROTATIONS]
            channels += [f"{'XYZ'[axis]}rotation" for axis in completed(axes)]
        if any(moves and channel not in own for moves, channel in zip(moved[joint], _POSITIONS, strict=True)):
            channels = [*_POSITIONS, *(channel for channel in channels if channel not in _POSITIONS)]
        if joint == 0 and not channels and not any(declared):
            channels = [*_POSITIONS, *_ROTATIONS]
        curves.append([(channel, sources[channel[1:]][:, joint, "XYZ".index(channel[0])]) for channel in channels])
    return curves


def _hierarchy(skeleton: Skeleton, order: list[int], channels: list[list[str]]) -> str:
    lines = ["HIERARCHY"]
    inside: list[int] = []

    def put(*statements: str) -> None:
        lines.extend("\t" * len(inside) + statement for statement in statements)

    def close_until(parent: int) -> None:
        while inside and inside[-1] != parent:
            joint = inside[-1]
            tip = skeleton.tips.get(joint)
            if tip is None and skeleton.channels is None and not skeleton.children[joint]:
                tip = (0.0, 0.0, 0.0)  # many importers want an End Site on every leaf
            if tip is not None:
                put("End Site", "{", "\tOFFSET {:.6f} {:.6f} {:.6f}".format(*tip), "}")
            inside.pop()
            put("}")

    for joint in order:
        close_until(skeleton.parents[joint])
        name = skeleton.names[joint].translate(str.maketrans("{}\n\r", "()  "))
        put(f"{'JOINT' if joint else 'ROOT'} {name}", "{")
        inside.append(joint)
        put("OFFSET {:.6f} {:.6f} {:.6f}".format(*skeleton.offsets[joint].tolist()))
        put(" ".join(["CHANNELS", str(len(channels[joint])), *channels[joint]]))
    close_until(-1)
    return "\n".join(lines) + "\n"


def _rows(values: Floats) -> str:
    """[frames, channels] as lines. Formatting is the slow part, so a channel that never changes is formatted once."""
    values = values.round(6) + 0.0  # no negative zeros
    changes = (values != values[:1]).any(axis=0)
    row = " ".join("%.6f" if own else f"{value:.6f}" for own, value in zip(changes, values[:1].flat, strict=False))
    return "".join([f"{row}\n" % tuple(frame.tolist()) for frame in values[:, changes]])
