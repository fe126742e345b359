"""What a character's mesh shows up, where a stick figure would hide it."""

from dataclasses import replace

import numpy as np

from limbwise.motion import names
from limbwise.motion.humanoid import SIDES
from limbwise.motion.kinematics import local_rotations
from limbwise.motion.motion import Motion
from limbwise.motion.rig import Rig
from limbwise.motion.rotations import about

SOLE = 0.2
"""The share of its size by which a character's lowest joint may rest above the floor, in boots or with no toes."""


def on_its_soles(rig: Rig) -> Rig:
    """A character that was modelled standing on the floor keeps that height, which its joints alone do not show."""
    body = rig.body
    lowest = rig.skeleton.rest_positions[list(rig.joints), 1].min()
    rise = lowest - body.rest_positions[:, 1].min()
    if rise <= 0 or lowest > SOLE * body.size:
        return rig
    return replace(rig, body=replace(body, offsets=np.vstack([body.offsets[0] + (0, rise, 0), body.offsets[1:]])))


def with_fingers_together(body: Motion, rig: Rig) -> Motion:
    """Where fingers hang straight from the forearm, the longest passes for the hand, and must not turn alone."""
    skeleton, rotations = rig.skeleton, body.rotations.copy()
    for hand in (joints[0] for part, joints in rig.parts.items() if part.endswith("hand")):
        beside = skeleton.children[skeleton.parents[rig.joints[hand]]]
        fingers = [joint for joint in beside if skeleton.children[joint]]
        if len(fingers) > 1 and not names.HAND.search(names.plain(rig.body.names[hand])):
            rotations[:, hand] = np.eye(3)
    return replace(body, rotations=rotations)


def with_own_shoulders(body: Motion, rig: Rig, source: Rig) -> Motion:
    """Take out the usual sweep of the collar bones, if the source has no rest pose to show how they lie when relaxed.

    The character's own rest pose already has its share, and both together would pinch the shoulders.
    """
    collars = [rig.parts.get(f"{side} collar", ()) for side in SIDES]
    if not all(collars) or source.rests_standing or rig.namesakes(source.skeleton):
        return body
    first, last = ([collar[end] for collar in collars] for end in (0, -1))
    across = (body.world[:, [rig.parents[joint] for joint in first]].mT @ body.world[:, last])[..., 0]
    signs = np.array([1, -1])
    sweep = np.median((np.arctan2(-across[..., 2], across[..., 0]) * signs).mean(axis=1))
    world = body.world.copy()
    for collar, sign in zip(collars, signs, strict=True):
        chest = world[:, [rig.parents[collar[0]]]]
        world[:, collar] = chest @ about(1, np.asarray(-sign * sweep)) @ chest.mT @ world[:, collar]
    return replace(body, rotations=local_rotations(body.skeleton.parents, world))
