"""Carrying a motion from one rig's body to another's."""

from typing import TYPE_CHECKING

import numpy as np

from limbwise.motion.contacts import leg_length
from limbwise.motion.humanoid import long_bones
from limbwise.motion.kinematics import local_rotations
from limbwise.motion.motion import Motion
from limbwise.motion.rotations import rotate, unit

if TYPE_CHECKING:
    from limbwise.motion.arrays import Floats
    from limbwise.motion.rig import Rig


def transfer(motion: Motion, source: "Rig", target: "Rig") -> Motion:
    """A take of `source.skeleton` on `target.body`. Both are humanoids, or their bodies match joint for joint."""
    joints = list(source.joints)
    turns, positions = motion.world[:, joints] @ source.reference.mT, motion.positions[:, joints]
    world = turns[:, _leaders(source, target)] if target.humanoid else turns
    # Turns alone leave a limb off wherever the reference poses differ or the source's bones slide.
    bones = list(zip(_bones(source), _bones(target), strict=True))
    if bones:
        rest = target.body.rest_positions
        wanted = np.stack([positions[:, end] - positions[:, turning[0]] for (turning, end), _ in bones], axis=1)
        spans = np.stack([rest[end] - rest[turning[0]] for _, (turning, end) in bones])
        swings = _swing(rotate(world[:, [turning[0] for _, (turning, _) in bones]], spans), wanted)
        for bone, (_, (turning, _)) in enumerate(bones):
            world[:, turning] = swings[:, bone, None] @ world[:, turning]
    rotations = local_rotations(target.body.parents, world)
    return Motion.rigid(target.body, rotations, _root(source, target, positions, world), motion.fps, motion.name)


def _swing(source: "Floats", target: "Floats") -> "Floats":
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
        if part in ("spine", "neck"):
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
    if len(theirs) == len(ours):
        return dict(zip(ours, theirs, strict=True))

    def edges(rig: "Rig", joints: tuple[int, ...]) -> "Floats":
        above = rig.parts["head"] if joints == rig.parts["neck"] else rig.parts["left upper arm"]
        heights = np.maximum.accumulate(rig.body.rest_positions[[*joints, above[0]], 1])
        shares: Floats = (heights - heights[0]) / (heights[-1] - heights[0] + 1e-9)
        return shares

    middles = np.convolve(edges(target, ours), [0.5, 0.5], "valid")
    places = np.searchsorted(edges(source, theirs)[1:-1], middles)
    return {joint: theirs[place] for joint, place in zip(ours, places, strict=True)}


def _bones(rig: "Rig") -> list[tuple[list[int], int]]:
    """The bones that must point as the source's do: the joints that turn each, and the joint at its end."""
    if not rig.humanoid:
        return [
            ([joint], end) for leg in rig.anatomy.legs for joint, end in zip(leg.chain, leg.chain[1:], strict=False)
        ]
    limbs = long_bones(rig.parts, "arm") + long_bones(rig.parts, "leg")
    return [(list(limb[bone]), limb[bone + 1][0]) for limb in limbs for bone in (0, 1)]


def _root(source: "Rig", target: "Rig", positions: "Floats", world: "Floats") -> "Floats":
    """The pelvis's path that takes the hips as many leg lengths as the source's go, so that planted feet stay put."""
    theirs, ours = source.body.rest_positions, target.body.rest_positions
    if not target.anatomy.legs:
        path: Floats = (
            positions[:, 0] * np.linalg.norm(target.body.offsets[1:]) / np.linalg.norm(source.body.offsets[1:])
        )
        return path
    scale = leg_length(target.body, target.anatomy) / leg_length(source.body, source.anatomy)
    their_hips, our_hips = ([leg.chain[0] for leg in rig.anatomy.legs[:2]] for rig in (source, target))
    centre = positions[:, their_hips].mean(axis=1) * scale
    centre[:, 1] += ours[our_hips, 1].mean() - scale * theirs[their_hips, 1].mean()
    path = centre - rotate(world[:, 0], ours[our_hips].mean(axis=0) - ours[0])
    return path
