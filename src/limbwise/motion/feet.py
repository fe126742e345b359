"""Foot locking: planted feet stay where they are, on any rig with legs.

The root's path is corrected first, so that it agrees with the planted feet and little is left for the legs to do. Each
foot then moves by the smallest smooth offset that holds it still, which keeps its roll from heel to toe, and inverse
kinematics takes the leg there.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.linalg import solveh_banded
from scipy.ndimage import gaussian_filter1d

from limbwise.motion.anatomy import Anatomy, Leg
from limbwise.motion.arrays import Floats
from limbwise.motion.contacts import leg_length
from limbwise.motion.motion import Motion
from limbwise.motion.reach import envelope, reach, sag
from limbwise.motion.rotations import between, rotate, unit
from limbwise.motion.skeleton import Skeleton

BLEND = 0.08
"""Seconds over which a foot's offset fades once the foot has left the floor."""
GRIP = 3.0
"""Seconds over which a planted foot may creep towards its unlocked place, so that long stances build up no strain."""
ROOT_BLEND = 0.12
"""Seconds over which the correction of the root's velocity is averaged."""
STRETCH = 0.99
"""The share of its length beyond which a leg is not straightened: the knee turns ever faster near the end."""
MAX_SAG = 0.04
"""Leg lengths that the hips may sink to keep a foot in reach."""
DOUBT_SPEED, DOUBT_HEIGHT = 1.2, 0.25
"""Leg lengths a second, and above standing, at which a contact is taken to be mislabelled."""


def lock_feet(motion: Motion, anatomy: Anatomy, contacts: Floats) -> Motion:
    """`motion`, on a rig's body, with feet that neither slide nor sink. `contacts` is [frames, contacts] in 0..1."""
    legs = [leg for leg in anatomy.legs if leg.has_knee]
    if not legs or len(motion) < 3:
        return motion
    body, fps, scale = motion.skeleton, motion.fps, leg_length(motion.skeleton, anatomy)
    _, _, heels, toes = np.array([leg_joints(body, leg) for leg in legs]).T
    heights = motion.positions[..., 1] - body.rest_positions[:, 1]
    holds = np.zeros((len(motion) - 1, len(body)))
    joints = list(anatomy.contacts)
    holds[:, joints] = _holds(contacts, motion.positions[:, joints] / scale, heights[:, joints] / scale, fps)

    shift = _root_shift(motion.positions[:, joints], holds[:, joints], fps)
    positions = motion.positions + shift[:, None]
    heel, toe = _pin_feet(positions[:, heels], positions[:, toes], holds[:, heels], holds[:, toes], fps)
    aim = between(positions[:, toes] - positions[:, heels], toe - heel)
    heel = toe - rotate(aim, positions[:, toes] - positions[:, heels])
    # A foot that lies on its side is lower than one that stands, so only half of the standing height is insisted on.
    sunk = np.maximum(*(body.rest_positions[j, 1] / 2 - place[..., 1] for j, place in ((heels, heel), (toes, toe))))
    heel[..., 1] += envelope(np.maximum(sunk, 0), fps)

    planted = np.pad(np.maximum(holds[:, heels], holds[:, toes]), ((1, 1), (0, 0)))
    return bend_legs(motion, legs, shift, heel, aim, np.maximum(planted[1:], planted[:-1]), scale)


def bend_legs(
    motion: Motion, legs: Sequence[Leg], shift: Floats, heel: Floats, aim: Floats, planted: Floats, scale: float
) -> Motion:
    """`motion` moved by `shift` [frames, 3], with heels at `heel` [frames, legs, 3] and feet turned by `aim`.

    The hips sink a little to reach a foot that is `planted` [frames, legs]. `scale` is the length of a leg.
    """
    hips, knees, heels, _ = np.array([leg_joints(motion.skeleton, leg) for leg in legs]).T
    positions = motion.positions + shift[:, None]
    upper, lower = positions[:, knees] - positions[:, hips], positions[:, heels] - positions[:, knees]
    goals = heel - positions[:, hips]
    spans = np.linalg.norm(upper + lower, axis=-1)
    longest = np.maximum(spans, STRETCH * (np.linalg.norm(upper, axis=-1) + np.linalg.norm(lower, axis=-1)))
    drop = np.minimum(sag(goals, longest, planted, motion.fps), MAX_SAG * scale)
    goals[..., 1] += drop[:, None]
    goals = _soften(goals, spans, longest + 0.003 * scale)
    thigh, shin = reach(upper, lower, goals, _hinges(motion.world[:, hips], upper, lower))

    rotations, translations = motion.rotations.copy(), motion.translations.copy()
    for turned, turn in ((hips, thigh), (knees, thigh.mT @ shin), (heels, shin.mT @ aim)):
        world = motion.world[:, turned]
        rotations[:, turned] = rotations[:, turned] @ world.mT @ turn @ world
    translations[:, 0] += shift - drop[:, None] * (0, 1, 0)
    return replace(motion, rotations=rotations, translations=translations)


