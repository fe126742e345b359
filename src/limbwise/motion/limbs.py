"""Finding the limbs that come in pairs, by name or else by shape."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from limbwise.motion import names
from limbwise.motion.arrays import Floats
from limbwise.motion.rotations import unit
from limbwise.motion.survey import Chain, Survey

MAX_BRANCHES = 24
"""More children than this on one joint are a face or a cloth, and are not searched for limbs by shape."""


@dataclass(frozen=True)
class Pair:
    """Two limbs, each from its first joint off the midline to the end of its longest branch."""

    left: Chain
    right: Chain
    reach: float
    """The length of either along its bones, from the joint that carries it, in the unit of the survey."""
    sided: bool
    """Whether a name or the joint map says which is the left. If not, all pairs at least agree with each other."""

    @property
    def chains(self) -> tuple[Chain, Chain]:
        return self.left, self.right

    def swapped(self) -> "Pair":
        return Pair(self.right, self.left, self.reach, self.sided)


def stated_twins(survey: Survey) -> dict[int, int]:
    """Left joint to right joint, as the joint map has them."""
    roles = {role: survey.find(name, f"joints.{role}") for role, name in survey.settings.joints.items()}
    twins = {
        joint: roles[twin]
        for role, joint in roles.items()
        if role.startswith("left") and (twin := role.replace("left", "right")) in roles
    }
    return twins | {survey.find(left, "pairs"): survey.find(right, "pairs") for left, right in survey.settings.pairs}


def find_pairs(survey: Survey) -> list[Pair]:
    """The paired limbs, longest first, without ears, antennae and other small ones."""
    usable = set(survey.below(0))
    stated = _pairs_of(survey, stated_twins(survey), usable)
    named = _pairs_of(survey, names.twins(survey.skeleton.names), usable)
    pairs = stated + named
    if stated and named and _across(survey, stated[0]) @ _across(survey, named[0]) < 0:
        pairs = stated + [pair.swapped() for pair in named]  # the map says that the names are the wrong way round
    if len(named) < 2:
        pairs += _by_shape(survey, usable, pairs)
    longest = max((pair.reach for pair in pairs), default=0.0)
    if len(survey.children[survey.root]) == 1:  # a gripper's fingers are not the limbs of a robot's arm
        longest = max(longest, 0.7 * survey.reach[survey.children[survey.root][0]])
    pairs = [pair for pair in pairs if pair.reach > 0.25 * longest or pair in stated]
    return sorted(pairs, key=lambda pair: -pair.reach)


def _pair(survey: Survey, left: int, right: int, sided: bool) -> Pair:
    return Pair(survey.chain(left), survey.chain(right), (survey.extent(left) + survey.extent(right)) / 2, sided)


def _pairs_of(survey: Survey, twins: dict[int, int], free: set[int]) -> list[Pair]:
    """The limbs that hold these twins. Their joints are taken out of `free`."""
    pairs = []
    for left, right in sorted(twins.items()):
        if left not in free or right not in free or survey.fork((left, right)) in (left, right):
            continue
        fork = survey.fork((left, right))
        while fork not in (above := (survey.parents[left], survey.parents[right])):
            left, right = above
        if left not in free or right not in free:
            continue
        free.difference_update(survey.below(left), survey.below(right))
        pairs.append(_pair(survey, left, right, sided=True))
    return pairs


def _across(survey: Survey, pair: Pair) -> Floats:
    """From the right limb to the left one, in the mean pose."""
    positions = survey.place(survey.mean)
    across: Floats = unit(positions[list(pair.left[:2])].mean(axis=0) - positions[list(pair.right[:2])].mean(axis=0))
    return across


def _by_shape(survey: Survey, free: set[int], known: list[Pair]) -> list[Pair]:
    """Sibling branches with like bones, matched across the plane about which the whole body is most symmetric."""
    candidates = []
    for joint in survey.below(0):
        if len(survey.children[joint]) < 2:
            continue
        branches = [child for child in survey.children[joint] if free.issuperset(survey.below(child))]
        if joint in free and len(branches) <= MAX_BRANCHES:
            alike = [_pair(survey, *two, sided=bool(known)) for two in combinations(branches, 2)]
            for pair in [pair for pair in alike if _alike(survey, pair)]:
                candidates.append(pair)
                free = free.difference(survey.below(pair.left[0]), survey.below(pair.right[0]))
    if not candidates:
        return []
    positions = survey.place(survey.mean)
    normals = [_across(survey, pair) for pair in known[:1] or sorted(candidates, key=lambda pair: -pair.reach)[:32]]
    midline = positions[[joint for joint in free if len(survey.children[joint]) > 1 or survey.turns[joint]] or [0]]
    matchings = [_match(survey, positions, candidates, normal) for normal in normals]
    costs = [cost + np.ptp(midline @ normal) for (cost, _), normal in zip(matchings, normals, strict=True)]
    return matchings[int(np.argmin(costs))][1]


def _alike(survey: Survey, pair: Pair) -> bool:
    if len(pair.left) != len(pair.right) or survey.reach[pair.left[0]] == 0:
        return False
    gaps = (abs(survey.lengths[a] - survey.lengths[b]) for a, b in zip(*pair.chains, strict=True))
    return sum(gaps) < 0.12 * pair.reach


def _match(survey: Survey, positions: Floats, candidates: list[Pair], normal: Floats) -> tuple[float, list[Pair]]:
    """The best mirror images about a plane, left on the side of its normal, and how far from exact they are."""
    scored = []
    for pair in candidates:
        left, right = (positions[list(chain[:3])] - positions[survey.parents[chain[0]]] for chain in pair.chains)
        error = np.linalg.norm(left - 2 * np.outer(left @ normal, normal) - right, axis=1).mean()
        scored.append((float(error), pair if (left - right)[:2].sum(axis=0) @ normal > 0 else pair.swapped()))
    total, chosen, taken = 0.0, [], set[int]()
    for error, pair in sorted(scored, key=lambda item: item[0]):
        if taken.isdisjoint(tops := (pair.left[0], pair.right[0])):
            taken.update(tops)
            chosen.append(pair)
            total += error
    return total, chosen


def is_symmetric(positions: Floats, pairs: list[Pair]) -> bool:
    """Whether the limbs mirror each other in a pose [joints, 3]."""
    for pair in pairs:
        count = min(len(pair.left), len(pair.right), 5)
        left, right = positions[list(pair.left[:count])], positions[list(pair.right[:count])]
        if pair is pairs[0]:
            normal, centre = unit((left - right).sum(axis=0)), (left + right).mean(axis=0) / 2
        mirrored = left - 2 * np.outer((left - centre) @ normal, normal)
        if np.linalg.norm(mirrored - right, axis=1).max() > 0.15 * pair.reach:
            return False
    return bool(pairs)
