"""The rig of HumanML3D or KIT-ML. The data sets store none, so it is measured from their joints."""

import numpy as np

from limbwise.motion.anatomy import Anatomy, Leg
from limbwise.motion.arrays import Floats
from limbwise.motion.guo_features import HUMANML3D, Convention
from limbwise.motion.humanoid import LIMB_PARTS, SIDES, Parts
from limbwise.motion.inverse_kinematics import best_rotation
from limbwise.motion.rig import Rig
from limbwise.motion.rotations import unit
from limbwise.motion.skeleton import Skeleton, unrotated
from limbwise.motion.smpl import smpl_skeleton

_KIT_SPINE = "spine1", "spine2", "neck", "head"
_KIT_ARM = "shoulder", "elbow", "wrist"
_KIT_LEG = {"hip": (1, 0, 0), "knee": (0, -1, 0), "ankle": (0, -1, 0), "foot": (0, -1, 1), "toe": (0, 0, 1)}
"""The direction at rest of the bone that ends at each joint, on the left."""


def measure_rig(joints: Floats, convention: Convention) -> Rig:
    """The rig whose bones are as long as those of `joints` [frames, joints, 3], in metres and finite."""
    names, directions = _template(convention)
    bones = np.pad(convention.bones(joints.astype(float)), ((0, 0), (1, 0), (0, 0)))
    rest = unrotated(len(names))
    for fork in 0, convention.chest:  # the pelvis and the chest are rigid, so their bones keep their measured angles
        children = [joint for joint, parent in enumerate(convention.parents) if parent == fork]
        measured = unit(bones[:, children])
        directions[children] = unit(np.mean(measured @ best_rotation(directions[children], measured), axis=0))
    offsets = directions * np.median(np.linalg.norm(bones, axis=-1), axis=0)[:, None]
    offsets[0, 1] = -Skeleton(names, convention.parents, offsets, rest).rest_positions[:, 1].min()
    smpl = smpl_skeleton()
    scale = offsets[0, 1] / smpl.offsets[0, 1]
    ends = {joint: smpl.tips[end] for joint, end in zip(_ends(convention), _ends(HUMANML3D), strict=True)}
    tips = {joint: (scale * x, scale * y, scale * z) for joint, (x, y, z) in ends.items()}
    body = Skeleton(names, convention.parents, offsets, rest, tips, convention.unit)
    return Rig(
        skeleton=body,
        body=body,
        anatomy=_anatomy(convention),
        fps=convention.fps,
        symmetric=True,
        joints=tuple(range(len(body))),
        reference=rest,
        parts=_parts(convention),
    )


def hinges(convention: Convention) -> dict[int, Floats]:
    """The axis at rest about which each knee and elbow bends."""
    knees = {leg[1]: np.array([1.0, 0, 0]) for leg in convention.legs}
    return knees | {arm[-2]: np.array([0, sign, 0]) for arm, sign in zip(convention.arms, (-1.0, 1.0), strict=True)}


def _template(convention: Convention) -> tuple[tuple[str, ...], Floats]:
    """Joint names, and the direction [joints, 3] of each joint from its parent in a T-pose; zero for the root."""
    if convention is HUMANML3D:
        smpl = smpl_skeleton()
        bones = smpl.offsets * (np.array(smpl.parents) >= 0)[:, None]
        for arm, leg in zip(convention.arms, convention.legs, strict=True):  # straight, so each hinge has one plane
            bones[list(arm[-2:]), 1:] = bones[list(leg[1:3]), 2] = bones[list(leg[1:]), 0] = 0
        return smpl.names, unit(bones)
    joints = {0: ("pelvis", (0, 0, 0))}
    joints |= {joint: (name, (0, 1, 0)) for joint, name in zip(convention.spine, _KIT_SPINE, strict=True)}
    for side, sign, arm, leg in zip(SIDES, (1, -1), convention.arms, convention.legs, strict=True):
        for joint, name in zip(arm, _KIT_ARM, strict=True):
            joints[joint] = f"{side}_{name}", (sign, 0, 0)
        for joint, (name, (x, y, z)) in zip(leg, _KIT_LEG.items(), strict=True):
            joints[joint] = f"{side}_{name}", (sign * x, y, z)
    names, directions = zip(*(joints[joint] for joint in sorted(joints)), strict=True)
    return names, unit(np.array(directions, dtype=float))


def _ends(convention: Convention) -> list[int]:
    return [chain[-1] for chain in (convention.spine, *convention.arms, *convention.legs)]


def _parts(convention: Convention) -> Parts:
    """KIT-ML's arms hang from its neck joint, which therefore counts as spine."""
    spine, top = convention.spine, convention.spine.index(convention.chest) + 1
    parts: Parts = {"pelvis": (0,), "spine": spine[:top], "neck": spine[top:-1], "head": spine[-1:]}
    for side, arm, leg in zip(SIDES, convention.arms, convention.legs, strict=True):
        joints = arm[:-3], arm[-3:-2], arm[-2:-1], arm[-1:], (), leg[:1], leg[1:2], leg[2:3], leg[3:]
        parts |= {
            f"{side} {part}": own for part, own in zip(LIMB_PARTS["arm"] + LIMB_PARTS["leg"], joints, strict=True)
        }
    return parts


def _anatomy(convention: Convention) -> Anatomy:
    left, right = (arm + leg for arm, leg in zip(convention.arms, convention.legs, strict=True))
    twins = dict(zip(left + right, right + left, strict=True))
    arms = {f"{side} arm": (convention.chest, *arm) for side, arm in zip(SIDES, convention.arms, strict=True)}
    legs = {f"{side} leg": leg for side, leg in zip(SIDES, convention.legs, strict=True)}
    joints = range(convention.layout.joints)
    return Anatomy(
        segments={"torso": convention.spine, **arms, **legs},
        legs=tuple(Leg(name, leg, leg[-2:]) for name, leg in legs.items()),
        opposite=tuple(twins.get(joint, joint) for joint in joints),
        sides=tuple((joint in left) - (joint in right) for joint in joints),
    )
