"""Putting a take on a rig whose joints it has by name: the rig's own take, or that of a creature of its kind.

`joints` is the take's joint for each of `rig.joints`, as `Rig.namesakes` gives them.
"""

from typing import TYPE_CHECKING

import numpy as np

from limbwise.motion.arrays import Floats
from limbwise.motion.conventions import with_up
from limbwise.motion.joint_map import JointMap
from limbwise.motion.motion import Motion
from limbwise.motion.rotations import rotate
from limbwise.motion.skeleton import unrotated
from limbwise.motion.survey import POSES, spread, usual_bones
from limbwise.motion.transfer import from_kin

if TYPE_CHECKING:
    from limbwise.motion.rig import Rig


def from_namesakes(motion: Motion, joints: list[int], rig: "Rig", joint_map: JointMap | None) -> Motion | None:
    """The take on `rig.body`, or None for a humanoid of another build, which is retargeted as any other is."""
    motion = _right_way_up(motion, joints, rig, joint_map)
    bones = _bones(motion, joints)
    if scale := _scale(bones, rig):
        return _exactly(motion, joints, rig, scale)
    if rig.humanoid:
        return None
    return from_kin(motion, joints, _frames_of_kin(motion, joints, bones, rig, joint_map), rig)


def _bones(motion: Motion, joints: list[int]) -> Floats:
    """[joints - 1, 3]: the take's usual bones, each in its parent's frame."""
    return usual_bones(spread(motion, 5))[joints[1:]]


def _scale(bones: Floats, rig: "Rig") -> float | None:
    """The factor that makes these bones the rig's own, if one does."""
    own = rig.skeleton.offsets[list(rig.joints[1:])]
    size, theirs = np.linalg.norm(own), np.linalg.norm(bones)
    if np.linalg.norm(bones - own) <= 0.01 * size:
        return 1.0
    return float(size / theirs) if np.linalg.norm(bones * size - own * theirs) < 0.01 * size * theirs else None


def _right_way_up(motion: Motion, joints: list[int], rig: "Rig", joint_map: JointMap | None) -> Motion:
    """A take that never touches a floor, such as a swim, cannot show its up axis: the rig's then holds for it."""
    if motion.skeleton.up == rig.skeleton.up or (joint_map and joint_map.for_rig(motion.skeleton.names).up):
        return motion
    poses = spread(motion, POSES).positions[:, joints]
    if abs(np.median(poses[..., 1].min(axis=1))) < 0.15 * np.ptp(poses[0], axis=0).max():
        return motion
    turned = with_up(motion, rig.skeleton.up)
    return turned if _scale(_bones(turned, joints), rig) else motion


def _exactly(motion: Motion, joints: list[int], rig: "Rig", scale: float) -> Motion:
    """The take's own rotations, with those of any joints above the pelvis folded into the pelvis's."""
    rotations, root = motion.rotations[:, joints], motion.translations[:, joints[0]]
    above = joints[0]
    while (above := motion.skeleton.parents[above]) >= 0:
        rotations[:, 0] = motion.rotations[:, above] @ rotations[:, 0]
        root = rotate(motion.rotations[:, above], root) + motion.translations[:, above]
    frames = np.concatenate([unrotated(1), rig.reference[rig.parents[1:]]])
    return rig.pose(frames @ rotations @ rig.reference.mT, root * scale, motion)


def _frames_of_kin(motion: Motion, joints: list[int], bones: Floats, rig: "Rig", joint_map: JointMap | None) -> Floats:
    """`rig.reference` for a creature of its kind with other bones, whose joints may lay their axes another way."""
    own = rig.skeleton.offsets[list(rig.joints[1:])]
    frames = rig.reference.copy()
    if (bones * own).sum() < 0.95 * np.linalg.norm(bones, axis=1) @ np.linalg.norm(own, axis=1):
        kin = type(rig).detect([motion], joint_map)
        known = dict(zip(kin.joints, kin.reference, strict=True))
        for place, (joint, parent) in enumerate(zip(joints, rig.parents, strict=True)):
            frames[place] = known.get(joint, frames[parent] @ motion.skeleton.rest[joint])
    return frames
