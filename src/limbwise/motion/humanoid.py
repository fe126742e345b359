"""Recognising the parts of a humanoid, from hierarchy, geometry and names."""

from itertools import combinations

import numpy as np

from limbwise.errors import LimbwiseError
from limbwise.motion import names
from limbwise.motion.joint_map import LIMB_ROLES
from limbwise.motion.limbs import Pair, is_symmetric
from limbwise.motion.rotations import rotate, unit
from limbwise.motion.survey import Chain, Survey

Parts = dict[str, Chain]
"""The joints that turn each part of a humanoid: several where there are roll joints or a long spine, perhaps none.

The keys are pelvis, spine, neck and head, and each of `LIMB_PARTS` after "left " and "right ".
"""

SIDES = ("left", "right")
LIMB_PARTS = {"arm": ("collar", "upper arm", "forearm", "hand"), "leg": ("buttock", "thigh", "shin", "foot", "toes")}


def long_bones(parts: Parts, limb: str) -> list[tuple[Chain, Chain, Chain]]:
    """For the left and the right arm or leg: its upper bone, its lower bone and its hand or foot."""
    _, upper, lower, end, *_ = LIMB_PARTS[limb]
    return [(parts[f"{side} {upper}"], parts[f"{side} {lower}"], parts[f"{side} {end}"]) for side in SIDES]


def limb_joints(parts: Parts, limb: str) -> list[list[int]]:
    """For the left and the right limb: its shoulder, elbow and wrist, or its hip, knee and ankle."""
    return [[bone[0] for bone in bones] for bones in long_bones(parts, limb)]


def find_parts(survey: Survey, pairs: list[Pair]) -> Parts | None:
    """The parts, or None for a creature that is no humanoid. Unnamed sides may be swapped: see `settle_sides`."""
    roles = {role: survey.find(name, f"joints.{role}") for role, name in survey.settings.joints.items()}
    limbs = _arms_and_legs(survey, pairs, roles)
    if limbs is None:
        return None
    parts: Parts = {}
    for limb, pair in limbs.items():
        for side, chain in zip(SIDES, pair.chains, strict=True):
            stated = [roles.get(f"{side}_{role}") for role in LIMB_ROLES[limb]]
            if (found := _divide(survey, limb, chain, pair, stated)) is None:
                return None
            parts |= {f"{side} {part}": joints for part, joints in zip(LIMB_PARTS[limb], found, strict=True)}
    tops = {limb: [chain[0] for chain in pair.chains] for limb, pair in limbs.items()}
    hips, chest = survey.fork(tops["leg"]), survey.fork(tops["arm"])
    pelvis = survey.fork((hips, chest))
    parts |= {"pelvis": (pelvis, *survey.path(hips, pelvis)), "spine": survey.path(chest, pelvis)}
    neck = _neck(survey, chest, pairs, roles.get("head"))
    parts |= {"neck": neck[:-1], "head": neck[-1:]}
    return parts if roles.keys() - {"head"} or _stands_like_a_human(survey, parts, list(limbs.values())) else None


def _arms_and_legs(survey: Survey, pairs: list[Pair], roles: dict[str, int]) -> dict[str, Pair] | None:
    chosen: dict[str, Pair] = {}
    for limb, pattern in (("leg", names.LEG), ("arm", names.ARM)):
        stated = {joint for role, joint in roles.items() if role.partition("_")[2] in LIMB_ROLES[limb]}
        holders = [p for p in pairs if stated.intersection(survey.below(p.left[0]) + survey.below(p.right[0]))]
        named = [pair for pair in pairs if survey.first(pair.left, pattern) is not None and pair not in chosen.values()]
        if found := holders or [pair for pair in named if pair.reach > 0.6 * named[0].reach]:
            if len(found) > 1:
                return None
            chosen[limb] = found[0]
    others = [pair for pair in pairs if pair not in chosen.values() and pair.reach > 0.4 * pairs[0].reach]
    missing = [limb for limb in ("leg", "arm") if limb not in chosen]
    if missing and len(others) != len(missing):
        return None
    others.sort(key=lambda pair: len(survey.path(pair.left[0])))  # legs hang nearer to the root
    chosen |= zip(missing, others, strict=False)
    return chosen if chosen["leg"] is not chosen["arm"] else None


