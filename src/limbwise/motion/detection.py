"""From a surveyed skeleton to a plan of its body, with the joint map's overrides."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

from limbwise.errors import LimbwiseError
from limbwise.motion import creature, humanoid, names
from limbwise.motion.anatomy import Anatomy, Leg
from limbwise.motion.arrays import Floats
from limbwise.motion.creature_reference import creature_reference
from limbwise.motion.humanoid import LIMB_PARTS, SIDES, Parts
from limbwise.motion.humanoid_reference import humanoid_reference
from limbwise.motion.limbs import Pair, find_pairs
from limbwise.motion.survey import Chain, Survey


@dataclass(frozen=True)
class Plan:
    """What the model will see of a skeleton. Numbers are the skeleton's joints."""

    pelvis: int
    segments: dict[str, Chain]
    legs: list[Leg]
    twins: dict[int, int]
    """Left joint to right joint."""
    reference: Floats
    """[joints, 3, 3]: world rotations in the reference pose."""
    parts: Parts

    @cached_property
    def joints(self) -> list[int]:
        return sorted({self.pelvis, *chain(*self.segments.values())})

    @cached_property
    def _numbers(self) -> dict[int, int]:
        return {joint: place for place, joint in enumerate(self.joints)}

    def renumber(self, joints: Chain) -> Chain:
        """The body's numbers for these joints."""
        return tuple(self._numbers[joint] for joint in joints)

    def anatomy(self) -> Anatomy:
        number = self._numbers
        opposite, sides = list(range(len(number))), [0] * len(number)
        for left, right in self.twins.items():
            if left in number and right in number:
                opposite[number[left]], opposite[number[right]] = number[right], number[left]
                sides[number[left]], sides[number[right]] = 1, -1
        segments = {name: tuple(number[j] for j in joints if number[j]) for name, joints in self.segments.items()}
        legs = tuple(Leg(leg.segment, self.renumber(leg.chain), self.renumber(leg.contacts)) for leg in self.legs)
        return Anatomy(
            {name: joints for name, joints in segments.items() if joints}, legs, tuple(opposite), tuple(sides)
        )


def plan_body(survey: Survey) -> Plan:
    pairs = find_pairs(survey)
    parts = humanoid.find_parts(survey, pairs)
    if parts is None and survey.settings.joints.keys() - {"head"}:
        reason = "no two arms and two legs were found: under `joints`, name each side's hip, knee, ankle, shoulder, "
        raise LimbwiseError(reason + "elbow and wrist.", survey.settings.path)
    plan = _creature(survey, pairs) if parts is None else _humanoid(survey, parts, pairs[0].sided)
    return _with_feet(survey, _with_segments(survey, plan))


def _humanoid(survey: Survey, parts: Parts, sided: bool) -> Plan:
    parts = humanoid.settle_sides(survey, parts, sided)
    pelvis, *hips = parts["pelvis"]
    segments = {"torso": parts["spine"] + parts["neck"] + parts["head"]}
    legs, twins = [], dict[int, int]()
    for limb, carrier in (("arm", parts["spine"][-1:]), ("leg", tuple(hips))):
        for side in SIDES:
            joints = tuple(chain(*(parts[f"{side} {part}"] for part in LIMB_PARTS[limb])))
            segments[f"{side} {limb}"] = tuple(dict.fromkeys(carrier + survey.path(joints[-1], (pelvis, *carrier)[-1])))
            if limb == "leg":
                contacts = parts[f"{side} foot"] + parts[f"{side} toes"][:1]
                legs.append(Leg(f"{side} leg", joints[len(parts[f"{side} buttock"]) :], contacts))
        for part in LIMB_PARTS[limb]:
            twins |= dict(zip(parts[f"left {part}"], parts[f"right {part}"], strict=False))
    if (tail := survey.first(survey.children[pelvis], names.TAIL)) is not None:
        segments["tail"] = tuple(joint for joint in survey.chain(tail) if not survey.is_marker(joint))
    return Plan(pelvis, segments, legs, twins, humanoid_reference(survey, parts), parts)


