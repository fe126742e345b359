"""A few numbers by which a take is recognised under another name, in other units or rounded otherwise.

They are the duration and fixed random projections of the slow movement of the joints, so the distance between two
fingerprints estimates the mean distance between the takes' joints, in ten-thousandths of the body's size.
"""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from limbwise.library.measures import body_size
from limbwise.motion.arrays import Floats
from limbwise.motion.codec import Codec

EVEN, ODD = 9, 4
"""The first numbers are the same for a take's mirror image; the rest change sign."""
SAME = 15
"""Copies of a take differ by no more than this in each number."""


def fingerprint(features: Floats, codec: Codec) -> list[int]:
    pose = np.asarray(codec.pose(features), dtype=float)
    heading, ground = codec.path(features)
    frames, size = len(pose), body_size(pose)
    waves = np.cos(np.pi * np.outer(np.arange(6), np.arange(frames) + 0.5) / frames) / frames
    slow = np.tensordot(waves, pose / size, axes=1)
    mirrored = slow[:, list(codec.rig.anatomy.opposite)] * (-1, 1, 1)
    # Like poses can follow unlike paths.
    distance = np.linalg.norm(ground[-1] - ground[0]) / size
    turn = heading[-1] - heading[0]
    even = _project((slow + mirrored) / 2, EVEN - 1) + 0.02 * distance
    odd = _project((slow - mirrored) / 2, ODD) + 0.02 * turn
    return [round(150 * frames / codec.fps), *(round(1e4 * float(value)) for value in (*even, *odd))]


def clusters(prints: Floats) -> list[int]:
    """A label for each fingerprint [takes, numbers], shared by those that are the same within `SAME`."""
    distinct, inverse = np.unique(prints, axis=0, return_inverse=True)
    pairs = KDTree(distinct).query_pairs(SAME, p=np.inf, output_type="ndarray")
    labels: list[int] = components(len(distinct), pairs)[inverse].tolist()
    return labels


def components(count: int, pairs: Floats) -> Floats:
    """A label for each of `count` things, shared by those that pairs [links, 2] connect."""
    links = coo_array((np.ones(len(pairs)), (pairs[:, 0], pairs[:, 1])), shape=(count, count))
    return connected_components(links, directed=False)[1]


def _project(slow: Floats, count: int) -> Floats:
    # NumPy keeps RandomState's numbers the same in every release, which stored fingerprints rely on.
    directions = np.random.RandomState(count).standard_normal((count, slow.size))
    projected: Floats = directions @ slow.ravel() / np.sqrt(slow.shape[1])
    return projected
