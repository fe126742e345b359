"""Joint rotations from joint positions.

Positions say where each bone points, and nothing of its twist. That is taken from what the bone carries: the plane
in which a knee or an elbow bends, or the shape of the pelvis or the chest.
"""

from collections.abc import Mapping

import numpy as np
from scipy.ndimage import gaussian_filter1d

from limbwise.motion.arrays import Floats
from limbwise.motion.kinematics import local_rotations
from limbwise.motion.motion import Motion
from limbwise.motion.rotations import between, from_vectors, nearest_rotation, rotate, slerp, unit
from limbwise.motion.skeleton import Skeleton

STRAIGHT = 0.03
"""The weight of no twist, against the squared sine of the bend: a limb bent by under 10° hardly shows its plane."""
FOOT = 0.15
"""The weight of the way that a foot points, which shows the twist of a straight leg."""
SMOOTHING = 0.05
"""Seconds (a Gaussian's standard deviation) over which the evidence of twist is pooled."""


def fit_motion(body: Skeleton, positions: Floats, fps: float, hinges: Mapping[int, Floats]) -> Motion:
    """The rigid motion whose bones point as those of `positions` [frames, joints, 3] do.

    `body` has no rotations at rest, and its root has several children. `hinges` gives the axis at rest about which
    each knee and elbow bends by a positive angle.
    """
    bones = positions - positions[:, [0, *body.parents[1:]]]
    forks = {
        joint: best_rotation(unit(body.offsets[list(children)]), unit(bones[:, list(children)]))
        for joint, children in enumerate(body.children)
        if len(children) > 1
    }
    world: list[Floats] = []
    for joint, (parent, children) in enumerate(zip(body.parents, body.children, strict=True)):
        if len(children) != 1:
            world.append(forks[joint] if children else world[parent])
            continue
        [child] = children
        below, guess = _chain(body, child), world[parent]
        if below[-1] in forks:  # a spine shares out the twist between the pelvis and the chest
            guess = slerp(guess, forks[below[-1]], np.full(len(positions), 1 / (len(below) + 1)))
        rotation = between(rotate(guess, body.offsets[child]), bones[:, child]) @ guess
        if child in hinges:
            rotation = _twisted(rotation, hinges[child], unit(bones[:, below[:3]]), fps)
        world.append(rotation)
    return Motion.rigid(body, local_rotations(body.parents, np.stack(world, axis=1)), positions[:, 0], fps)


def best_rotation(source: Floats, target: Floats) -> Floats:
    """[..., 3, 3]: takes the vectors `source` [..., n, 3] nearest to `target`, by least squares (Kabsch)."""
    return nearest_rotation(target.mT @ source)


def _chain(body: Skeleton, joint: int) -> list[int]:
    """From `joint` down to the first fork or end."""
    chain = [joint]
    while len(body.children[chain[-1]]) == 1:
        chain.append(body.children[chain[-1]][0])
    return chain


def _twisted(rotation: Floats, hinge: Floats, limb: Floats, fps: float) -> Floats:
    """An upper bone's `rotation`, turned about the bone to bend in the plane of `limb` [frames, 2 or 3 bones, 3]."""
    upper, lower = limb[:, 0], limb[:, 1]
    bend = np.cross(upper, lower)
    shown = bend * np.linalg.norm(bend, axis=-1, keepdims=True)
    if limb.shape[1] > 2:
        shown += FOOT * np.cross(limb[:, 2], lower)
    axis = rotate(rotation, hinge)
    axis = unit(axis - upper * np.sum(axis * upper, axis=-1, keepdims=True))
    evidence = np.stack([np.sum(shown * axis, axis=-1), np.sum(shown * np.cross(upper, axis), axis=-1)])
    cos, sin = gaussian_filter1d(evidence, SMOOTHING * fps, mode="nearest")
    # Where a limb snaps through straight, its plane can flip from one frame to the next.
    twist = gaussian_filter1d(np.unwrap(np.arctan2(sin, cos + STRAIGHT)), SMOOTHING * fps, mode="nearest")
    twisted: Floats = from_vectors(upper * twist[:, None]) @ rotation
    return twisted
