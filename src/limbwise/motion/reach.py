"""Two-bone inverse kinematics, over any leading axes. Vectors are in the world."""

import numpy as np
from scipy.ndimage import gaussian_filter1d, maximum_filter1d

from limbwise.motion.arrays import Floats
from limbwise.motion.rotations import between, from_vectors, rotate


def reach(upper: Floats, lower: Floats, goal: Floats, hinge: Floats) -> tuple[Floats, Floats]:
    """The turns [..., 3, 3] of two bones [..., 3] that make them add up to `goal`, or point at it if it is too far.

    The joint between them bends about the unit vector `hinge`, on the positive side of straight.
    """
    along_upper, along_lower = np.vecdot(upper, hinge), np.vecdot(lower, hinge)
    cosine = np.vecdot(upper, lower) - along_upper * along_lower
    sine = np.vecdot(np.cross(upper, lower), hinge)
    needed = (np.vecdot(goal, goal) - np.vecdot(upper, upper) - np.vecdot(lower, lower)) / 2 - along_upper * along_lower
    angle = np.arccos(np.clip(needed / (np.hypot(sine, cosine) + 1e-12), -1, 1)) - np.arctan2(sine, cosine)
    bend = from_vectors(hinge * angle[..., None])
    swing = between(upper + rotate(bend, lower), goal)
    return swing, swing @ bend


def sag(goals: Floats, lengths: Floats, weights: Floats, fps: float) -> Floats:
    """[frames]: metres that the hips must sink, smoothly, for legs of `lengths` to span `goals` [frames, legs, 3].

    `weights` [frames, legs] is how much each leg matters, from 0 to 1.
    """
    spread = np.minimum(np.linalg.norm(goals[..., ::2], axis=-1), 0.8 * lengths)
    short = np.maximum(-goals[..., 1] - np.sqrt(lengths**2 - spread**2), 0)
    return envelope((short * weights).max(axis=1), fps)


def envelope(needs: Floats, fps: float) -> Floats:
    """A smooth curve [frames, ...] that is nowhere below `needs`."""
    width = max(round(0.1 * fps), 1)
    peaks = maximum_filter1d(needs, 2 * width + 1, axis=0)
    smooth: Floats = gaussian_filter1d(peaks, width / 2, axis=0, mode="nearest", radius=width)
    return smooth
