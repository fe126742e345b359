"""Putting a take on another rig."""

from limbwise.motion.joint_map import JointMap
from limbwise.motion.motion import Motion
from limbwise.motion.rig import Rig


def retarget(motion: Motion, target: Rig, joint_map: JointMap | None = None) -> Motion:
    """The take on `target.skeleton`, frame for frame, with its travel scaled by leg length."""
    return target.restore(target.adopt(motion, joint_map))
