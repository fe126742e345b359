"""Joining motions without a pop. The later one starts as the earlier one was moving, and eases into its own course."""

from dataclasses import replace

import numpy as np

from limbwise.motion.arrays import Floats
from limbwise.motion.heading import heading
from limbwise.motion.motion import Motion
from limbwise.motion.rotations import about, from_vectors, rotate, to_vectors

EASE = 0.25
"""Seconds in which a difference in speed fades, and a small difference in pose."""
EASE_PER_RADIAN = 0.25
"""Seconds more for each radian that the farthest joint has to turn."""


def turned(motion: Motion, angles: Floats) -> Motion:
    """A motion on a rig's body with each frame, and the step that leads to it, turned about Y by `angles` [frames]."""
    turns, rotations, translations = about(1, angles), motion.rotations.copy(), motion.translations.copy()
    rotations[:, 0] = turns @ rotations[:, 0]
    steps = rotate(turns[1:], np.diff(translations[:, 0], axis=0))
    translations[1:, 0] = translations[0, 0] + steps.cumsum(axis=0)
    return replace(motion, rotations=rotations, translations=translations)


def following(before: Motion, after: Motion, turn: float | None = None) -> Motion:
    """`after` as it carries on from where and how `before` ends. Both are on one rig's body, at one rate.

    It is turned about Y by `turn` radians: by default, to face as `before` does.
    """
    if turn is None:
        second = max(2, round(before.fps))
        turn = float(extrapolated(heading(before[-second:])) - heading(after[:second])[0])
    after = turned(after, np.full(len(after), turn))
    path, own = before.translations[-2:, 0, ::2], after.translations[:, 0, ::2]
    change = np.diff(own[:2], axis=0).sum(axis=0) - np.diff(path, axis=0).sum(axis=0)
    # The root speeds up or slows down over the ease, and does not make up the ground afterwards.
    lag = fading(len(after), 2 * EASE * after.fps)
    own += extrapolated(path) - own[0] - change * (lag.cumsum() - lag[0])[:, None]
    return eased(before, after)


def eased(before: Motion, after: Motion) -> Motion:
    """`after`, bent at its start so that every joint carries on from `before` in place and speed. Any skeleton."""
    last, first = before[-2:], after[:2]
    spin, own_spin = (to_vectors(ends.rotations[-1] @ ends.rotations[0].mT) for ends in (last, first))
    step, own_step = (ends.translations[-1] - ends.translations[0] for ends in (last, first))
    gap = from_vectors(spin) @ last.rotations[-1] @ first.rotations[0].mT
    twist, shift = to_vectors(gap), last.translations[-1] + step - first.translations[0]

    span = (EASE + EASE_PER_RADIAN * np.linalg.norm(twist, axis=-1).max()) * after.fps
    frames = min(len(after), int(span) + 1)
    place = fading(len(after), span)[:frames, None, None]
    speed = (np.arange(frames) * fading(len(after), EASE * after.fps)[:frames] ** 2)[:, None, None]
    rotations, translations = after.rotations.copy(), after.translations.copy()
    faster = spin - rotate(gap, own_spin)
    rotations[:frames] = from_vectors(faster * speed) @ from_vectors(twist * place) @ rotations[:frames]
    translations[:frames] += shift * place + (step - own_step) * speed
    return replace(after, rotations=rotations, translations=translations)


def fading(frames: int, span: float) -> Floats:
    """[frames]: from 1 to 0 over `span` frames, or sooner if the motion ends, with a level start and end."""
    progress = np.minimum(np.arange(frames) / max(min(span, frames - 1), 1), 1)
    left: Floats = 1 - progress**2 * (3 - 2 * progress)
    return left


def extrapolated(values: Floats) -> Floats:
    """What would follow the last of `values` at the same rate."""
    ahead: Floats = 2 * values[-1] - values[-2:][0]
    return ahead
