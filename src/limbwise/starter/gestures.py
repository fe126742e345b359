"""Actions on the spot, and jumps, from keyed poses."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from limbwise.motion.arrays import Floats
from limbwise.starter.actions import Action
from limbwise.starter.puppet import ELBOW, PITCH, ROLL, SIGNS, SWING, TWIST, WRIST, YAW, Controls, X, Y, Z

WAVES = {"slow": 0.8, "normal": 1.5, "quick": 2.5}
"""Swings to and fro in a second."""
RAISES = {"slow": 1.9, "normal": 0.95, "quick": 0.45}
"""Seconds on the way up."""
_LIMBS = {"left": [0], "right": [1], "both": [0, 1]}
_GUARD = np.array([8, 22, 4, -5, 112, 0])
_PAUSE = 0.2

Keys = Sequence[tuple[float, ArrayLike]]


def _rounds(count: int, period: float, lead: float = 0) -> tuple[Controls, Callable[[Keys], Floats], Floats]:
    """Controls for `count` rounds, with `lead` seconds to get ready and to relax.

    With them come a maker of curves from keys whose times are shares of one round, and readiness [frames] in 0..1.
    """
    start, end = _PAUSE + lead, _PAUSE + lead + count * period
    controls = Controls.standing(end + lead + _PAUSE)

    def each_round(keys: Keys) -> Floats:
        repeated = [(start + (turn + share) * period, value) for turn in range(count) for share, value in keys]
        return controls.curve([(start - 1e-3, 0), *repeated, (end + 1e-3, 0)])

    return controls, each_round, controls.curve([(_PAUSE - 1e-3, 0), (start, 1), (end, 1), (end + lead + 1e-3, 0)])


def _bend(controls: Controls, depth: Floats) -> None:
    """Sink by `depth` [frames] metres, with the hips back and the chest forward to keep the balance."""
    controls.hips += depth[:, None] * (0, -1, -0.42)
    controls.pelvis[:, PITCH] += 65 * depth
    controls.chest[:, PITCH] += 105 * depth


def wave(action: Action, rng: np.random.Generator) -> Controls:
    rate = WAVES[action.speed] * rng.uniform(0.95, 1.05)
    swings = max(round(rate * rng.uniform(1.7, 2.6)), 2)
    controls, _, up = _rounds(swings, 1 / rate, lead=0.3 + 0.5 / rate)
    phase = 2 * np.pi * (rate * (controls.times - _PAUSE - 0.3) - 0.5)
    pose = np.array([25, 0, rng.uniform(68, 82), 92, rng.uniform(70, 78), 0])
    arm = up[:, None] * pose
    arm[:, ELBOW] += 45 * np.sin(np.pi * up) + up**4 * rng.uniform(27, 33) * np.sin(phase)
    arm[:, WRIST] += up**4 * 15 * np.sin(phase - 0.8)
    _lift_arms(controls, action.side, arm, up)
    return controls


def raise_arm(action: Action, rng: np.random.Generator) -> Controls:
    rise = RAISES[action.speed] * rng.uniform(0.93, 1.07)
    controls, _, up = _rounds(1, rng.uniform(0.6, 1.1), lead=rise)
    arm = up[:, None] * (0, rng.uniform(160, 172), 2, 0, -6, 0)
    arm[:, ELBOW] += 60 * np.sin(np.pi * up) * (1 - 0.5 * up)
    _lift_arms(controls, action.side, arm, up)
    controls.chest[:, PITCH] -= 4 * up
    return controls


def _lift_arms(controls: Controls, side: str, arm: Floats, up: Floats) -> None:
    for limb in _LIMBS[side]:
        controls.arms[:, limb] = arm
        controls.chest[:, ROLL] += 4 * SIGNS[limb] * up
        controls.hips[:, X] += 0.012 * SIGNS[limb] * up


def crouch(action: Action, rng: np.random.Generator) -> Controls:
    period = rng.uniform(2.2, 2.8) if action.count == 1 else rng.uniform(1.5, 1.8)
    controls, each_round, _ = _rounds(action.count, period)
    hold = 0.12 if action.count == 1 else 0.03
    down = each_round([(0.5 - hold, 1), (0.5 + hold, 1), (0.99, 0)])
    _bend(controls, down * rng.uniform(0.36, 0.44))
    controls.arms[..., SWING] = down[:, None] * rng.uniform(60, 80)
    controls.arms[..., ELBOW] = down[:, None] * 35
    return controls


def jump(action: Action, rng: np.random.Generator) -> Controls:
    period = rng.uniform(1.2, 1.35)
    controls, each_round, _ = _rounds(action.count, period, lead=0.1)
    flight = rng.uniform(0.4, 0.45)
    off, on = 0.4, 0.4 + flight / period
    phase = (controls.times[:, None] - _PAUSE - 0.1) / period - np.arange(action.count)
    aloft = np.clip((phase - off) / (on - off), 0, 1)
    height = 9.81 / 2 * flight**2 * (aloft * (1 - aloft)).sum(axis=1)
    depth = each_round([(0.25, 0.17), (off, -0.04), (on, -0.04), (on + 0.11, 0.13), (0.99, 0)])
    _bend(controls, np.maximum(depth, 0))
    controls.hips[:, Y] += height - np.minimum(depth, 0)
    controls.feet[..., Y] = (height * (1 + 0.3 * np.sin(np.pi * aloft).sum(axis=1)))[:, None]
    controls.soles[..., PITCH] = each_round([(0.27, 0), (off + 0.03, 42), (on - 0.02, 30), (on + 0.08, 0)])[:, None]

    distance = {"up": 0, "forward": 0.7, "backward": -0.45}[action.direction] * rng.uniform(0.9, 1.1)
    carried = np.clip((phase - off + 0.17) / (on - off + 0.37), 0, 1)
    controls.hips[:, Z] += distance * (carried**2 * (3 - 2 * carried)).sum(axis=1)
    controls.feet[..., Z] = distance * (aloft**2 * (3 - 2 * aloft)).sum(axis=1, keepdims=True)
    controls.arms[..., SWING] = each_round([(0.2, -35), (off + 0.08, 55), (on + 0.08, 25), (0.99, 0)])[:, None]
    controls.arms[..., ELBOW] = each_round([(0.2, 5), (off + 0.08, 45), (on + 0.08, 35), (0.99, 0)])[:, None]
    return controls


def kick(action: Action, rng: np.random.Generator) -> Controls:
    (leg,) = _LIMBS[action.side]
    sign, height = SIGNS[leg], rng.uniform(0.62, 0.78)
    controls, each_round, ready = _rounds(action.count, rng.uniform(1.1, 1.3), lead=0.35)
    extent = np.sqrt(0.835**2 - (0.82 - height) ** 2)
    if action.direction == "forward":
        chamber, strike = (0, 0.38, 0.14), (0, height, extent + 0.06)
        lean = np.array([-18, -8 * sign, 0])
        soles = [(0.26, (40, 0, 0)), (0.48, (-35, 0, 0)), (0.72, (25, 0, 0))]
    else:
        chamber, strike = (0.06 * sign, 0.38, 0.1), ((extent - 0.12) * sign, height, 0)
        lean = np.array([6, 0, 32 * sign])
        soles = [(0.26, (20, 60 * sign, 0)), (0.48, (0, 30 * sign, 60 * sign)), (0.72, (15, 60 * sign, 0))]
    controls.feet[:, leg] = each_round([(0.03, 0), (0.26, chamber), (0.48, strike), (0.72, chamber), (0.95, 0)])
    controls.soles[:, leg] = each_round([(0.06, 0), *soles, (0.92, 0)])
    thrust = each_round([(0.48, 1), (0.99, 0)])[:, None]
    controls.pelvis += thrust * lean
    controls.chest += thrust * lean * (0.7, -0.7, 0.8)
    controls.hips += ready[:, None] * (-0.085 * sign, -0.025, 0)
    controls.arms += ready[:, None, None] * _GUARD * 0.75
    controls.arms[..., SWING] -= 22 * thrust * SIGNS * sign
    return controls


def punch(action: Action, rng: np.random.Generator) -> Controls:
    (arm,) = _LIMBS[action.side]
    controls, each_round, ready = _rounds(action.count, rng.uniform(0.7, 0.85), lead=0.45)
    out = each_round([(0.12, -0.08), (0.42, 1), (0.5, 1), (0.95, 0)])
    _bend(controls, 0.05 * ready)
    controls.arms += ready[:, None, None] * _GUARD
    controls.arms[:, arm] += out[:, None] * (np.array([-14, rng.uniform(92, 102), 0, 0, -6, 0]) - _GUARD)
    controls.arms[:, arm, TWIST] -= 40 * out**2
    controls.chest[:, YAW] -= 28 * SIGNS[arm] * out
    controls.pelvis[:, YAW] -= 12 * SIGNS[arm] * out
    controls.chest[:, PITCH] += 5 * out
    controls.hips[:, Z] += 0.04 * out
    return controls
