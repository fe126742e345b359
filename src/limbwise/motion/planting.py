"""Keeping feet planted through retargeting, where legs and feet are in other proportions.

A foot on the floor moves just as the source's does, scaled. That is not at all in most takes, and backwards in a clip
that walks on the spot. The root keeps its path, so a loop stays closed.
"""

from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter1d

from limbwise.motion.arrays import Floats
from limbwise.motion.contacts import NEAR, detect_contacts, leg_length
from limbwise.motion.feet import bend_legs, cancel, leg_joints
from limbwise.motion.motion import Motion
from limbwise.motion.rig import Rig
from limbwise.motion.rotations import from_vectors, rotate, to_vectors

ROLL = 0.02
"""Leg lengths by which the heel must be the lower for a foot to be turning on it, and not on its toe."""


def plant_feet(motion: Motion, rig: Rig, source: Motion, source_rig: Rig) -> Motion:
    """`motion`, on `rig.body`, was retargeted from `source`, on `source_rig.body`."""
    legs = rig.anatomy.legs, source_rig.anatomy.legs
    jointed = all(leg.has_knee for own in legs for leg in own)
    if len(motion) < 3 or not legs[0] or len(legs[0]) != len(legs[1]) or not jointed:
        return motion
    size = leg_length(rig.body, rig.anatomy)
    ours, heights = _feet(motion, rig)
    theirs, wanted = _feet(source, source_rig, size / leg_length(source_rig.body, source_rig.anatomy))
    by_toe = np.clip(1 + (wanted[..., 0] - wanted[..., 1]) / (ROLL * size), 0, 1)
    shares = np.stack([1 - by_toe, by_toe], axis=-1)
    lowest = (wanted * shares).sum(axis=-1) / size
    grounded = np.clip(2 - lowest / NEAR, 0, 1)

    contacts = detect_contacts(source.positions, source_rig, source.fps)
    starts = np.cumsum([0, *(len(leg.contacts) for leg in legs[1][:-1])])
    planted = np.logical_or.reduceat(contacts, starts, axis=1)
    # On the spot no foot is still, and the lowest bears the weight.
    planted |= (lowest == lowest.min(axis=1, keepdims=True)) & (lowest < NEAR) & ~planted.any(axis=1, keepdims=True)
    slip = (np.diff(ours - theirs, axis=0) * (shares[1:] + shares[:-1])[..., None] / 2).sum(axis=2)
    offsets = cancel(slip * (1, 0, 1), (planted[1:] & planted[:-1]).astype(float), motion.fps)
    offsets[..., 1] = ((wanted - heights) * shares).sum(axis=-1) * grounded
    if np.abs(offsets).max() < 1e-4 * size:
        return motion
    weights = gaussian_filter1d(planted.astype(float), 0.03 * motion.fps, axis=0)
    moved = bend_legs(motion, legs[0], np.zeros((len(motion), 3)), ours[:, :, 0] + offsets, np.eye(3), weights, size)
    return _closed(moved, motion) if _loops(source) else moved


def _feet(motion: Motion, rig: Rig, scale: float = 1.0) -> tuple[Floats, Floats]:
    """Heels and toes [frames, legs, 2, 3], and their heights [frames, legs, 2] above where they stand."""
    joints = np.array([leg_joints(rig.body, leg)[2:] for leg in rig.anatomy.legs])
    places = motion.positions[:, joints]
    return places * scale, (places[..., 1] - rig.body.rest_positions[joints, 1]) * scale


def _loops(motion: Motion) -> bool:
    """Whether the first pose could follow the last, wherever the body has got to."""
    poses = rotate(motion.world[:, :1].mT, motion.positions - motion.positions[:, :1])
    steps = np.linalg.norm(np.diff(poses, axis=0, append=poses[:1]), axis=-1).mean(axis=1)
    return bool(steps[-1] <= 2 * max(steps[0], steps[-2]))


def _closed(moved: Motion, motion: Motion) -> Motion:
    """`moved`, changed from `motion` by as much at its end as at its start."""
    share = np.linspace(0, 1, len(motion))[:, None, None]
    turns = motion.rotations[[0, -1]].mT @ moved.rotations[[0, -1]]
    shifts = moved.translations[[0, -1]] - motion.translations[[0, -1]]
    return replace(
        moved,
        rotations=moved.rotations @ from_vectors(share * to_vectors(turns[1].mT @ turns[0])),
        translations=moved.translations + share * (shifts[0] - shifts[1]),
    )
