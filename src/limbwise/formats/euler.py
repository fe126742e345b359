"""Euler angles in degrees. An order lists axes (X 0, Y 1, Z 2) as their matrices multiply, from the left."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from limbwise.motion.arrays import Floats
from limbwise.motion.rotations import about


def completed(order: Sequence[int]) -> tuple[int, ...]:
    """Each axis once: those of `order`, then the others."""
    return tuple(dict.fromkeys([*order, 2, 0, 1]))


def _handedness(order: Sequence[int]) -> int:
    return 1 if (order[1] - order[0]) % 3 == 1 else -1


def from_euler(degrees: Floats, order: Sequence[int]) -> Floats:
    """[..., len(order)] to [..., 3, 3]."""
    angles = np.ascontiguousarray(np.moveaxis(degrees, -1, 0)) * (np.pi / 180)
    if sorted(order) != [0, 1, 2]:
        still = np.broadcast_to(np.eye(3), (*degrees.shape[:-1], 3, 3))
        return reduce(np.matmul, map(about, order, angles), still)
    # Multiplied out by hand, since nearly every joint of every file takes this way.
    i, j, k = order
    (ca, cb, cc), (sa, sb, sc) = np.cos(angles), np.sin(angles) * _handedness(order)
    cells = np.empty((3, 3, *ca.shape))
    cells[i, i], cells[i, j], cells[i, k] = cb * cc, -cb * sc, sb
    cells[j, i], cells[j, j], cells[j, k] = ca * sc + sa * sb * cc, ca * cc - sa * sb * sc, -sa * cb
    cells[k, i], cells[k, j], cells[k, k] = sa * sc - ca * sb * cc, sa * cc + ca * sb * sc, ca * cb
    return np.moveaxis(cells, (0, 1), (-2, -1))


def to_euler(rotations: Floats, order: Sequence[int]) -> Floats:
    """[frames, joints, 3, 3] to [frames, joints, 3] about three different axes, as curves without jumps."""
    i, j, k = order
    sign = _handedness(order)
    cells = np.moveaxis(rotations, (-2, -1), (0, 1)).astype(float, order="C")
    cosine = np.hypot(cells[j, k], cells[k, k])
    first = np.where(cosine > 1e-7, np.arctan2(-cells[j, k], cells[k, k]), 0)
    # At gimbal lock any first angle will do, so it keeps its last value; the third is solved given the first.
    last_free = np.maximum.accumulate(np.where(cosine > 1e-7, np.arange(len(first))[:, None], 0))
    first = np.take_along_axis(first, last_free, axis=0)
    cos, sin = np.cos(first), np.sin(first)
    third = np.arctan2(cos * cells[j, i] + sin * cells[k, i], cos * cells[j, j] + sin * cells[k, j])
    return _continuous(np.stack([first, np.arctan2(cells[i, k], cosine), third]) * (sign * 180 / np.pi))


def _continuous(angles: Floats) -> Floats:
    """[3, frames, joints] to [frames, joints, 3]. Of each rotation's two spellings, take the nearer to the last."""
    other = np.stack([angles[0] + 180, 180 - angles[1], angles[2] + 180])
    last = np.concatenate([np.zeros_like(angles[:, :1]), angles[:, :-1]], axis=1)
    switches = np.abs(_wrapped(other - last)).sum(axis=0) < np.abs(_wrapped(angles - last)).sum(axis=0)
    chosen = np.where(np.logical_xor.accumulate(switches), other, angles)
    turns = np.rint(np.diff(chosen, axis=1, prepend=0) / 360).cumsum(axis=1)
    curves: Floats = np.moveaxis(chosen - 360 * turns, 0, -1)
    return curves


def _wrapped(degrees: Floats) -> Floats:
    wrapped: Floats = degrees - 360 * np.rint(degrees / 360)
    return wrapped
