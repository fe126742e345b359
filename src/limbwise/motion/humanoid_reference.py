"""The reference pose of a humanoid: a T with straight limbs and flat feet.

Rigs rest in a T, an A or no pose at all. Once each is put in the same pose, with knees and elbows hinged the same way,
a joint's turn away from that pose means the same on all of them, twist included.
"""

from itertools import product

import numpy as np

from limbwise.motion.arrays import Floats
from limbwise.motion.axes import MIRROR, X, Y, Z, squared, upright
from limbwise.motion.humanoid import SIDES, Parts, limb_joints, long_bones
from limbwise.motion.rotations import about, between, from_vectors, rotate, unit
from limbwise.motion.survey import Chain, Survey


def _turn(survey: Survey, world: Floats, joint: int, rotation: Floats) -> None:
    """Turn a joint and all below it, in place in the world rotations [joints, 3, 3]."""
    below = survey.below(joint)
    world[below] = rotation @ world[below]


def _square(survey: Survey, world: Floats, joint: int, degrees: float) -> None:
    _turn(survey, world, joint, squared(world[joint], degrees) @ world[joint].T)


def _aim(survey: Survey, world: Floats, joint: int, end: int, direction: Floats) -> None:
    _turn(survey, world, joint, between(survey.span(world, joint, end), direction))


def humanoid_reference(survey: Survey, parts: Parts) -> Floats:
    """World rotations [joints, 3, 3] of a T-pose with straight limbs and flat feet."""
    rest = _standing_rest(survey, parts)
    world = _squared_mean(survey, parts) if rest is None else rest.copy()
    for limb, directions, bend in (("arm", (X, -X), Z), ("leg", (-Y, -Y), -Z)):
        limbs = list(zip(long_bones(parts, limb), directions, strict=True))
        for (upper, lower, end), way in limbs:
            _aim(survey, world, upper[0], lower[0], way)
            _aim(survey, world, lower[0], end[0], way)
        left, right = (
            _bend(survey, world, upper[-1], lower[0], end[0], way, bend) for (upper, lower, end), way in limbs
        )
        if rest is None:
            for (bones, way), evidence in zip(limbs, (left, right), strict=True):
                _turn(survey, world, bones[0][0], from_vectors(way * np.angle(evidence + 0.005)))
                _square_limb(survey, world, bones, way, hand=limb == "arm")
        # A rest pose is taken to be symmetric and, short of clear evidence, hinged as usual.
        elif abs(twist := np.angle(left + np.conj(right) + 0.04)) > np.radians(10):
            for ((upper, *_), way), sign in zip(limbs, (1, -1), strict=True):
                _turn(survey, world, upper[0], from_vectors(way * sign * twist))
    pitch = _foot_pitch(survey, parts)
    for side, (thigh, _, (foot,)) in zip(SIDES, long_bones(parts, "leg"), strict=True):
        if rest is not None:
            _turn(survey, world, foot, _unsplayed(survey.span(rest, thigh[0], foot)) @ rest[foot] @ world[foot].T)
        elif (toe := survey.end(foot)) is None:
            _square(survey, world, foot, 45)
        else:
            _turn(survey, world, foot, _flat_foot(world[foot], toe, pitch) @ world[foot].T)
            for joint in parts[f"{side} toes"]:
                _square(survey, world, joint, 45)
    return world


def _square_limb(survey: Survey, world: Floats, bones: tuple[Chain, Chain, Chain], way: Floats, hand: bool) -> None:
    """Take the performer's habits out of a limb that was straightened from its mean pose."""
    upper, lower, end = bones
    for joints, following, degrees in (upper, lower, 30), (lower, end, 45):
        for joint in joints:
            _square(survey, world, joint, degrees)
        _aim(survey, world, joints[0], following[0], way)
    for joint in end if hand else ():
        along = world[joint] @ unit(survey.bones[end[0]])  # a hand's bone lies along the same axis as the forearm's
        if along @ way > 0.2:
            _turn(survey, world, joint, between(along, way))
        _square(survey, world, joint, 60)


