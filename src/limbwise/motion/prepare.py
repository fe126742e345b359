"""A take as it was captured, made into one that the model can learn from."""

from dataclasses import replace

import numpy as np

from limbwise.motion.floor import on_floor
from limbwise.motion.heading import heading
from limbwise.motion.joint_map import JointMap
from limbwise.motion.motion import Motion
from limbwise.motion.rig import Rig
from limbwise.motion.rotations import about

LEAP = np.radians(25)
"""The least turn in one frame, on each of several joints, that parts an added pose from the take."""


def normalise_take(motion: Motion, rig: Rig, fps: float, joint_map: JointMap | None = None) -> Motion:
    """The take on `rig.body` at `fps`, without a calibration pose, on the floor, starting at the origin facing +Z."""
    motion = on_floor(rig.adopt(motion[calibration_frames(motion) :].resample(fps), joint_map))
    turn = about(1, np.asarray(-heading(motion)[0]))
    rotations, translations = motion.rotations.copy(), motion.translations.copy()
    rotations[:, 0] = turn @ rotations[:, 0]
    translations[:, 0] = (translations[:, 0] - translations[0, 0] * (1, 0, 1)) @ turn.T
    return replace(motion, rotations=rotations, translations=translations)


def calibration_frames(motion: Motion) -> int:
    """How many frames at the start hold an added pose, such as a T-pose, from which the take leaps to its first."""
    start = motion.rotations[: int(2 * motion.fps) + 6]
    moved = np.flatnonzero(np.abs(start - start[:1]).max(axis=(1, 2, 3)) > 1e-3)
    if not moved.size or moved[0] + 1 >= len(motion):
        return 0
    held = int(moved[0])
    frames = motion.rotations[held - 1 : held + 5]
    turns = np.arccos(np.clip(((frames[1:] * frames[:-1]).sum(axis=(2, 3)) - 1) / 2, -1, 1))
    leaps = turns[0] > np.maximum(LEAP, 4 * np.median(turns[1:], axis=0))
    return held if leaps.sum() >= 2 and turns[0].sum() > 3 * np.median(turns[1:].sum(axis=1)) else 0
