"""Motion for game engines: cycles that repeat, and motion on the spot. All of it is on a rig's body."""

import math
from dataclasses import replace

import numpy as np
from scipy.spatial.distance import cdist

from limbwise.motion.arrays import Floats
from limbwise.motion.heading import heading, smoothed
from limbwise.motion.motion import Motion
from limbwise.motion.rotations import about
from limbwise.motion.seams import extrapolated, following, turned

SEARCH = 1.5
"""Seconds at each end of a motion within which its cycle may start and end: more than a slow stride."""
STRETCH = 0.2
"""The share by which a cycle may be quickened or slowed to meet its length."""
DRIFT = math.radians(45)
"""A cycle that turns by less than this is meant to go straight."""
SWAY = 0.04
"""The share of half the body's size that the hips may sway from the spot."""


def best_cycle(motion: Motion, seconds: float | None = None) -> slice:
    """The stretch whose end leads most nearly into its start: most of the motion, or about `seconds` of it."""
    if len(motion) < 4:
        return slice(0, len(motion))
    around = (motion.positions - motion.positions[:, :1] * (1, 0, 1)) @ about(1, heading(motion)) / _radius(motion)
    pose = around.reshape(len(motion), -1)
    state = np.hstack([pose, np.gradient(pose, axis=0) * 0.15 * motion.fps]) / math.sqrt(len(motion.skeleton))
    reach = round(SEARCH * motion.fps)
    wanted = len(motion) - 1 if seconds is None else min(max(seconds * motion.fps, 2), len(motion) - 1)
    starts = np.arange(min(reach, len(motion) - 2))
    ends = np.arange(max(1, int(wanted) - 2 * reach), min(len(motion), int(wanted) + 2 * reach))
    off = np.abs((ends - starts[:, None]) / wanted - 1)
    # Any two still poses match, so a gesture is kept only by preferring the length that is wanted.
    cost = cdist(state[starts], state[ends]) + 0.03 * off
    cost[off > max(0.5 if seconds is None else STRETCH, off.min())] = np.inf
    start, end = np.unravel_index(cost.argmin(), cost.shape)
    return slice(int(starts[start]), int(ends[end]))


def closed(motion: Motion, keep_turn: bool = True) -> Motion:
    """The motion with its end bent so that its first frame follows its last, a cycle's travel and turn further on.

    A drift of heading is straightened out, and without `keep_turn` so is a real turn.
    """
    if len(motion) < 4:
        return motion
    facing = motion.rotations[-1, 0] @ motion.rotations[-2, 0].T @ motion.rotations[-1, 0] @ motion.rotations[0, 0].T
    turn = math.atan2(facing[0, 2] - facing[2, 0], facing[0, 0] + facing[2, 2])
    if abs(turn) < DRIFT or not keep_turn:
        motion, turn = turned(motion, -turn * np.arange(len(motion)) / len(motion)), 0.0
    backwards = motion[::-1]
    bent = following(backwards, backwards, -turn)[::-1]
    return placed(turned(bent, np.full(len(bent), turn)), motion.translations[0, 0, ::2])


def placed(motion: Motion, start: Floats) -> Motion:
    """The motion moved to begin over the floor's point `start` (x, z)."""
    translations = motion.translations.copy()
    translations[:, 0, ::2] += start - translations[0, 0, ::2]
    return replace(motion, translations=translations)


def on_the_spot(motion: Motion, cyclic: bool = False) -> Motion:
    """Without the root's travel. The hips keep their sway, or standing feet would slide by as much."""
    translations = motion.translations.copy()
    path = translations[:, 0, ::2]
    if cyclic:  # a steady speed, which is what an engine puts back
        course: Floats = np.linspace(path[0], extrapolated(path), len(path), endpoint=False)
    else:
        course = np.column_stack([smoothed(axis, 0.5 * motion.fps) for axis in path.T])
    leash = SWAY * _radius(motion)
    path[:] = leash * np.tanh((path - course) / leash)
    return replace(motion, translations=translations)


def _radius(motion: Motion) -> float:
    return motion.skeleton.size / 2
