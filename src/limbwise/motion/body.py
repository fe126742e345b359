"""The body: a planned set of joints as a skeleton of their own, which stands in the reference pose when unrotated."""

from dataclasses import replace

import numpy as np

from limbwise.motion.anatomy import Anatomy, Leg
from limbwise.motion.creature import treads
from limbwise.motion.detection import Plan
from limbwise.motion.floor import SUPPORT
from limbwise.motion.rotations import rotate
from limbwise.motion.skeleton import Skeleton, unrotated
from limbwise.motion.survey import Survey


def build_body(survey: Survey, plan: Plan, poses_per_take: list[int]) -> tuple[Skeleton, Anatomy]:
    """The body, as high above the floor as it stands in the survey's poses."""
    skeleton, joints = survey.skeleton, plan.joints
    parents = (-1, *plan.renumber(tuple(skeleton.parents[joint] for joint in joints[1:])))
    offsets = rotate(plan.reference[[skeleton.parents[joint] for joint in joints]], survey.bones[joints])
    carriers = set(parents)
    ends = {place: survey.end(joint) for place, joint in enumerate(joints) if place not in carriers}
    tips = {
        place: tuple((plan.reference[joints[place]] @ end).tolist()) for place, end in ends.items() if end is not None
    }
    body = Skeleton(tuple(skeleton.names[joint] for joint in joints), parents, offsets, unrotated(len(joints)), tips)
    anatomy = plan.anatomy()
    if not plan.parts and not survey.settings.feet:
        raised = [own for own, leg in zip(anatomy.legs, plan.legs, strict=True) if not treads(survey, leg.chain)]
        body, anatomy = _with_end_feet(body, anatomy, raised)

    heights = survey.poses.positions[:, joints, 1]
    feet = [heights[:, end] + survey.poses.world[:, joints[end], 1] @ ends[end] for end in body.parents[len(joints) :]]
    lowest = np.split(np.column_stack([heights, *feet]).min(axis=1), np.cumsum(poses_per_take)[:-1])
    return _standing(body, float(np.median([np.percentile(take, SUPPORT) for take in lowest]))), anatomy


def _standing(body: Skeleton, level: float) -> Skeleton:
    """The body with its lowest joint at the `level` seen in the takes, unless those are off the floor."""
    heights = body.rest_positions[:, 1] - body.rest_positions[:, 1].min()
    overhang = max([0.0, *(-heights[joint] - tip[1] for joint, tip in body.tips.items())])
    sole = max(level, 0.0) if -0.05 * body.size <= level <= overhang + 0.06 * body.size else overhang
    return replace(body, offsets=np.vstack([(0.0, heights[0] + sole, 0.0), body.offsets[1:]]))


def _with_end_feet(body: Skeleton, anatomy: Anatomy, raised: list[Leg]) -> tuple[Skeleton, Anatomy]:
    """A leg that touches the ground only with the far end of its last bone, as a spider's does, gets a joint there."""
    feet: dict[int, int] = {}
    for leg in raised:
        length = np.linalg.norm(body.offsets[list(leg.chain[1:])], axis=1).sum()
        for last in leg.chain[-1], anatomy.opposite[leg.chain[-1]]:
            if last in body.tips and -body.tips[last][1] > 0.25 * length:
                feet.setdefault(last, len(body) + len(feet))
    segments, legs = dict(anatomy.segments), list(anatomy.legs)
    for place, leg in enumerate(legs):
        if (foot := feet.get(leg.chain[-1])) is not None:
            segments[leg.segment] += (foot,)
            legs[place] = replace(leg, chain=(*leg.chain, foot), contacts=(foot,))
    longer = Skeleton(
        body.names + tuple(f"{body.names[last]} end" for last in feet),
        body.parents + tuple(feet),
        np.vstack([body.offsets, *(body.tips[last] for last in feet)]),
        unrotated(len(body) + len(feet)),
        {joint: tip for joint, tip in body.tips.items() if joint not in feet},
    )
    opposite = anatomy.opposite + tuple(feet.get(anatomy.opposite[last], foot) for last, foot in feet.items())
    return longer, Anatomy(segments, tuple(legs), opposite, anatomy.sides + tuple(anatomy.sides[last] for last in feet))


def mirrors_well(body: Skeleton, anatomy: Anatomy) -> bool:
    """Whether left and right are alike enough for a mirrored take to pass for a real one."""
    positions, opposite = body.rest_positions, list(anatomy.opposite)
    hung_alike = all(body.parents[opposite[joint]] == opposite[body.parents[joint]] for joint in range(1, len(body)))
    feet_alike = {opposite[joint] for joint in anatomy.contacts} == set(anatomy.contacts)
    error = np.abs(positions[opposite] * (-1, 1, 1) - positions).max()
    return bool(any(anatomy.sides) and hung_alike and feet_alike and error < 0.1 * body.size)
