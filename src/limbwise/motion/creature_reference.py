"""The reference pose of anything that is no humanoid: as it stands, with its left and right alike."""

import numpy as np

from limbwise.motion.arrays import Floats
from limbwise.motion.axes import MIRROR, squared, upright
from limbwise.motion.kinematics import world_rotations
from limbwise.motion.limbs import Pair, is_symmetric
from limbwise.motion.rotations import unit
from limbwise.motion.survey import Survey, mean_rotation


def creature_reference(survey: Survey, pelvis: int, pairs: list[Pair], opposite: dict[int, int]) -> Floats:
    """World rotations [joints, 3, 3]: the rest pose if the creature stands in it, or else its mean standing pose."""
    poses = survey.poses
    order = np.argsort(poses.positions[:, pelvis, 1] - poses.positions[:, survey.below(pelvis), 1].min(axis=1))
    standing = order[len(order) * 4 // 10 : len(order) * 9 // 10 + 1]  # neither sitting nor at full stretch
    up = poses.world[standing, pelvis, 1].mean(axis=0)

    def righting(world: Floats) -> Floats:
        positions = survey.place(world)
        across = sum((positions[pair.left[:2][-1]] - positions[pair.right[:2][-1]] for pair in pairs), np.zeros(3))
        return upright(across, world[pelvis] @ up)

    rest = squared(righting(survey.skeleton.rest_world), 25) @ survey.skeleton.rest_world
    mean: Floats = world_rotations(survey.parents, mean_rotation(poses.rotations[standing]))
    mean = righting(mean) @ mean
    if not pairs:
        return rest
    agree = all(
        unit(survey.span(rest, pelvis, chain[-1])) @ unit(survey.span(mean, pelvis, chain[-1])) > 0.7
        for pair in pairs
        for chain in pair.chains
    )
    if agree and is_symmetric(survey.rest_positions, pairs):
        return rest
    return _evened(survey, mean, opposite)


def _evened(survey: Survey, world: Floats, opposite: dict[int, int]) -> Floats:
    """The pose halfway to its mirror image. Twins' frames mirror each other but for the names and signs of axes."""
    even, swaps = world.copy(), dict[int, Floats]()
    for joint, twin in sorted(opposite.items()):
        mirrored = MIRROR @ world[twin]
        seen = mirrored.T @ world[joint]
        swap = squared(seen, 50)
        # A paw that the capture lost may point anywhere: its axes are then taken to lie as its parent's do.
        ours, theirs, above = survey.end(joint), survey.end(twin), swaps.get(survey.parents[joint])
        if joint != twin and ours is not None and theirs is not None and above is not None:
            found, inherited = (unit(option @ ours) @ unit(theirs) > 0.98 for option in (swap, above))
            if inherited and (swap is seen or not found):
                swap = above
        limb = next((child for child in survey.children[joint] if opposite.get(child, child) != child), None)
        if joint == twin and limb is not None:
            # Where a joint carries a pair of limbs, they show the way across, however its axes lie.
            across = unit(survey.bones[limb] - survey.bones[opposite[limb]])
            if survey.parents[opposite[limb]] == joint and abs(world[joint, 0] @ across) > 0.7:
                swap = np.eye(3) - 2 * np.outer(across, across)
        swaps[joint] = swap
        even[joint] = mean_rotation(np.stack([world[joint], mirrored @ swap]))
    return even
