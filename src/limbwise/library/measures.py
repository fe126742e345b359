"""Measures of a take's health. Each returns fields of `Take`; `rules` says which values are too much."""

from typing import Any

import numpy as np

from limbwise.motion.arrays import Floats
from limbwise.motion.motion import Motion
from limbwise.motion.skeleton import Skeleton

Measures = dict[str, Any]


def body_size(positions: Floats) -> float:
    """About a person's height or an animal's length, from positions [frames, joints, 3] of any skeleton.

    Percentiles keep a root that stays behind at the origin, or a prop, from counting.
    """
    sample = positions[:: max(1, len(positions) // 8)]
    reach = np.linalg.norm(sample - np.median(sample, axis=1, keepdims=True), axis=-1)
    return max(2 * float(np.median(np.percentile(reach, 90, axis=1))), 1e-6)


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


def of_source(motion: Motion, lead: float) -> Measures:
    """The faults that normalising would blur or hide, from a take on its own skeleton at its own rate."""
    positions, skeleton = motion.positions, motion.skeleton
    size = body_size(positions)
    bones = _bones(skeleton)
    jumps = _surprise(positions[:, bones].mean(axis=1))
    lengths = np.linalg.norm(motion.translations[:, bones], axis=-1)
    worst = int(np.ptp(lengths, axis=0).argmax())
    changes = np.abs(lengths[:, worst] - np.median(lengths[:, worst]))
    heights = positions[:, bones, 1].min(axis=1)
    return {
        "jump": float(jumps.max() / size),
        "jump_at": lead + float((jumps.argmax() + 1) / motion.fps),
        "stretch": float(np.ptp(lengths[:, worst]) / size),
        "stretch_at": lead + float(changes.argmax() / motion.fps),
        "stretch_joint": skeleton.names[bones[worst]],
        "lowest": float(heights.min() / size),
        "lowest_at": lead + float(heights.argmin() / motion.fps),
    }


def of_body(positions: Floats, names: tuple[str, ...], fps: float, lead: float) -> Measures:
    """Faults of what the model would learn: world positions [frames, joints, 3] of the normalised take."""
    size = body_size(positions)
    pops = _surprise(positions - positions[:, :1])
    step, joint = np.unravel_index(pops.argmax(), pops.shape)
    return {
        "pop": float(pops.max() / size),
        "pop_at": lead + float((step + 1) / fps),
        "pop_joint": names[joint],
        "sunk": float(-positions[..., 1].min() / size),
    }


def _surprise(points: Floats) -> Floats:
    """[frames - 1, ...]: how far each step of points [frames, ..., 3] is from both the step before and the one after.

    Fast movement scores low, since its steps resemble a neighbour; a jump scores its whole length.
    """
    steps = np.diff(points, axis=0)
    if len(steps) < 2:
        return np.zeros((1, *points.shape[1:-1]))
    changes = np.linalg.norm(np.diff(steps, axis=0), axis=-1)
    surprise: Floats = np.minimum(np.concatenate([changes[:1], changes]), np.concatenate([changes, changes[-1:]]))
    return surprise


def _bones(skeleton: Skeleton) -> list[int]:
    """The joints below the first fork into limbs. Those above it carry the body about, so their offsets may change."""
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
    return sorted(below - {fork}) or [fork]
