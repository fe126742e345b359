"""Actions made of steps: each foot is put down beside a point of the path, and stays there until it swings."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d

from limbwise.motion.arrays import Floats
from limbwise.starter.actions import Action
from limbwise.starter.figure import FPS
from limbwise.starter.puppet import ELBOW, PITCH, ROLL, SIGNS, SPREAD, SWING, YAW, Controls, Y

WALKING = {"slow": (0.6, 0.68), "normal": (1.05, 0.54), "quick": (1.5, 0.44)}
RUNNING = {"slow": (2.2, 0.37), "normal": (2.85, 0.33), "quick": (3.6, 0.29)}
"""Metres a second, and seconds a step."""
BEARINGS = {"forward": (0, 0, 1), "backward": (0, 0, -0.7), "left": (0.35, 0, 0), "right": (-0.35, 0, 0)}
"""Velocity as a share of the forward speed."""
_RADII = {"slow": 0.65, "normal": 0.85, "quick": 1.0}
_PAUSE = 0.15

Path = Callable[[Floats], tuple[Floats, Floats]]
"""From progress [n] in 0..1 to places [n, 3] and headings [n] in degrees."""


@dataclass(frozen=True)
class _Gait:
    steps: int
    """Not counting the one that brings the feet together."""
    period: float
    """Seconds a step."""
    first: int
    """The foot that starts: 0 for the left."""
    running: bool = False
    closing: bool = False
    """The second foot only ever catches up with the first, so that the legs do not cross."""

    @property
    def ramp(self) -> float:
        """Steps that it takes to reach full speed, and to stop."""
        return 3 if self.running else 1.4

    @property
    def cruise(self) -> float:
        """Seconds that the whole path would take at full speed."""
        return (self.steps + 0.6 - self.ramp) * self.period


def walk(action: Action, rng: np.random.Generator) -> Controls:
    speed, period = np.array(WALKING[action.speed]) * rng.uniform(0.95, 1.05, 2)
    steps, sideways = round(rng.uniform(2.4, 3.8) / period), action.direction in ("left", "right")
    if sideways:
        gait = _Gait(steps | 1, period * 0.9, int(action.direction == "right"), closing=True)
    else:
        gait = _Gait(steps, period, int(rng.integers(2)))
    return _step(gait, _line(np.array(BEARINGS[action.direction]) * speed * gait.cruise), rng)


def run(action: Action, rng: np.random.Generator) -> Controls:
    speed, period = np.array(RUNNING[action.speed]) * rng.uniform(0.96, 1.04, 2)
    gait = _Gait(int(rng.integers(9, 12)), period, int(rng.integers(2)), running=True)
    return _step(gait, _line(np.array([0, 0, speed * gait.cruise])), rng)


def turn(action: Action, rng: np.random.Generator) -> Controls:
    degrees, steps = (180, 5) if action.direction == "around" else (90, 3)
    gait = _Gait(steps, rng.uniform(0.42, 0.52), int(action.side == "right"), closing=True)
    degrees *= SIGNS[gait.first] * rng.uniform(0.96, 1.04)
    return _step(gait, lambda progress: (np.zeros((len(progress), 3)), degrees * progress), rng)


def circle(action: Action, rng: np.random.Generator) -> Controls:
    running, first = action.kind == "lap", int(action.direction == "clockwise")
    speed, period = RUNNING["slow"] if running else WALKING[action.speed]
    radius = (1.4 if running else _RADII[action.speed]) * rng.uniform(0.93, 1.07)
    steps = round(2 * np.pi * radius / (speed * period) + (2.4 if running else 0.8))

    def path(progress: Floats) -> tuple[Floats, Floats]:
        angle = 2 * np.pi * progress
        places = np.stack([SIGNS[first] * (1 - np.cos(angle)), 0 * angle, np.sin(angle)], axis=-1)
        return radius * places, SIGNS[first] * 360 * progress

    return _step(_Gait(steps, period, first, running), path, rng)


def _line(end: Floats) -> Path:
    return lambda progress: (progress[:, None] * end, 0 * progress)


def _ease(share: Floats) -> Floats:
    eased: Floats = (1 - np.cos(np.pi * np.clip(share, 0, 1))) / 2
    return eased


def _step(gait: _Gait, path: Path, rng: np.random.Generator) -> Controls:
    controls = Controls.standing((gait.steps + 1.7) * gait.period + 2 * _PAUSE)
    beat = (controls.times - _PAUSE) / gait.period  # the nth footfall comes at n + 0.2
    effort = _ease(beat / gait.ramp) * _ease((gait.steps + 0.8 - beat) / gait.ramp)
    progress = np.cumsum(effort) / effort.sum()
    controls.hips, controls.heading = path(progress)
    _place_feet(controls, gait, path, beat, effort, progress)
    _carry_body(controls, gait, beat, effort, rng)
    return controls


def _place_feet(controls: Controls, gait: _Gait, path: Path, beat: Floats, effort: Floats, progress: Floats) -> None:
    for order, foot in enumerate((gait.first, 1 - gait.first)):
        lands = np.arange(1 + order, gait.steps + 2, 2) + 0.2
        swings = np.interp(lands, (1.2, 3), (0.78, 1.36 if gait.running else 0.78))
        underfoot = lands + (0.42 if gait.running else 0.48) * (2 - swings) + gait.closing * (0.5 - order)
        marks = np.r_[0, np.interp(underfoot[:-1], beat, progress), 1]
        places, headings = path(marks)
        strides = np.diff(places, axis=0)
        bearing = np.radians(headings[1:] + headings[:-1]) / 2
        ahead = strides[:, 0] * np.sin(bearing) + strides[:, 2] * np.cos(bearing)

        phase = (beat[:, None] - lands) / swings + 1  # [frames, steps]: 0 at lift-off and 1 at footfall
        inside = np.clip(phase, 0, 1)
        moved = _ease(inside ** (1 if gait.running else 1.1))
        controls.feet[:, foot] = moved @ strides
        controls.soles[:, foot, YAW] = moved @ np.diff(headings)
        lifts = 0.045 + 0.11 * gait.running * ahead
        controls.feet[:, foot, Y] = np.sin(np.pi * inside**0.7) ** 2 @ lifts
        push = _ease((phase + 0.55) / 0.7) * _ease((0.9 - phase) / 0.75)
        strike = _ease((phase - 0.55) / 0.4) * _ease((1.3 - phase) / 0.35)
        heel_up = np.clip(12 + 38 * np.maximum(ahead, 0), 0, 68)
        toes_up = np.clip(14 * ahead, -14, 5 if gait.running else 18)
        controls.soles[:, foot, PITCH] = push @ heel_up - strike @ toes_up


def _carry_body(controls: Controls, gait: _Gait, beat: Floats, effort: Floats, rng: np.random.Generator) -> None:
    facing = np.radians(controls.heading)
    forward = np.stack([np.sin(facing), 0 * facing, np.cos(facing)], axis=-1)
    left = np.cross((0, 1, 0), forward)
    velocity = np.gradient(controls.hips, axis=0) * FPS
    speed = np.vecdot(velocity, forward)
    active = _ease(beat / 0.6) * _ease((gait.steps + 1.7 - beat) / 0.8)
    weight = -SIGNS[gait.first] * np.sin(np.pi * (beat - 0.25)) * active  # +1 on the left foot
    controls.hips += left * (weight * (0.012 if gait.running else 0.028))[:, None]
    if gait.running:
        controls.hips[:, Y] -= effort * (0.05 + 0.032 * np.cos(2 * np.pi * (beat - 0.52)))
    else:
        controls.hips[:, Y] -= active * 0.006 + 0.008 * np.abs(speed) * (1 + np.cos(2 * np.pi * (beat - 0.3)))

    lead = np.vecdot(controls.feet[:, 0] - controls.feet[:, 1], forward)  # metres that the left foot is ahead
    lead = gaussian_filter1d(lead, 0.05 * FPS)
    banking = -np.degrees(speed * np.gradient(facing) * FPS / 9.81) * 0.5
    lean = 1.5 * speed + 1.5 * np.gradient(speed) * FPS + 5 * gait.running * effort
    controls.pelvis[:] = np.stack([0.5 * lean, -8 * lead, 2 * weight + banking], axis=-1)
    controls.chest[:] = np.stack([lean, 7 * lead, banking], axis=-1)
    controls.chest[:, YAW] += np.clip(0.1 * np.gradient(controls.heading) * FPS, -12, 12)  # the chest leads a turn
    controls.chest[:, ROLL] -= 0.8 * weight

    swing = -SIGNS * lead[:, None] * rng.uniform(26, 38) * (1.1 if gait.running else 1)
    bent = gait.running * _ease(beat / 1.5)[:, None] * _ease((gait.steps + 1.7 - beat) / 2)[:, None]
    controls.arms[..., SWING] = swing - 12 * bent - 2 * np.abs(speed[:, None])
    controls.arms[..., ELBOW] = 0.4 * swing + 6 * np.abs(speed[:, None]) * (1 - bent) + 74 * bent
    controls.arms[..., SPREAD] = 4 * bent
