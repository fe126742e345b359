"""Moving one skeleton's joints with another's, however differently the two are hung."""

from collections.abc import Sequence

import numpy as np

from limbwise.motion.kinematics import local_rotations
from limbwise.motion.motion import Motion
from limbwise.motion.rotations import rotate
from limbwise.motion.skeleton import Skeleton


def follow(motion: Motion, leading: Skeleton, skeleton: Skeleton, leaders: Sequence[int]) -> Motion:
    """A motion on `skeleton`, whose joints keep the places beside their `leaders` that they have beside `leading`'s.

    `leading` is the motion's own skeleton, resting as `skeleton` does. A joint whose leader is -1 goes with its parent.
    """
    guides: list[int] = []
    for leader, parent in zip(leaders, skeleton.parents, strict=True):
        guides.append(leader if leader >= 0 or parent < 0 else guides[parent])
    turns = (motion.world @ leading.rest_world.mT)[:, guides]
    places = motion.positions[:, guides] + rotate(turns, skeleton.rest_positions - leading.rest_positions[guides])
    still = np.array(guides) < 0
    turns[:, still], places[:, still] = np.eye(3), skeleton.rest_positions[still]
    world, above = turns @ skeleton.rest_world, list(skeleton.parents[1:])
    bones = rotate(world[:, above].mT, places[:, 1:] - places[:, above])
    translations = np.concatenate([places[:, :1], bones], axis=1)
    return Motion(skeleton, local_rotations(skeleton.parents, world), translations, motion.fps, motion.name)