def _divide(survey: Survey, limb: str, chain: Chain, pair: Pair, stated: list[int | None]) -> list[Chain] | None:
    """A limb's joints, cut into `LIMB_PARTS`."""
    given = [joint for joint in stated if joint is not None]
    if given:
        chain = survey.path(given[-1], survey.parents[chain[0]]) + survey.chain(given[-1])[1:]
        if [joint for joint in chain if joint in given] != given:
            listed = ", ".join(survey.skeleton.names[joint] for joint in given)
            reason = f"under `joints`, each of the {limb}'s joints must hang below the one before; {listed} do not."
            raise LimbwiseError(reason, survey.settings.path)
    found = _hinge(survey, limb, chain, pair, stated[:3])
    if found is None:
        return None
    top, middle, end = found
    last = chain[end]
    cut = [chain[:top], chain[top:middle], chain[middle:end]]
    if limb == "arm":
        palms = [child for child in survey.children[last] if survey.says(child, names.HAND)]
        return [*cut, (last, *palms[:1])]
    toe = stated[3] or survey.first(survey.children[last], names.TOE)
    toes = chain[end + 1 :] if toe is None else survey.path(toe, last)
    return [*cut, (last,), tuple(joint for joint in toes[:2] if not survey.is_marker(joint))]


def _hinge(survey: Survey, limb: str, chain: Chain, pair: Pair, stated: list[int | None]) -> tuple[int, ...] | None:
    """The places in a chain of hip, knee and ankle, or of shoulder, elbow and wrist: two long bones of like length."""
    chain = chain[:12]
    firm = [joint for joint in chain if joint in stated or not survey.says(joint, names.ROLL)]
    named = survey.first(firm[1:-1], names.KNEE if limb == "leg" else names.ELBOW)
    wanted = [stated[0], stated[1] or (None if named in stated else named), stated[2]]
    positions = survey.poses.positions
    points = positions[:, list(chain)]
    distances = np.linalg.norm(points[:, :, None] - points[:, None], axis=-1).mean(axis=0).tolist()
    lengths = np.cumsum([survey.lengths[joint] for joint in chain]).tolist()
    twins = list((pair.right if chain[0] == pair.left[0] else pair.left)[: len(chain)])
    widths = np.linalg.norm(points[:, : len(twins)] - positions[:, twins], axis=-1).mean(axis=0).tolist()
    stems = [survey.words[joint].rstrip(" 0123456789") for joint in chain]

    def score(places: tuple[int, ...]) -> float:
        top, middle, end = places
        upper, lower = distances[top][middle], distances[middle][end]
        if min(upper, lower) < 0.05 * pair.reach:
            return 0.0
        # A bone may have roll joints along it, but it does not bend at them.
        straight = ((upper + lower) / (lengths[end] - lengths[top])) ** 30
        skipped = [place for place in range(top + 1, end) if place != middle and chain[place] in firm]
        plausible = np.prod([as_roll(place) for place in skipped])
        # A collar bone starts near the midline, and an upper arm does not.
        wide = min(1.0, widths[min(top, len(widths) - 1)] / ((0.3 if limb == "leg" else 0.8) * upper) + 0.05)
        return float(min(upper, lower) * straight * plausible * wide)

    def as_roll(place: int) -> float:
        """How well a joint whose name does not say so would pass for a roll joint."""
        joint = chain[place]
        if "." in survey.skeleton.names[joint] and stems[place] == stems[place - 1]:
            return 1.0  # Rigify splits `thigh.L` into itself and `thigh.L.001`
        return 0.82 if named is None and len(survey.children[joint]) == 1 else 0.4

    options = [
        places
        for places in combinations([chain.index(joint) for joint in firm], 3)
        if all(joint in (None, chain[place]) for joint, place in zip(wanted, places, strict=True))
    ]
    best = max(options, key=score, default=None)
    return best if best and score(best) > 0 else None


