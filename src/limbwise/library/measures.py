"""Measures of a take's health. Each returns fields of `Take`; `rules` says which values are too much.

`lead` is the seconds of calibration pose that were cut from the start, so that times are those of the file.
"""

from typing import Any

import numpy as np
from scipy.ndimage import median_filter

from limbwise.motion.arrays import Floats
from limbwise.motion.motion import Motion
from limbwise.motion.rig import Rig, signature
from limbwise.motion.skeleton import Skeleton

Measures = dict[str, Any]


def body_size(positions: Floats) -> float:
    """The usual diagonal of the box around positions [frames, joints, 3]: about a person's height."""
    sample = positions[:: max(1, len(positions) // 32)]
    return max(float(np.median(np.linalg.norm(np.ptp(sample, axis=1), axis=-1))), 1e-6)


def broken(*arrays: Floats) -> Measures:
    """Frames in which any of the arrays [frames, ...] is not finite."""
    sound = np.all([np.isfinite(array).all(axis=tuple(range(1, array.ndim))) for array in arrays], axis=0)
    frames = np.flatnonzero(~sound)
    return {"broken_frames": len(frames), "broken_at": int(frames[0]) if len(frames) else 0}


def activity(positions: Floats, fps: float, lead: float) -> Measures:
    """How much positions [frames, joints, 3] move, and their longest standstill."""
    size = body_size(positions)
    steps = np.abs(np.diff(positions, axis=0)).max(axis=(1, 2))
    moves = np.flatnonzero(np.r_[True, steps > 1e-7 * size, True])
    stills = np.diff(moves) - 1
    return {
        "movement": float(np.ptp(positions, axis=0).max() / size),
        "hold": float(stills.max() / fps),
        "hold_at": lead + float(moves[stills.argmax()] / fps),
    }


def of_source(motion: Motion, rig: Rig | None, lead: float) -> Measures:
    """What normalising would blur or hide, from a take on its own skeleton at its own rate."""
    positions, skeleton = motion.positions, motion.skeleton
    pelvis, bones = _body(skeleton)
    feet = bones
    if rig and signature(skeleton) == signature(rig.skeleton):  # then helpers, props and tails can be told apart
        bones = list(rig.joints[1:]) or bones
        feet = [rig.joints[joint] for joint in rig.anatomy.contacts if joint < len(rig.joints)] or bones
    body = positions[:, [pelvis, *bones]]
    size, jumps = body_size(body), _surprise(positions[:, pelvis])
    lengths = np.linalg.norm(motion.translations[:, bones], axis=-1)
    worst = int(np.ptp(lengths, axis=0).argmax())
    changes = np.abs(lengths[:, worst] - np.median(lengths[:, worst]))
    heights = positions[:, feet, 1].min(axis=1)
    return {
        **activity(body, motion.fps, lead),
        "jump": float(jumps.max() / size),
        "jump_at": lead + float((jumps.argmax() + 1) / motion.fps),
        "stretch": float(np.ptp(lengths[:, worst]) / size),
        "stretch_at": lead + float(changes.argmax() / motion.fps),
        "stretch_joint": skeleton.names[bones[worst]],
        "lowest": float(heights.min() / size),
        "lowest_at": lead + float(heights.argmin() / motion.fps),
    }


def of_body(positions: Floats, rig: Rig, fps: float, lead: float) -> Measures:
    """Faults of what the model would learn: world positions [frames, joints, 3] of the normalised take."""
    size = body_size(positions)
    pops = _surprise(positions - positions[:, :1])
    step, joint = np.unravel_index(pops.argmax(), pops.shape)
    return {
        "pop": float(pops.max() / size),
        "pop_at": lead + float((step + 1) / fps),
        "pop_joint": rig.body.names[joint],
        "sunk": float(-positions[:, list(rig.anatomy.contacts) or slice(None), 1].min() / size),
    }


def _surprise(points: Floats) -> Floats:
    """[frames - 1, ...]: how far each step of points [frames, ..., 3] is from both the step before and the one after.

    A jump scores its whole length. A step amid others nearly as long, as of a whipping tail, scores nothing.
    """
    steps = np.diff(points, axis=0)
    if len(steps) < 2:
        return np.zeros((1, *points.shape[1:-1]))
    changes = np.linalg.norm(np.diff(steps, axis=0), axis=-1)
    surprise = np.minimum(np.concatenate([changes[:1], changes]), np.concatenate([changes, changes[-1:]]))
    usual = median_filter(np.linalg.norm(steps, axis=-1), 7, mode="mirror", axes=(0,))
    return np.where(surprise > 4 * usual, surprise, 0.0)


def _body(skeleton: Skeleton) -> tuple[int, list[int]]:
    """The first joint that forks into limbs, and those below it. The ones above only carry the body about."""
    depth = [1] * len(skeleton)
    for joint in range(len(skeleton) - 1, 0, -1):
        depth[skeleton.parents[joint]] = max(depth[skeleton.parents[joint]], depth[joint] + 1)
    fork = 0
    while len(limbs := [child for child in skeleton.children[fork] if depth[child] >= 3]) == 1:
        fork = limbs[0]
    below = {fork}
    for joint, parent in enumerate(skeleton.parents):
        if parent in below:
            below.add(joint)
    return fork, sorted(below - {fork}) or [fork]
