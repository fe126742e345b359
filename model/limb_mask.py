"""Which control points may attend to which."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray


def membership(joints: int, segments: Sequence[Sequence[int]], feet: Sequence[int]) -> NDArray[np.bool_]:
    """[segments, points]: whether a segment holds a point.

    Points are the joints, the root first, then a contact point for each foot; `feet` gives each one's segment.
    """
    holds = np.zeros((len(segments), joints + len(feet)), dtype=bool)
    for segment, members in enumerate(segments):
        holds[segment, list(members)] = True
    holds[list(feet), joints + np.arange(len(feet))] = True
    holds[:, 0] = False  # the root joins all segments, and belongs to none
    return holds


def limb_mask(holds: NDArray[np.bool_]) -> NDArray[np.float32]:
    """[points, points]: 0 where two points share a segment or either is the root, and -inf elsewhere."""
    shared = holds.T @ holds
    shared[0, :] = shared[:, 0] = True
    return np.where(shared, 0, -np.inf).astype(np.float32)
