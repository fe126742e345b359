"""The few curves that drive the figure, and the joint rotations that follow from them."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import PchipInterpolator

from limbwise.motion.arrays import Floats
from limbwise.motion.kinematics import local_rotations
from limbwise.motion.motion import Motion
from limbwise.motion.reach import reach, sag
from limbwise.motion.rotations import about, rotate
from limbwise.starter.figure import ANKLE_HEIGHT, BALL, FPS, HEEL, SHIN, THIGH, pair, skeleton

X, Y, Z = range(3)
PITCH, YAW, ROLL = range(3)
"""Forwards, to the left, and leaning to the right."""
SWEEP, SWING, SPREAD, TWIST, ELBOW, WRIST = range(6)
"""An arm's angles: round to the front, up to the front, up to the side, outwards about itself, and its two bends."""
SIGNS = np.array([1.0, -1.0])


@dataclass
class Controls:
    """An action as departures from standing at the origin, in metres and degrees. It starts and ends standing."""

    hips: Floats
    """[frames, 3]"""
    heading: Floats
    """[frames]"""
    pelvis: Floats
    """[frames, 3]: pitch, yaw and roll from the heading."""
    chest: Floats
    """[frames, 3]: the same."""
    arms: Floats
    """[frames, 2, 6]"""
    feet: Floats
    """[frames, 2, 3]: for each foot, where the hips would stand beside it."""
    soles: Floats
    """[frames, 2, 3]: pitch (heel up), yaw and roll in the world."""

    @classmethod
    def standing(cls, seconds: float) -> Self:
        count = int(np.ceil(seconds * FPS)) + 1
        return cls(*(np.zeros((count, *shape)) for shape in ((3,), (), (3,), (3,), (2, 6), (2, 3), (2, 3))))

    @property
    def times(self) -> Floats:
        return np.arange(len(self.hips)) / FPS

    def curve(self, keys: Sequence[tuple[float, ArrayLike]]) -> Floats:
        """[frames, ...]: a smooth curve through (seconds, value) keys that never overshoots and eases in and out."""
        keys = [(keys[0][0] - 1, keys[0][1]), *keys, (keys[-1][0] + 1, keys[-1][1])]
        times, values = zip(*keys, strict=True)
        spline = PchipInterpolator(times, np.array(np.broadcast_arrays(*values), dtype=float))
        return np.asarray(spline(np.clip(self.times, times[0], times[-1])))

    def then(self, following: Self) -> Self:
        """This action, and `following` from where it ends."""
        joined = type(self)(
            *(np.concatenate([getattr(self, f.name), getattr(following, f.name)]) for f in fields(self))
        )
        later, turn = slice(len(self.hips), None), _turn(Y, self.heading[-1:])[0]
        for places in (joined.hips, joined.feet):
            places[later] = places[later] @ turn.T + self.feet[-1, 0]
        joined.heading[later] += self.heading[-1]
        joined.soles[later, :, YAW] += self.heading[-1]
        return joined


def perform(controls: Controls, rng: np.random.Generator) -> Motion:
    """The figure following `controls`, with a posture and a sway of its own."""
    body = skeleton()
    world = np.empty((len(controls.hips), len(body), 3, 3))
    breath = np.sin(controls.times * rng.uniform(1.2, 2) + rng.uniform(0, 2 * np.pi))[:, None]
    chest = controls.chest + np.array([rng.uniform(0, 4), 0, 0]) + breath * (0.6, 0, 0.3)
    facing = controls.heading[:, None] * (0, 1, 0)
    for joint, share in enumerate((0, 0.35, 0.7, 1)):
        world[:, joint] = _orient(facing + controls.pelvis + share * (chest - controls.pelvis))
    for joint, share in ((4, 0.6), (5, 0.3)):  # the head keeps looking ahead
        world[:, joint] = _orient(facing + share * chest)
    hanging = np.array([0, 0, rng.uniform(6, 10), -10, rng.uniform(10, 18), 0])
    _pose_arms(world, controls.arms + hanging)
    root = _pose_legs(world, controls, stance=rng.uniform(0.09, 0.115), splay=rng.uniform(4, 9))
    return Motion.rigid(body, local_rotations(body.parents, world), root, FPS)


def _pose_arms(world: Floats, angles: Floats) -> None:
    sweep, swing, spread, twist, elbow, wrist = np.moveaxis(angles, -1, 0)
    chest = world[:, skeleton().names.index("Spine2"), None]
    shrug = 18 * (np.hypot(swing, spread) / 170) ** 2
    upper = chest @ _turn(Y, -SIGNS * sweep) @ _turn(X, -swing) @ _turn(Z, SIGNS * (spread - 90)) @ _turn(X, -twist)
    world[:, pair("Shoulder")] = chest @ _turn(Z, SIGNS * (shrug - 4))
    world[:, pair("Arm")] = upper
    world[:, pair("ForeArm")] = upper @ _turn(Y, -SIGNS * elbow)
    world[:, pair("Hand")] = upper @ _turn(Y, -SIGNS * (elbow + wrist))


def _pose_legs(world: Floats, controls: Controls, stance: float, splay: float) -> Floats:
    """Fill in the legs' rotations, and return the root's path [frames, 3], low enough for the feet to reach."""
    body = skeleton()
    pitch, yaw, roll = np.moveaxis(controls.soles, -1, 0)
    flat = _turn(Y, yaw + SIGNS * splay)
    foot = flat @ _turn(X, pitch) @ _turn(Z, roll)
    pivot = np.where(pitch[..., None] > 0, BALL, HEEL)
    ankles = controls.feet + rotate(_turn(Y, yaw), np.array([[stance, ANKLE_HEIGHT, 0], [-stance, ANKLE_HEIGHT, 0]]))
    ankles += rotate(flat, pivot) - rotate(foot, pivot)

    root: Floats = controls.hips + body.offsets[0] + _turn(Y, controls.heading) @ np.array([0, -0.008, 0.025])
    goals = ankles - root[:, None] - rotate(world[:, :1], body.offsets[pair("UpLeg")])
    lift = controls.feet[..., Y] - np.maximum(controls.hips[:, None, Y], 0)
    sunk = sag(goals, np.full(2, 0.992 * (THIGH + SHIN)), np.clip(2 - lift / 0.1, 0, 1), FPS)
    root[:, Y] -= sunk
    goals[..., Y] += sunk[:, None]

    knees = _turn(Y, (yaw + controls.heading[:, None]) / 2 + SIGNS * splay)
    upper, lower = reach(-THIGH * knees[..., Y], -SHIN * knees[..., Y], goals, knees[..., X])
    world[:, pair("UpLeg")], world[:, pair("Leg")], world[:, pair("Foot")] = upper @ knees, lower @ knees, foot
    flexed = np.maximum(pitch, 0) * np.exp(-controls.feet[..., Y] / 0.2)  # toes lie flat until the foot leaves
    world[:, pair("ToeBase")] = foot @ _turn(X, -flexed)
    return root


def _turn(axis: int, degrees: Floats) -> Floats:
    turn: Floats = about(axis, np.radians(degrees))
    return turn


def _orient(angles: Floats) -> Floats:
    turn: Floats = _turn(Y, angles[..., YAW]) @ _turn(X, angles[..., PITCH]) @ _turn(Z, angles[..., ROLL])
    return turn