def _creature(survey: Survey, pairs: list[Pair]) -> Plan:
    joints = creature.find_joints(survey, pairs)
    pairs = creature.settle_sides(survey, pairs, joints)
    twins = {left: right for pair in pairs for left, right in zip(*pair.chains, strict=False)}
    opposite = {joint: joint for joint in joints} | twins | {right: left for left, right in twins.items()}
    reference = creature_reference(survey, joints[0], pairs, opposite)
    limbs, legs = creature.find_limbs(survey, pairs, reference)
    spare = {joint for pair in pairs for joint in pair.left + pair.right}.difference(*limbs.values())
    segments = creature.find_segments(survey, [joint for joint in joints if joint not in spare], limbs, reference)
    return Plan(joints[0], segments, legs, twins, reference, {})


def _within(survey: Survey, plan: Plan, name: str, key: str) -> int:
    joint = survey.find(name, key)
    if plan.pelvis not in survey.path(joint):
        reason = f"`{key}` names '{name}', which does not hang from the pelvis, '{survey.skeleton.names[plan.pelvis]}'."
        raise LimbwiseError(reason, survey.settings.path)
    return joint


def _covering(survey: Survey, plan: Plan, segments: dict[str, Chain], needed: list[int]) -> Plan:
    """The plan with these segments, where a needed joint that is in none joins its parent's."""
    for joint in sorted({step for end in needed for step in survey.path(end, plan.pelvis)}):
        if not any(joint in members for members in segments.values()):
            home = next((name for name, members in segments.items() if survey.parents[joint] in members), "torso")
            segments[home] = (*segments.get(home, ()), joint)
    taken = {*plan.twins, *plan.twins.values()}
    added = {left: right for left, right in names.twins(survey.skeleton.names).items() if not taken & {left, right}}
    legs = [
        replace(leg, segment=next(name for name, members in segments.items() if leg.contacts[-1] in members))
        for leg in plan.legs
    ]
    return replace(plan, segments=segments, legs=legs, twins=plan.twins | added)


def _with_segments(survey: Survey, plan: Plan) -> Plan:
    """A joint that the map puts in segments is in those alone."""
    stated = {
        segment: tuple(_within(survey, plan, name, f"segments.{segment}") for name in members)
        for segment, members in survey.settings.segments.items()
    }
    if not stated:
        return plan
    moved = set(chain(*stated.values()))
    kept = {name: tuple(joint for joint in joints if joint not in moved) for name, joints in plan.segments.items()}
    return _covering(survey, plan, kept | stated, [*plan.joints, *moved])


def _with_feet(survey: Survey, plan: Plan) -> Plan:
    """The map's feet replace the detected ones."""
    feet = sorted({_within(survey, plan, name, "feet") for name in survey.settings.feet})
    if not feet:
        return plan
    tops = [leg.chain[0] for leg in plan.legs] + [j[0] for part, j in plan.parts.items() if part.endswith("upper arm")]
    legs = []
    for last in feet:
        path = survey.path(last, plan.pelvis)
        if any(last in survey.path(other)[:-1] for other in feet):
            continue
        contacts = tuple(joint for joint in path if joint in feet)
        if not 0 < len(contacts) <= 2:
            reason = f"`feet` takes one or two joints of each leg; check '{survey.skeleton.names[last]}'."
            raise LimbwiseError(reason, survey.settings.path)
        known = [top for top in tops if top in path]
        sided = tuple(joint for joint in path if joint in plan.twins or joint in plan.twins.values())
        hip = min((known or creature.from_hip(survey, sided or path))[0], contacts[0])
        legs.append(Leg("", path[path.index(hip) :], contacts))
    depths = survey.place(plan.reference)[:, 2]
    lefts = {right: left for left, right in plan.twins.items()}
    hips = {leg: lefts.get(leg.chain[0], leg.chain[0]) for leg in legs}
    legs.sort(key=lambda leg: (depths[hips[leg]], hips[leg], leg.chain[0] in lefts))
    return _covering(survey, replace(plan, legs=legs), dict(plan.segments), feet)
