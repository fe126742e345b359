"""A file's own unit and up axis, to and from metres with Y up."""

from dataclasses import replace

import numpy as np

from limbwise.motion.arrays import Floats
from limbwise.motion.joint_map import UNITS, JointMap
from limbwise.motion.motion import Motion

_TO_Y_UP = {
    "y": ((1, 0, 0), (0, 1, 0), (0, 0, 1)),
    "z": ((1, 0, 0), (0, 0, 1), (0, -1, 0)),
    "x": ((0, -1, 0), (1, 0, 0), (0, 0, 1)),
    "-y": ((1, 0, 0), (0, -1, 0), (0, 0, -1)),
    "-z": ((1, 0, 0), (0, 0, -1), (0, 1, 0)),
    "-x": ((0, 1, 0), (-1, 0, 0), (0, 0, 1)),
}


def standardise(
    raw: Motion, joint_map: JointMap | None = None, *, unit: float | None = None, up: str | None = None
) -> Motion:
    """A file's numbers in metres with Y up. The joint map outranks `unit` and `up`, which outrank detection."""
    settings = (joint_map or JointMap()).for_rig(raw.skeleton.names)
    unit, up = settings.unit or unit, settings.up or up
    if unit is None or up is None:
        spans = np.ptp(raw[:: len(raw) // 16 + 1].positions[:, 1:], axis=1).mean(axis=0)
        up = up or ("z" if spans[2] > 2 * spans[1] else "y")
        unit = unit or min(UNITS.values(), key=lambda metres: abs(np.log(spans.max() * metres / 1.5 + 1e-9)))
    motion = _transformed(raw, np.array(_TO_Y_UP[up], dtype=float), unit)
    return replace(motion, skeleton=replace(motion.skeleton, unit=unit, up=up))


def as_in_file(motion: Motion) -> Motion:
    """The inverse of `standardise`: the numbers to write, in the unit and axes that the skeleton records."""
    skeleton = motion.skeleton
    return _transformed(motion, np.array(_TO_Y_UP[skeleton.up], dtype=float).T, 1 / skeleton.unit)


def _transformed(motion: Motion, turn: Floats, scale: float) -> Motion:
    """Every joint's frame turns with the world, so a rest pose without rotations stays without."""
    skeleton, move = motion.skeleton, turn.T * scale

    def turned(rotations: Floats) -> Floats:
        if turn.trace() == 3:
            return rotations
        return (rotations.reshape(-1, 9) @ np.kron(turn, turn).T).reshape(rotations.shape)

    tips = {joint: tuple((np.array(tip) @ move).tolist()) for joint, tip in skeleton.tips.items()}
    skeleton = replace(skeleton, offsets=skeleton.offsets @ move, rest=turned(skeleton.rest), tips=tips)
    translations = (motion.translations.reshape(-1, 3) @ move).reshape(motion.translations.shape)
    return replace(motion, skeleton=skeleton, rotations=turned(motion.rotations), translations=translations)
