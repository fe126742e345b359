"""A file's own unit and up axis, to and from metres with Y up."""

from dataclasses import replace

import numpy as np

from limbwise.motion import rotations
from limbwise.motion.arrays import Floats
from limbwise.motion.humanoid import Parts, find_parts, limb_joints, long_bones
from limbwise.motion.joint_map import UNITS, JointMap
from limbwise.motion.limbs import Pair, find_pairs, is_symmetric
from limbwise.motion.motion import Motion
from limbwise.motion.survey import Survey, spread

_TO_Y_UP = {
    "y": ((1, 0, 0), (0, 1, 0), (0, 0, 1)),
    "z": ((1, 0, 0), (0, 0, 1), (0, -1, 0)),
    "x": ((0, -1, 0), (1, 0, 0), (0, 0, 1)),
    "-y": ((1, 0, 0), (0, -1, 0), (0, 0, -1)),
    "-z": ((1, 0, 0), (0, 0, -1), (0, 1, 0)),
    "-x": ((0, 1, 0), (-1, 0, 0), (0, 0, 1)),
}
_USUAL = np.array([0.35, 0.2, 0.0, 0.0, 0.0, 0.0])
"""A head start for the up axes that exporters use, in the order above."""

LEG = 0.85
"""Metres of thigh and shin in an average adult."""


def standardise(
    raw: Motion, joint_map: JointMap | None = None, *, unit: float | None = None, up: str | None = None
) -> Motion:
    """A file's numbers in metres with Y up. The joint map outranks `unit` and `up`, which outrank detection."""
    settings = (joint_map or JointMap()).for_rig(raw.skeleton.names)
    unit, up = settings.unit or unit, settings.up or up
    if unit is None or up is None:
        survey = Survey(spread(raw, 12), settings)
        pairs = find_pairs(survey)
        parts = find_parts(survey, pairs)
        unit, up = unit or _unit(survey, parts), up or _up(survey, pairs, parts)
    motion = _transformed(raw, np.array(_TO_Y_UP[up], dtype=float), unit)
    return replace(motion, skeleton=replace(motion.skeleton, unit=unit, up=up))


def as_in_file(motion: Motion) -> Motion:
    """The inverse of `standardise`: the numbers to write, in the unit and axes that the skeleton records."""
    skeleton = motion.skeleton
    return _transformed(motion, np.array(_TO_Y_UP[skeleton.up], dtype=float).T, 1 / skeleton.unit)


def with_up(motion: Motion, up: str) -> Motion:
    """The motion as it would have been read, had its file's up axis been taken for `up`."""
    return standardise(as_in_file(motion), unit=motion.skeleton.unit, up=up)


def _unit(survey: Survey, parts: Parts | None) -> float:
    """The unit that gives the bones a likely size. Poses play no part, so all takes of a rig agree."""
    if parts:
        thigh, shin, foot = long_bones(parts, "leg")[0]
        size = sum(survey.lengths[joint] for joint in (*thigh[1:], *shin, *foot))
        # The rarer units get no benefit of the doubt.
        likely = [(name, 0.45, 1.3) for name in ("m", "cm", "mm")]
        likely += [(name, 0.62, 1.1) for name in ("in", "cmu", "dm", "ft")]
    else:
        # Without the first bones, one of which may be the way from a still root to wherever the take happens.
        size = max((survey.reach[child] for child in survey.children[survey.root]), default=0.0) or survey.reach[0]
        likely = [("m", 0.02, 8.0), ("cm", 0.08, 4.0), ("mm", 0.4, 8.0)]
    for name, least, most in likely:
        if least <= size * UNITS[name] <= most:
            return UNITS[name]
    return float(f"{LEG / size:.2g}") if size > 0 else 1.0


def _up(survey: Survey, pairs: list[Pair], parts: Parts | None) -> str:
    """The axis along which the body stands. A take that lies down throughout is told by its floor and its rest pose."""
    axes = np.array([turn[1] for turn in _TO_Y_UP.values()], dtype=float)
    if not pairs:
        return "y"
    if parts:
        feet = [ankle for _, _, ankle in limb_joints(parts, "leg")]
        tops = [shoulder for shoulder, _, _ in limb_joints(parts, "arm")]
    else:
        chains = [chain for pair in pairs if pair.reach > 0.5 * pairs[0].reach for chain in pair.chains]
        feet, tops = [chain[-1] for chain in chains], [chain[0] for chain in chains]

    def upright(points: Floats) -> Floats:
        rising = points[..., tops, :].mean(axis=-2) - points[..., feet, :].mean(axis=-2)
        return np.asarray(np.maximum(rotations.unit(rising) @ axes.T, 0) ** 2)

    tips = np.zeros_like(survey.bones)  # a spider's feet may be no more than the ends of its last bones
    tips[feet] = [survey.skeleton.tips.get(foot, (0, 0, 0)) for foot in feet]
    points = survey.poses.positions + rotations.rotate(survey.poses.world, tips)
    pelvis = survey.fork(feet + tops)
    heights = points[:, survey.below(pelvis)] @ axes.T / (survey.reach[pelvis] + 1e-9)
    # Along the true axis the body rests on zero or just above it, frame after frame.
    gaps = np.maximum(np.abs(heights.min(axis=1) - 0.05) - 0.07, 0)
    floor = np.exp(-gaps / 0.08).mean(axis=0) * (heights.mean(axis=(0, 1)) > 0.03)
    score = upright(points).mean(axis=0) + 1.1 * floor + _USUAL
    if is_symmetric(survey.rest_positions, pairs):
        score += 0.3 * upright(survey.rest_positions + rotations.rotate(survey.skeleton.rest_world, tips))
    return list(_TO_Y_UP)[int(score.argmax())]


def _transformed(motion: Motion, turn: Floats, scale: float) -> Motion:
    """Every joint's frame turns with the world, so a rest pose without rotations stays without."""
    skeleton, move = motion.skeleton, turn.T * scale

    def turned(frames: Floats) -> Floats:
        if turn.trace() == 3:
            return frames
        return (frames.reshape(-1, 9) @ np.kron(turn, turn).T).reshape(frames.shape)

    tips = {joint: tuple((np.array(tip) @ move).tolist()) for joint, tip in skeleton.tips.items()}
    skeleton = replace(skeleton, offsets=skeleton.offsets @ move, rest=turned(skeleton.rest), tips=tips)
    translations = (motion.translations.reshape(-1, 3) @ move).reshape(motion.translations.shape)
    return replace(motion, skeleton=skeleton, rotations=turned(motion.rotations), translations=translations)