def leg_joints(body: Skeleton, leg: Leg) -> tuple[int, int, int, int]:
    """Hip, knee, heel and toe. The knee is the joint farthest from both ends; a foot of one joint is heel and toe."""
    heel = next(joint for joint in leg.contacts if leg.chain.index(joint) >= 2)
    inner = list(leg.chain[1 : leg.chain.index(heel)])
    gaps = np.linalg.norm(body.rest_positions[inner, None] - body.rest_positions[[leg.chain[0], heel]], axis=-1)
    return leg.chain[0], inner[gaps.prod(axis=1).argmax()], heel, leg.contacts[-1]


def _holds(contacts: Floats, points: Floats, heights: Floats, fps: float) -> Floats:
    """[frames - 1, contacts]: how firmly each joint is held from one frame to the next. Lengths are in legs."""
    contacts = np.array(contacts, dtype=float)
    contacts[1:-1] = np.maximum(contacts[1:-1], np.minimum(contacts[:-2], contacts[2:]))  # one frame off is a flicker
    firmness = np.clip(5 * np.minimum(contacts[1:], contacts[:-1]) - 2, 0, 1)
    speeds = np.linalg.norm(np.diff(points, axis=0), axis=-1) * fps
    # Measured against the stillest foot, since a root at the wrong speed makes even that one fast.
    doubt = np.maximum((speeds - speeds.min(axis=1, keepdims=True) / 2) / DOUBT_SPEED, heights[1:] / DOUBT_HEIGHT)
    holds = np.pad(firmness * np.clip(3 - 3 * doubt, 0, 1), ((1, 1), (0, 0)), mode="edge")
    # A foot is still arriving or already leaving at the ends of a stance, so it is held lightly there.
    eased: Floats = holds[1:-1] * (0.1 + 0.9 * np.minimum(holds[2:], holds[:-2]))
    return eased


def _root_shift(points: Floats, holds: Floats, fps: float) -> Floats:
    """[frames, 3]: the smooth change to the root's ground path that cancels the planted joints' common slip."""
    slip = (np.diff(points, axis=0) * holds[..., None]).sum(axis=1) * (1, 0, 1)
    slip, weight = (gaussian_filter1d(x, ROOT_BLEND * fps, axis=0) for x in (slip, holds.sum(axis=1, keepdims=True)))
    return np.pad(-np.cumsum(slip / (weight + 0.02), axis=0), ((1, 0), (0, 0)))


def _pin_feet(heel: Floats, toe: Floats, heel_holds: Floats, toe_holds: Floats, fps: float) -> tuple[Floats, Floats]:
    """New heels and toes [frames, legs, 3]. A foot moves whole, held by its toe if it can be, then pivots."""
    by_toe = toe_holds / (toe_holds + (1 - toe_holds) * heel_holds + 1e-9)
    slip = np.diff(heel, axis=0) + np.diff(toe - heel, axis=0) * by_toe[..., None]
    offset = cancel(slip, np.maximum(heel_holds, toe_holds), fps)
    heel, toe = heel + offset, toe + offset
    # Upward slip of the heel is the foot rolling, and stays.
    return heel + cancel(np.diff(heel, axis=0) * (1, 0, 1), heel_holds * toe_holds, fps), toe


def cancel(slip: Floats, holds: Floats, fps: float) -> Floats:
    """The smallest smooth offsets [frames, legs, 3] whose steps undo `slip` [frames - 1, legs, 3] where it is held.

    Least squares over the offset, its steps and its curvature, which makes a banded system for each leg.
    """
    grip, stiffness = (GRIP * fps) ** 2 * holds**2, (BLEND * fps) ** 4
    links = np.pad(grip + 2 * (BLEND * fps) ** 2, ((1, 1), (0, 0)))
    bends = np.pad(np.full(len(slip) - 1, stiffness), 2)[:, None]
    diagonal = 1 + links[1:] + links[:-1] + bends[2:] + 4 * bends[1:-1] + bends[:-2]
    bands = np.stack(np.broadcast_arrays(diagonal, -links[1:] - 2 * (bends[2:] + bends[1:-1]), bends[2:]))
    pull = np.diff(np.pad(grip[..., None] * slip, ((1, 1), (0, 0), (0, 0))), axis=0)
    return np.stack([solveh_banded(bands[..., leg], pull[:, leg], lower=True) for leg in range(slip.shape[1])], axis=1)


def _soften(goals: Floats, spans: Floats, longest: Floats) -> Floats:
    """`goals` shortened so that a leg that spanned `spans` slows as it nears `longest`, and never gets there."""
    wanted, room = np.linalg.norm(goals, axis=-1), longest - spans
    allowed = np.minimum(wanted, spans + room * np.tanh(np.maximum(wanted - spans, 0) / room))
    softened: Floats = unit(goals) * allowed[..., None]
    return softened


def _hinges(thighs: Floats, upper: Floats, lower: Floats) -> Floats:
    """[frames, legs, 3]: each knee's axis, fixed in its thigh, since a nearly straight leg does not show it."""
    seen = rotate(thighs.mT, np.cross(unit(upper), unit(lower))).mean(axis=0)
    hinges: Floats = rotate(thighs, unit(seen + np.array([0.05, 0, 0])))  # a leg that never bends does so as a knee
    return hinges
