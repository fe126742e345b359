"""Calibration poses at either end of a take, which are no part of the performance."""

import numpy as np
from numpy.typing import NDArray

from limbwise.motion.arrays import Floats
from limbwise.motion.humanoid import find_parts, limb_joints
from limbwise.motion.joint_map import JointMap
from limbwise.motion.limbs import find_pairs
from limbwise.motion.motion import Motion
from limbwise.motion.rotations import unit
from limbwise.motion.survey import Survey

LEAP = np.radians(25)
"""The least turn in one frame, on each of several joints, that parts an added pose from the take."""
BLEND = 0.15
"""Seconds: arms that leave a T-pose and settle within this were moved by a filter, not by an actor."""
BRISK = 5.0
"""Radians a second at which arms commonly swing."""
HOLD = 0.4
"""Seconds for which an actor must hold a T-pose for it to count as calibration."""
PERFORMANCE = 3.0
"""Seconds that must come before a T-pose held only at the end. With less, raising the arms is what the take shows."""


def performance(motion: Motion, joint_map: JointMap | None = None) -> slice:
    """The frames of a take that lie between its calibration poses."""
    start = calibration_frames(motion, joint_map)
    backwards = motion[start:][::-1]
    closing = calibration_frames(backwards, joint_map)
    if not start and closing > BLEND * motion.fps and len(backwards) - closing < PERFORMANCE * motion.fps:
        closing = _added_pose(backwards)
    return slice(start, len(motion) - closing)


def calibration_frames(motion: Motion, joint_map: JointMap | None = None) -> int:
    """How many frames at the start are an added pose, or a T-pose and the way out of it."""
    return _added_pose(motion) or _t_pose(motion, joint_map or JointMap())


def _added_pose(motion: Motion) -> int:
    """Any one pose, perhaps repeated, from which the take leaps to its first."""
    start = motion.rotations[: int(2 * motion.fps) + 6]
    moved = np.flatnonzero(np.abs(start - start[:1]).max(axis=(1, 2, 3)) > 1e-3)
    if not moved.size or moved[0] + 1 >= len(motion):
        return 0
    held = int(moved[0])
    frames = motion.rotations[held - 1 : held + 3]
    leap, *after = np.arccos(np.clip(((frames[1:] * frames[:-1]).sum(axis=(2, 3)) - 1) / 2, -1, 1))
    return held if (leap > LEAP).sum() >= 2 and leap.sum() > 3 * np.sum(after, axis=1).max() else 0


def _t_pose(motion: Motion, joint_map: JointMap) -> int:
    """A T-pose that is blended into the take, or that the actor holds before lowering the arms."""
    arms = _arms_from_t_pose(motion, joint_map)
    if arms is None:
        return 0
    away = np.linalg.norm(arms - arms[0], axis=-1).max(axis=1)
    if not (away > 0.35).any():
        return 0
    speeds = np.linalg.norm(np.diff(arms, axis=0), axis=-1).max(axis=1) * motion.fps
    leaving = int((away > 0.35).argmax())
    slowed = speeds < 0.1 * np.maximum.accumulate(speeds)
    if (away > 0.1).argmax() >= HOLD * motion.fps:
        end = leaving + _first(slowed[leaving:], round(motion.fps))
        return end if len(motion) - end >= motion.fps else 0
    end = _first(slowed | (speeds < BRISK), len(motion))
    return end if leaving <= end <= BLEND * motion.fps and end < len(motion) - 1 else 0


def _first(flags: NDArray[np.bool_], most: int) -> int:
    """The index of the first true flag, or `most` if none comes sooner."""
    return min(int(flags.argmax()), most) if flags.any() else most


def _arms_from_t_pose(motion: Motion, joint_map: JointMap) -> Floats | None:
    """The direction [frames, 2, 3] of each arm for up to 20 s, if the take starts with a humanoid in a T-pose."""
    first = motion[:1]
    if len(motion) < 3 or not np.isfinite(first.positions).all():
        return None
    spans = np.ptp(first.positions[0], axis=0)
    if np.hypot(spans[0], spans[2]) < 0.65 * spans[1]:  # rules out most takes before any limb is looked for
        return None
    own = joint_map.for_rig(first.skeleton.names)
    fits = own.wanted.union(own.ignore) <= set(first.skeleton.names)  # if not, putting the take on a rig says so
    survey = Survey(first, own if fits else JointMap())
    if (parts := find_parts(survey, find_pairs(survey))) is None:
        return None
    arms, legs = limb_joints(parts, "arm"), limb_joints(parts, "leg")
    out, down = (unit(np.diff(first.positions[0, limbs], axis=1)) for limbs in (arms, legs))
    if np.abs(out[..., 1]).max() > 0.35 or (out[0] @ out[1].T).max() > -0.75 or down[..., 1].max() > -0.93:
        return None
    positions = motion[: int(20 * motion.fps)].positions[:, arms]
    directions: Floats = unit(positions[:, :, 2] - positions[:, :, 0])
    return directions
