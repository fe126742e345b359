"""Which way a body faces."""

import numpy as np

from limbwise.motion.arrays import Floats
from limbwise.motion.motion import Motion

SMOOTHING = 0.3
"""Seconds (a Gaussian's standard deviation): long enough that the hips' sway within a step is no change of heading."""


def heading(motion: Motion) -> Floats:
    """[frames]: unwrapped radians about Y of a motion on a rig's body; 0 faces +Z and π/2 faces +X."""
    pelvis = motion.rotations[:, 0]
    # The turn about Y that is left when the pelvis is tipped upright by the shortest way. Leaning, lying down,
    # cartwheels and somersaults leave it alone; it is undefined only upside down, where this vector shrinks to nothing.
    cos, sin = pelvis[:, 0, 0] + pelvis[:, 2, 2], pelvis[:, 0, 2] - pelvis[:, 2, 0]
    known = np.flatnonzero(np.hypot(cos, sin) > 0.5)
    if not known.size:
        cos, sin, known = pelvis[:, 2, 2], pelvis[:, 0, 2], np.arange(len(motion))
    angles = np.interp(np.arange(len(motion)), known, np.unwrap(np.arctan2(sin, cos)[known]))
    return smoothed(angles, SMOOTHING * motion.fps)


def smoothed(values: Floats, sigma: float) -> Floats:
    """`values` [frames] from a line fitted around each frame, with Gaussian weights of `sigma` frames.

    Unlike a plain mean, it keeps a steady turn steady up to both ends.
    """
    reach = min(int(3 * sigma) + 1, len(values))
    lags = np.arange(-reach, reach + 1)
    weights = np.exp(-0.5 * (lags / sigma) ** 2)

    def moment(series: Floats, power: int) -> Floats:
        return np.convolve(series, weights * lags**power)[reach:-reach]

    count, first, second = (moment(np.ones(len(values)), power) for power in range(3))
    second = second + 1e-9  # one frame has no slope
    fitted: Floats = (second * moment(values, 0) - first * moment(values, 1)) / (count * second - first**2)
    return fitted
