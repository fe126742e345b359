"""Rotations as matrices [..., 3, 3] that act on column vectors. Quaternions are x, y, z, w. Angles are radians."""

import numpy as np
from array_api_compat import array_namespace
from scipy.spatial.transform import Rotation

from limbwise.motion.arrays import Array, Floats


def rotate(rotations: Array, vectors: Array) -> Array:
    """[..., 3, 3] applied to [..., 3], with broadcasting."""
    x, y, z = (rotations[..., axis] * vectors[..., axis : axis + 1] for axis in range(3))
    return x + y + z


def about(axis: int, angles: Array) -> Array:
    """Right-handed turns about X (0), Y (1) or Z (2): [...] to [..., 3, 3]."""
    xp = array_namespace(angles)
    cos, sin = xp.cos(angles), xp.sin(angles)
    a, b = (axis + 1) % 3, (axis + 2) % 3
    cells = {(axis, axis): xp.ones_like(cos), (a, a): cos, (b, b): cos, (b, a): sin, (a, b): -sin}
    zero = xp.zeros_like(cos)
    flat = xp.stack([cells.get((row, column), zero) for row in range(3) for column in range(3)], axis=-1)
    return xp.reshape(flat, (*angles.shape, 3, 3))


def unit(vectors: Array) -> Array:
    """[..., n] scaled to length 1; a zero vector stays zero."""
    xp = array_namespace(vectors)
    return vectors / xp.sqrt(xp.sum(vectors * vectors, axis=-1, keepdims=True) + 1e-24)


def to_6d(rotations: Array) -> Array:
    """The first two columns, which vary continuously with the rotation: [..., 3, 3] to [..., 6]."""
    return array_namespace(rotations).concat([rotations[..., 0], rotations[..., 1]], axis=-1)


def from_6d(columns: Array) -> Array:
    """The rotation nearest to two rough columns, sharing the correction between them: [..., 6] to [..., 3, 3]."""
    xp = array_namespace(columns)
    first, second = unit(columns[..., :3]), unit(columns[..., 3:])
    middle, apart = unit(first + second), unit(first - second)
    x, y = (middle + apart) * 0.5**0.5, (middle - apart) * 0.5**0.5
    return xp.stack([x, y, xp.linalg.cross(x, y)], axis=-1)


def _scipy(rotations: Floats) -> Rotation:
    flat = np.array(rotations, dtype=float).reshape(-1, 3, 3)
    return Rotation.from_matrix(flat, assume_valid=True)


def to_quaternions(rotations: Floats) -> Floats:
    return _scipy(rotations).as_quat().reshape(*rotations.shape[:-2], 4)


def from_quaternions(quaternions: Floats) -> Floats:
    return Rotation.from_quat(quaternions.reshape(-1, 4)).as_matrix().reshape(*quaternions.shape[:-1], 3, 3)


def to_vectors(rotations: Floats) -> Floats:
    """Axis times angle: [..., 3, 3] to [..., 3]."""
    return _scipy(rotations).as_rotvec().reshape(*rotations.shape[:-2], 3)


def from_vectors(vectors: Floats) -> Floats:
    return Rotation.from_rotvec(vectors.reshape(-1, 3)).as_matrix().reshape(*vectors.shape[:-1], 3, 3)


def slerp(start: Floats, end: Floats, share: Floats) -> Floats:
    """`share` [...] of the shortest way from `start` to `end`."""
    turned: Floats = start @ from_vectors(to_vectors(start.mT @ end) * share[..., None])
    return turned


def between(source: Floats, target: Floats) -> Floats:
    """The smallest rotation that points `source` [..., 3] along `target`; none where either is zero."""
    source, target = np.broadcast_arrays(unit(source), unit(target))
    axis = np.cross(source, target)
    sine = np.linalg.norm(axis, axis=-1, keepdims=True)
    angle = np.arctan2(sine, np.sum(source * target, axis=-1, keepdims=True))
    any_normal = np.cross(source, np.eye(3)[np.abs(source).argmin(axis=-1)])  # for opposite directions
    return from_vectors(unit(np.where(sine < 1e-9, any_normal, axis)) * angle)


def nearest_rotation(matrices: Floats) -> Floats:
    """The rotation nearest to each of any matrices [..., 3, 3], by least squares."""
    left, _, right = np.linalg.svd(matrices)
    left[..., 2] *= np.sign(np.linalg.det(left @ right))[..., None]
    rotations: Floats = left @ right
    return rotations
