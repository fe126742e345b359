"""Carrying a motion from one rig's body to another's."""

from typing import TYPE_CHECKING

import numpy as np

from limbwise.motion.arrays import Floats
from limbwise.motion.humanoid import limb_joints, long_bones
from limbwise.motion.kinematics import local_rotations
from limbwise.motion.motion import Motion
from limbwise.motion.rotations import rotate, unit

if TYPE_CHECKING:
    from limbwise.motion.rig import Rig

Bone = tuple[list[int], int]
"""The joints that turn a bone, and the joint at its end."""


def from_humanoid(motion: Motion, source: "Rig", target: "Rig") -> Motion:
    """A take of `source.skeleton` on `target.body`."""
    joints = list(source.joints)
    positions = motion.positions[:, joints]
    world = (motion.world[:, joints] @ source.reference.mT)[:, _leaders(source, target)]
    wanted = [positions[:, end] - positions[:, bone[0]] for bone, end in _long_bones(source)]
    _aim(world, target, _long_bones(target), wanted)
    return target.pose(local_rotations(target.parents, world), _root(source, target, positions, world), motion)


def from_kin(motion: Motion, joints: list[int], frames: Floats, target: "Rig") -> Motion:
    """A take on `target.body`, whose `joints` match it one for one and have these `frames` in the reference pose."""
    positions, world = motion.positions[:, joints], motion.world[:, joints] @ frames.mT
    below = target.body.children
    ends = [end for end, parent in enumerate(target.parents) if parent >= 0 and len(below[parent]) == 1]
    wanted = positions - positions[:, target.parents]
    _aim(world, target, [([target.parents[end]], end) for end in ends], [wanted[:, end] for end in ends])
    legs = [joint for leg in target.anatomy.legs[:2] for joint in leg.chain[1:] if joint < len(joints)]
    measured = legs or list(range(1, len(joints)))
    ours, theirs = (np.linalg.norm(bones[..., measured, :], axis=-1).mean() for bones in (target.body.offsets, wanted))
    return target.pose(local_rotations(target.parents, world), positions[:, 0] * ours / theirs, motion)


def _aim(world: Floats, target: "Rig", bones: list[Bone], wanted: list[Floats]) -> None:
    """Swing each bone along a vector [frames, 3]. Turns alone leave it off where builds differ or joints slide."""
    rest = target.body.rest_positions
    for (joints, end), direction in zip(bones, wanted, strict=True):
        span = rest[end] - rest[joints[0]]
        if min(np.linalg.norm(span), np.linalg.norm(direction, axis=1).min()) > 1e-5:
            world[:, joints] = _swing(world[:, joints[0]] @ span, direction)[:, None] @ world[:, joints]


def _swing(source: Floats, target: Floats) -> Floats:
    """`between` for directions that are never far apart, at a fraction of its cost: two reflections."""
    target = unit(target)
    middle = unit(unit(source) + target)
    first, second = (np.eye(3) - 2 * normal[..., :, None] * normal[..., None, :] for normal in (middle, target))
    swing: Floats = second @ first
    return swing


def _leaders(source: "Rig", target: "Rig") -> list[int]:
    """For each joint of the target, the source's joint that it turns with."""
    leaders: dict[int, int] = {}
    for part, joints in target.parts.items():
        theirs = source.parts[part]
        if not theirs or not joints:
            continue
        if len(theirs) == len(joints) and part != "pelvis":
            leaders |= dict(zip(joints, theirs, strict=True))
        elif part in ("spine", "neck"):
            leaders |= _along(source, target, theirs, joints)
        elif part.endswith(("forearm", "shin", "toes")):  # before any roll joint, where the hinge is
            leaders |= dict.fromkeys(joints, theirs[0])
        else:
            leaders |= dict.fromkeys(joints, theirs[-1])
            if part.endswith("hand") and len(joints) > 1:
                leaders[joints[0]] = theirs[0]
    leaders |= dict(zip(target.parts["spine"][-1:], source.parts["spine"][-1:], strict=False))
    for joint, parent in enumerate(target.body.parents):
        if joint not in leaders:
            leaders[joint] = leaders[parent]
    return [leaders[joint] for joint in range(len(target.body))]


def _along(source: "Rig", target: "Rig", theirs: tuple[int, ...], ours: tuple[int, ...]) -> dict[int, int]:
    """Each bone of a spine or neck follows the source's bone at the same share of the way up."""

    def edges(rig: "Rig", joints: tuple[int, ...]) -> Floats:
        above = rig.parts["head"] if joints == rig.parts["neck"] else rig.parts["left upper arm"]
        heights = np.maximum.accumulate(rig.body.rest_positions[[*joints, above[0]], 1])
        shares: Floats = (heights - heights[0]) / (heights[-1] - heights[0] + 1e-9)
        return shares

    middles = np.convolve(edges(target, ours), [0.5, 0.5], "valid")
    places = np.searchsorted(edges(source, theirs)[1:-1], middles)
    return {joint: theirs[place] for joint, place in zip(ours, places, strict=True)}


def _long_bones(rig: "Rig") -> list[Bone]:
    """The upper and the lower bone of each arm, and then of each leg."""
    limbs = long_bones(rig.parts, "arm") + long_bones(rig.parts, "leg")
    return [(list(limb[bone]), limb[bone + 1][0]) for limb in limbs for bone in (0, 1)]


def _both_legs(rig: "Rig") -> float:
    """Metres of both thighs and both shins together."""
    rest = rig.body.rest_positions
    return float(sum(np.linalg.norm(rest[end] - rest[joints[0]]) for joints, end in _long_bones(rig)[4:]))


def _root(source: "Rig", target: "Rig", positions: Floats, world: Floats) -> Floats:
    """The pelvis's path that takes the hips as many leg lengths as the source's go, so that planted feet stay put."""
    theirs, ours = source.body.rest_positions, target.body.rest_positions
    scale = _both_legs(target) / _both_legs(source)
    their_hips, our_hips = ([hip for hip, _, _ in limb_joints(rig.parts, "leg")] for rig in (source, target))
    centre = positions[:, their_hips].mean(axis=1) * scale
    centre[:, 1] += ours[our_hips, 1].mean() - scale * theirs[their_hips, 1].mean()
    path: Floats = centre - rotate(world[:, 0], ours[our_hips].mean(axis=0) - ours[0])
    return path