def _standing_rest(survey: Survey, parts: Parts) -> Floats | None:
    """The rest pose turned to face +Z, if it is a standing pose and not, say, every bone along X."""
    legs, arms = limb_joints(parts, "leg"), limb_joints(parts, "arm")
    leg, arm = survey.rest_positions[legs], survey.rest_positions[arms]
    left = leg[0, 0] - leg[1, 0] + arm[0, 0] - arm[1, 0]
    turn = squared(upright(left, (arm[:, 0] - leg[:, 2]).sum(axis=0)), 15)
    leg, arm, world = leg @ turn.T, arm @ turn.T, turn @ survey.skeleton.rest_world
    down, out = unit(np.diff(leg, axis=1)), unit(np.diff(arm, axis=1))
    toes = [unit(world[foot] @ end) for *_, foot in legs if (end := survey.end(foot)) is not None]
    stands = (
        unit((arm[:, 0] - leg[:, 0]).sum(axis=0))[1] > 0.9
        and down[..., 1].max() < -0.8
        and out[..., 1].max() < 0.6
        and np.abs(out[0] @ MIRROR - out[1]).max() < 0.35
        and out[0, 0, 0] > -0.3
        and all(toe[2] > -0.1 for toe in toes)
    )
    return world if stands else None


def _squared_mean(survey: Survey, parts: Parts) -> Floats:
    """The mean pose, with its trunk and collars laid along the axes."""
    legs, arms = ([top for top, _, _ in limb_joints(parts, limb)] for limb in ("leg", "arm"))
    positions = survey.place(survey.mean)
    lowest = [joint for joint in parts["spine"][:2] if survey.lengths[joint] > 0][-1:] or arms
    up = positions[lowest].mean(axis=0) - positions[legs].mean(axis=0)
    world: Floats = upright(positions[legs[0]] - positions[legs[1]], up) @ survey.mean
    trunk = ["pelvis", "spine", "neck", "head", *map(" ".join, product(SIDES, ("collar", "buttock")))]
    for part in trunk:
        for joint in parts[part]:
            _square(survey, world, joint, 50)
    return world


def _bend(survey: Survey, world: Floats, upper: int, lower: int, end: int, along: Floats, wanted: Floats) -> complex:
    """The twist about the upper bone that makes the joint below it bend towards `wanted`, with the evidence as size."""
    poses = survey.poses
    bone = unit(poses.positions[:, end] - poses.positions[:, lower])
    seen = rotate(poses.world[:, upper].mT, bone) @ world[upper].T
    bends = seen @ wanted + 1j * (seen @ np.cross(wanted, along))
    bends[(bends.real < 0) & (np.abs(bends) < 0.42)] = 0  # a straightened knee goes a little the wrong way
    return complex((bends * np.abs(bends) ** 2).mean())


def _unsplayed(leg: Floats) -> Floats:
    """Feet rest flat, except on legs that rest wide apart: those carry the feet round with them."""
    splay = np.arctan2(leg[0], -leg[1])
    turn: Floats = about(2, np.asarray(-splay if abs(splay) > np.radians(12) else 0.0))
    return turn


def _foot_pitch(survey: Survey, parts: Parts) -> float:
    """Radians by which the bone from ankle to toe points down while the ankle is at its lowest."""
    poses, heights, drops = survey.poses, [], []
    for *_, (foot,) in long_bones(parts, "leg"):
        if (toe := survey.end(foot)) is not None:
            heights.append(poses.positions[:, foot, 1])
            drops.append(-poses.world[:, foot, 1] @ unit(toe))
    if not heights:
        return 0.0
    lowest = np.argsort(np.concatenate(heights))[: len(poses) * 2 // 3 + 1]
    return float(np.arcsin(np.clip(np.median(np.concatenate(drops)[lowest]), 0.0, 0.8)))


def _flat_foot(rotation: Floats, toe: Floats, pitch: float) -> Floats:
    """A foot's frame with its toe straight ahead and the axis that lies across the foot level."""
    axis = np.abs(rotation[0]).argmax()
    across = np.eye(3)[axis] * np.sign(rotation[0, axis])
    if unit(np.cross(toe, across)) @ unit(np.cross(toe, rotation[0])) < np.cos(np.radians(20)):
        across = rotation[0]
    across = np.cross(np.cross(toe, across), toe)
    flat: Floats = about(0, np.asarray(pitch)) @ upright(across, np.cross(toe, across))
    return flat
