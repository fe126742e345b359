"""When feet are planted, and how badly they slide or sink, from joint positions alone.

Positions are [frames, joints, 3] on a rig's body, in metres, over a floor at y = 0. Limits are in leg lengths, so that
they suit a character of any size.
"""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from limbwise.motion.anatomy import Anatomy
from limbwise.motion.arrays import Floats
from limbwise.motion.skeleton import Skeleton

if TYPE_CHECKING:
    from limbwise.motion.rig import Rig

NEAR = 0.1
"""Leg lengths above its standing height within which a joint may be touching the floor."""
FLOATING = 0.08
"""Leg lengths by which a whole take may float above the floor."""
SLOW = 0.2
"""Leg lengths a second below which a joint is still."""
SLIP = 0.12
"""The share of the root's speed that is added to `SLOW`: a runner's planted foot gives more than a stander's."""


def leg_length(body: Skeleton, anatomy: Anatomy) -> float:
    """Metres from hip to first contact joint along the bones, averaged over the legs; 1 for a body with none."""
    bones = np.linalg.norm(body.offsets, axis=-1)
    lengths = [bones[list(leg.chain[1 : leg.chain.index(leg.contacts[0]) + 1])].sum() for leg in anatomy.legs]
    return float(np.mean(lengths)) if any(lengths) else 1.0


def detect_contacts(positions: Floats, rig: "Rig", fps: float) -> NDArray[np.bool_]:
    """[frames, contacts]: whether each of `anatomy.contacts` is both slow and near its standing height."""
    if not rig.anatomy.contacts:
        return np.zeros((len(positions), 0), dtype=bool)
    near = _near_floor(positions, rig)
    if len(positions) < 2:
        return near
    steps, span = _velocities(positions[:, [0, *rig.anatomy.contacts]], rig, fps, 0.05)
    speeds = np.linalg.norm(steps, axis=-1)
    slow = speeds[:, 1:] < SLOW + SLIP * speeds[:, :1]
    still = np.zeros_like(near)
    for shift in range(span + 1):  # every frame of a slow span, or a runner's short stance would lose its ends
        still[shift : shift + len(slow)] |= slow
    return near & still


def foot_slide(positions: Floats, rig: "Rig", fps: float) -> float:
    """Leg lengths a second: the median ground speed of the stillest joint on the floor; 0 if none ever is."""
    if len(positions) < 2 or not rig.anatomy.contacts:
        return 0.0
    steps, span = _velocities(positions[:, list(rig.anatomy.contacts)], rig, fps, 0.1)
    near = _near_floor(positions, rig)
    speeds = np.where(near[span:] & near[:-span], np.linalg.norm(steps[..., ::2], axis=-1), np.inf).min(axis=1)
    grounded = speeds[np.isfinite(speeds)]
    return float(np.median(grounded)) if grounded.size else 0.0


def penetration(positions: Floats) -> float:
    """Metres: how far the lowest joint is under the floor, averaged over the frames."""
    return float(np.maximum(-positions[..., 1].min(axis=1), 0).mean())


def _near_floor(positions: Floats, rig: "Rig") -> NDArray[np.bool_]:
    joints = list(rig.anatomy.contacts)
    heights = (positions[:, joints, 1] - rig.body.rest_positions[joints, 1]) / leg_length(rig.body, rig.anatomy)
    floor = np.clip(np.quantile(heights.min(axis=1), 0.2), 0, FLOATING)
    near: NDArray[np.bool_] = heights < floor + NEAR
    return near


def _velocities(points: Floats, rig: "Rig", fps: float, seconds: float) -> tuple[Floats, int]:
    """Leg lengths a second over each span of about `seconds`, which evens out capture noise; and its frames."""
    span = min(max(round(fps * seconds), 1), len(points) - 1)
    return (points[span:] - points[:-span]) * fps / span / leg_length(rig.body, rig.anatomy), span
