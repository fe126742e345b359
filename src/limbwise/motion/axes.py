"""Laying a frame along the axes of the reference pose, in which a body faces +Z with Y up and its left at +X."""

from itertools import permutations

import numpy as np

from limbwise.motion.arrays import Floats
from limbwise.motion.rotations import between, unit

X, Y, Z = np.eye(3)
MIRROR = np.diag([-1.0, 1.0, 1.0])


def squared(rotation: Floats, degrees: float) -> Floats:
    """The nearest rotation that keeps axes on axes, if it is within `degrees`. Riggers lay their frames that way."""
    columns = max(permutations(range(3)), key=lambda order: sum(abs(rotation[row, order[row]]) for row in range(3)))
    square = np.zeros((3, 3))
    square[range(3), columns] = np.sign(rotation[range(3), columns])
    return square if (square * rotation).sum() > 1 + 2 * np.cos(np.radians(degrees)) else rotation


def upright(left: Floats, up: Floats) -> Floats:
    """The rotation that takes `left` to +X, and `up` as near to +Y as it then can."""
    forward = unit(np.cross(left, up))
    if forward @ forward < 0.5:
        return between(up, Y)
    return np.stack([unit(left), np.cross(forward, unit(left)), forward])
