"""Forward kinematics for NumPy and torch alike, over any leading axes. Parents come before their children."""

from collections.abc import Sequence

from array_api_compat import array_namespace, device

from limbwise.motion.arrays import Array
from limbwise.motion.rotations import rotate

FEW_JOINTS = 96
"""Up to here one product with the `ancestry` matrix beats a walk down the tree, though its cost is quadratic."""


def world_rotations(parents: Sequence[int], local: Array) -> Array:
    """Rotations [..., joints, 3, 3] relative to each parent, made relative to the world."""
    world = [local[..., 0, :, :]]
    for joint, parent in enumerate(parents[1:], 1):
        world.append(world[parent] @ local[..., joint, :, :])
    return array_namespace(local).stack(world, axis=-3)


def local_rotations(parents: Sequence[int], world: Array) -> Array:
    """The inverse of `world_rotations`."""
    relative = world[..., list(parents[1:]), :, :].mT @ world[..., 1:, :, :]
    return array_namespace(world).concat([world[..., :1, :, :], relative], axis=-3)


def joint_positions(parents: Sequence[int], world: Array, translations: Array) -> Array:
    """Positions [..., joints, 3] from world rotations and each joint's translation in its parent's frame."""
    xp = array_namespace(world)
    bones = rotate(world[..., list(parents[1:]), :, :], translations[..., 1:, :])
    root = xp.broadcast_to(translations[..., :1, :], (*bones.shape[:-2], 1, 3))
    if len(parents) > FEW_JOINTS:
        positions = [root[..., 0, :]]
        for parent, bone in zip(parents[1:], xp.unstack(bones, axis=-2), strict=True):
            positions.append(positions[parent] + bone)
        return xp.stack(positions, axis=-2)
    return xp.asarray(ancestry(parents), dtype=bones.dtype, device=device(bones)) @ xp.concat([root, bones], axis=-2)


def ancestry(parents: Sequence[int]) -> list[list[bool]]:
    """[joints][joints]: whether the column's joint is the row's joint or lies above it."""
    rows: list[list[bool]] = []
    for joint, parent in enumerate(parents):
        rows.append(list(rows[parent]) if parent >= 0 else [False] * len(parents))
        rows[joint][joint] = True
    return rows
