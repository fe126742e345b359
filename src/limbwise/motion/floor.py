"""Where the floor is, judged from the lowest joint of each frame."""

from dataclasses import replace

import numpy as np

from limbwise.motion.anatomy import Anatomy
from limbwise.motion.motion import Motion

SUPPORT = 15
"""The percentile of the lowest joint's height at which a take stands: above stray frames, below jumps."""


def on_floor(motion: Motion, anatomy: Anatomy) -> Motion:
    """A motion on a rig's body, raised or lowered to stand as the body does. One that already does is left alone."""
    standing, size = motion.skeleton.rest_positions[:, 1], motion.skeleton.size
    tail = list(anatomy.segments.get("tail", ())) if anatomy.legs else []  # animators let it pass through the floor
    heights = np.delete(motion[:: len(motion) // 64 + 1].positions[..., 1], tail, axis=1)
    lowest = heights.min(axis=1)
    low, level, high = np.percentile(lowest - standing.min(), [3, SUPPORT, 2 * SUPPORT])
    # A body that lies or sits rests on its flesh, with every joint above the floor.
    lying = np.median(heights[:, 0] - lowest) < 0.3 * (standing[0] - standing.min())
    if low < (0.08 if lying else 0.01) * size and high > -0.01 * size:
        return motion
    translations = motion.translations.copy()
    translations[:, 0, 1] -= level
    return replace(motion, translations=translations)
