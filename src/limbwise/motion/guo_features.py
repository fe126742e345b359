"""The features of HumanML3D and KIT-ML (Guo et al., CVPR 2022), from joint positions.

Published features are the reference, so their oddities are kept; comments name them.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy.ndimage import gaussian_filter1d

from limbwise.motion.arrays import Floats
from limbwise.motion.kinematics import ancestry
from limbwise.motion.layout import HEIGHT, TURN, VELOCITY, Layout
from limbwise.motion.rotations import about, unit

HEADING_SMOOTHING = 20
"""Frames (a Gaussian's standard deviation), whatever the frame rate."""


@dataclass(frozen=True)
class Convention:
    """What a data set fixes about its joints. Limbs run from the trunk outwards; pairs are left, right."""

    name: str
    fps: float
    unit: float
    """Metres in one unit of its files."""
    spine: tuple[int, ...]
    chest: int
    arms: tuple[tuple[int, ...], tuple[int, ...]]
    legs: tuple[tuple[int, ...], tuple[int, ...]]
    measured: tuple[int, int]
    """The knee and ankle of the leg whose length scales the root's travel."""
    axes: str
    """For each joint but the root, the axis from which its bone's rotation is measured; lower case is negative."""
    planted: float
    """A contact joint is planted when the square of its step, in file units, is less than this."""

    @cached_property
    def parents(self) -> tuple[int, ...]:
        chains = (0, *self.spine), *((0, *leg) for leg in self.legs), *((self.chest, *arm) for arm in self.arms)
        above = {joint: parent for chain in chains for parent, joint in pairwise(chain)}
        return -1, *(above[joint] for joint in sorted(above))

    @property
    def layout(self) -> Layout:
        return Layout(len(self.axes) + 1, (2, 2), rotates_root=False)

    @cached_property
    def paths(self) -> Floats:
        """[joints, joints]: sums the root and the bones into joints."""
        return np.array(ancestry(self.parents), dtype=float)

    @cached_property
    def axis_vectors(self) -> Floats:
        """[3, joints - 1]"""
        return np.array([[(axis == name) - (axis == name.lower()) for axis in self.axes] for name in "XYZ"], float)

    def bones(self, joints: Floats) -> Floats:
        """[..., joints, 3] to the vector [..., joints - 1, 3] that ends at each joint but the root."""
        bones: Floats = joints[..., 1:, :] - joints.take(self.parents[1:], axis=-2)
        return bones


HUMANML3D = Convention(
    name="HumanML3D",
    fps=20.0,
    unit=1.0,
    spine=(3, 6, 9, 12, 15),
    chest=9,
    arms=((13, 16, 18, 20), (14, 17, 19, 21)),
    legs=((1, 4, 7, 10), (2, 5, 8, 11)),
    measured=(5, 8),
    axes="XxYyyYyyYZZYXxZyyyyyy",
    planted=0.002,
)
KIT_ML = Convention(
    name="KIT-ML",
    fps=12.5,
    unit=0.001,
    spine=(1, 2, 3, 4),
    chest=3,
    arms=((8, 9, 10), (5, 6, 7)),
    legs=((16, 17, 18, 19, 20), (11, 12, 13, 14, 15)),
    measured=(17, 18),
    axes="YYYYXyyxyyXyyZZxyyZZ",
    planted=0.05,
)
CONVENTIONS = {convention.layout.joints: convention for convention in (HUMANML3D, KIT_ML)}
"""By their number of joints."""


def standard_joints(joints: Floats, lengths: Floats, convention: Convention) -> Floats:
    """Joints [frames, joints, 3] given the bone `lengths` [joints - 1] of the data set, and put on the floor."""
    bones = convention.bones(joints.astype(float))
    leg = [joint - 1 for joint in convention.measured]
    own = np.sqrt(np.einsum("fbi,fbi->fb", bones, bones) + 1e-24)
    root = joints[:, :1] * (lengths[leg].sum() / own[0, leg].sum())
    steps = np.concatenate([root, bones * (lengths / own)[..., None]], axis=1)
    standard: Floats = convention.paths @ steps
    standard[..., 1] -= standard[..., 1].min()
    return standard


def joints_to_features(joints: Floats, convention: Convention) -> Floats:
    """Finite joints [frames, joints, 3] in file units to float32 features [frames, width].

    The data sets leave out the last frame, which has no step after it. Here it repeats the step before.
    """
    hips = joints[:, convention.legs[1][0]] - joints[:, convention.legs[0][0]]
    shoulders = joints[:, convention.arms[1][-3]] - joints[:, convention.arms[0][-3]]
    start = about(1, _facing(hips[0] + shoulders[0]))
    joints = (joints - joints[0, 0] * (1, 0, 1)) @ start
    # After the first frame the data sets take the hips the wrong way round; the wider shoulders prevail.
    heading = _facing(gaussian_filter1d(unit((shoulders - hips) @ start), HEADING_SMOOTHING, axis=0, mode="nearest"))
    heading[0] = 0
    turns = about(1, heading)

    later = np.minimum(np.arange(len(joints)) + 1, len(joints) - 1)
    earlier = np.maximum(later - 1, 0)
    steps = joints[later] - joints[earlier]
    feet = steps[:, [*convention.legs[0][-2:], *convention.legs[1][-2:]]]

    layout, frames = convention.layout, len(joints)
    features = np.empty((frames, layout.width), dtype=np.float32)
    # A quaternion's half-angle, whose sign flips for one frame as the heading passes half a turn.
    features[:, TURN] = np.arcsin(np.sin((heading[earlier] - heading[later]) / 2))
    features[:, VELOCITY] = (steps[:, :1] @ turns[later])[:, 0, ::2]
    features[:, HEIGHT] = joints[:, 0, 1]
    features[:, layout.positions] = ((joints[:, 1:] - joints[:, :1] * (1, 0, 1)) @ turns).reshape(frames, -1)
    features[:, layout.rotations] = _bone_rotations(joints, heading, convention).reshape(frames, -1)
    features[:, layout.velocities] = (steps @ turns).reshape(frames, -1)
    features[:, layout.contacts] = np.sum(feet * feet, axis=-1) < convention.planted
    return features


def _facing(rightwards: Floats) -> Floats:
    """Radians about Y of a body whose right is along [..., 3]; 0 faces +Z."""
    angles: Floats = np.arctan2(rightwards[..., 2], -rightwards[..., 0])
    return angles


def _bone_rotations(joints: Floats, heading: Floats, convention: Convention) -> Floats:
    """[frames, joints - 1, 6]: each bone's swing from its axis in the world, relative to the bone before it.

    This is most of the work, so it is done on unnormalised quaternions (x, y, z, w) with the frames last.
    """
    axes = convention.axis_vectors[..., None]
    bones = np.ascontiguousarray(convention.bones(joints).T)  # [3, bones, frames]
    swings = np.zeros((4, len(convention.parents), len(joints)))
    swings[:3, 1:] = _cross(axes, bones)
    swings[3, 1:] = np.sqrt(np.sum(bones * bones, axis=0)) + np.sum(axes * bones, axis=0)
    # A bone that points straight against its axis is half a turn about any other.
    if not swings[3, 1:].all():
        swings[:3, 1:] += np.roll(axes, 1, axis=0) * ~swings[:, 1:].any(axis=0)
    # Every limb, the arms too, starts from the root, and from the inverse of its heading.
    swings[1, 0], swings[3, 0] = -np.sin(heading / 2), np.cos(heading / 2)
    first = [arm[0] for arm in convention.arms]
    before = swings.take([0 if joint in first else above for joint, above in enumerate(convention.parents)][1:], axis=1)
    own = swings[:, 1:]
    x, y, z = before[3] * own[:3] - own[3] * before[:3] - _cross(before, own)
    w = np.sum(before * own, axis=0)
    half = (x * x + y * y + z * z + w * w) / 2
    columns = half - y * y - z * z, x * y + z * w, x * z - y * w, x * y - z * w, half - x * x - z * z, y * z + x * w
    rotations: Floats = (np.stack(columns) / half).T
    return rotations


def _cross(a: Floats, b: Floats) -> Floats:
    """Over the first axis, which `np.cross` is slow to move."""
    return np.array([a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]])