def _neck(survey: Survey, chest: int, pairs: list[Pair], head: int | None) -> Chain:
    """From above the chest to the head."""
    if head is not None:
        if chest not in survey.path(head)[:-1]:
            reason = f"`joints.head` must hang below '{survey.skeleton.names[chest]}', which carries the arms."
            raise LimbwiseError(reason, survey.settings.path)
        return survey.path(head, chest)
    tops = [chain[0] for pair in pairs for chain in pair.chains]
    paired = {joint for top in tops for joint in survey.below(top)}
    above = [joint for joint in survey.below(chest)[1:] if joint not in paired]
    if (head := survey.first(above, names.HEAD)) is not None:
        return survey.path(head, chest)
    # A branch that carries a pair is the root of some wings, unless there is no other: then they are plaits or horns.
    carriers = {joint for top in tops for joint in survey.path(top)}
    midline = [child for child in survey.children[chest] if child not in paired]
    branches = [child for child in midline if child not in carriers] or midline
    if not branches:
        return ()
    neck = [survey.first(branches, names.NECK) or max(branches, key=survey.extent)]
    while len(following := survey.children[neck[-1]]) == 1 and not survey.is_marker(following[0]):
        neck.append(following[0])
    crown = len(neck) > 2 and not following and survey.lengths[neck[-1]] > 1.3 * survey.lengths[neck[-2]]
    return tuple(neck[:-1] if crown and not survey.says(neck[-1], names.NECK) else neck)


def _stands_like_a_human(survey: Survey, parts: Parts, limbs: list[Pair]) -> bool:
    """A dog's forelegs are often named as arms. Its build tells it from a person, even one who crawls."""
    legs, arms = limb_joints(parts, "leg"), limb_joints(parts, "arm")
    poses = np.concatenate([survey.rest_positions[None], survey.poses.positions])
    leg, arm = poses[:, legs].mean(axis=1), poses[:, arms].mean(axis=1)
    trunk, down, forelimb = arm[:, 0] - leg[:, 0], leg[:, 2] - leg[:, 0], arm[:, 2] - arm[:, 0]
    opposed = -(unit(trunk) * unit(down)).sum(axis=1)
    if abs(opposed[0]) < 0.5 and unit(down[0]) @ unit(forelimb[0]) > 0.7 and is_symmetric(poses[0], limbs):
        return False
    if np.median(opposed[1:]) > 0.8:
        return True
    leg_length = np.linalg.norm(np.diff(poses[1, legs[0]], axis=0), axis=1).sum()
    tailed = survey.first(survey.children[parts["pelvis"][0]], names.TAIL) is not None
    return bool(np.linalg.norm(trunk[1:], axis=1).mean() < (0.7 if tailed else 0.9) * leg_length)


def settle_sides(survey: Survey, parts: Parts, sided: bool) -> Parts:
    """The parts with left on the left, as shown by knees that bend backwards and toes that point forwards."""
    positions, legs = survey.poses.positions, limb_joints(parts, "leg")
    left = unit(positions[:, legs[0][0]] - positions[:, legs[1][0]])
    knees = toes = 0.0
    for hip, knee, ankle in legs:
        upper, lower = unit(np.diff(positions[:, [hip, knee, ankle]], axis=1)).swapaxes(0, 1)
        knees += (np.cross(upper, lower) * left).sum(axis=1).mean() / 2
        if (end := survey.end(ankle)) is not None:
            toes += (np.cross(rotate(survey.poses.world[:, ankle], unit(end)), lower) * left).sum(axis=1).mean() / 2
    first, second = (survey.skeleton.names[hip] for hip, _, _ in legs)
    if sided:
        if knees + toes < -0.4 and max(knees, toes) < 0.05 and not (survey.settings.pairs or survey.settings.joints):
            raise LimbwiseError(
                f"'{first}' is named as on the left, but the knees and toes put it on the right: the file may be "
                f"mirrored. Say which is the left in the joint map, as in `pairs: [[{second}, {first}]]`."
            )
        return parts
    if abs(knees + toes) < 0.08:
        raise LimbwiseError(
            f"nothing shows whether '{first}' or '{second}' is the left leg. "
            f"Say which in the joint map, left first, as in `pairs: [[{first}, {second}]]`."
        )
    if knees + toes > 0:
        return parts
    other = dict(zip(SIDES, SIDES[::-1], strict=True))
    return {" ".join(other.get(word, word) for word in part.split()): joints for part, joints in parts.items()}
