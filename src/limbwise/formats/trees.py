"""Changes to a joint tree that move no joint: what formats need to fit the one Skeleton type, and to leave it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from limbwise.motion.arrays import Floats
from limbwise.motion.kinematics import local_rotations, world_rotations
from limbwise.motion.motion import Motion
from limbwise.motion.rotations import rotate
from limbwise.motion.skeleton import unrotated


def depth_first(children: Sequence[Sequence[int]], root: int = 0) -> list[int]:
    order, waiting = [], [root]
    while waiting:
        order.append(waiting.pop())
        waiting.extend(reversed(children[order[-1]]))
    return order


def without_scales(
    parents: Sequence[int], rotations: Floats, translations: Floats, scales: Floats
) -> tuple[Floats, Floats]:
    """Rotations [..., joints, 3, 3] and translations [..., joints, 3] that put every joint where `scales` put it."""
    if np.abs(scales - 1).max(initial=0) < 1e-5:
        return rotations, translations
    affine = world_rotations(parents, rotations * scales[..., None, :])
    if (np.ptp(scales, axis=-1) < 1e-4 * scales[..., 0]).all():
        world = world_rotations(parents, rotations)
    else:  # stretched or mirrored: each joint takes the rotation nearest to what it does
        left, _, right = np.linalg.svd(affine)
        world = left @ right
        world *= np.linalg.det(world)[..., None, None]
        rotations = local_rotations(parents, world)
    above = list(parents[1:])
    bones = rotate(world[..., above, :, :].mT, rotate(affine[..., above, :, :], translations[..., 1:, :]))
    return rotations, np.concatenate([translations[..., :1, :], bones], axis=-2)


def without_rest_rotations(motion: Motion) -> Motion:
    """The same movement with every joint's axes along the world's at rest, so that the zero pose is the rest pose."""
    skeleton = motion.skeleton
    still = unrotated(len(skeleton))
    if np.abs(skeleton.rest - still).max() < 1e-12:
        return motion
    own = skeleton.rest_world
    above = np.concatenate([still[:1], own[list(skeleton.parents[1:])]])
    tips = {joint: tuple((own[joint] @ tip).tolist()) for joint, tip in skeleton.tips.items()}
    return replace(
        motion,
        skeleton=replace(skeleton, offsets=rotate(above, skeleton.offsets), rest=still, tips=tips),
        rotations=above @ motion.rotations @ own.mT,
        translations=rotate(above, motion.translations),
    )
