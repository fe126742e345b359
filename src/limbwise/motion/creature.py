"""The joints, legs and segments of anything that is no humanoid: a dog, a spider, a snake, a robot's arm."""

import numpy as np

from limbwise.errors import LimbwiseError
from limbwise.motion import names
from limbwise.motion.anatomy import Leg
from limbwise.motion.arrays import Floats
from limbwise.motion.floor import SUPPORT
from limbwise.motion.humanoid import SIDES
from limbwise.motion.limbs import Pair
from limbwise.motion.rotations import unit
from limbwise.motion.survey import Chain, Survey


def find_joints(survey: Survey, pairs: list[Pair]) -> list[int]:
    """The joints to model, pelvis first: the limbs, what joins them, and the branches that live, such as a tail."""
    root = survey.root
    limbs = [chain for pair in pairs for chain in pair.chains]
    joints = {joint for chain in limbs for joint in chain}
    trunk = {joint for chain in limbs for joint in survey.path(survey.parents[chain[0]], survey.parents[root])}
    pending = [child for joint in sorted(trunk or {root}) for child in survey.children[joint]]
    for joint in pending:
        if joint in trunk or joint in joints or survey.is_marker(joint):
            continue
        if not pairs or survey.parents[joint] not in trunk or _lives(survey, joint, pairs[0].reach):
            joints.add(joint)
            if not (pairs and survey.says(joint, names.HEAD)):  # what hangs from the head is the face
                pending.extend(survey.children[joint])
    tops = [joint for joint in joints if survey.parents[joint] not in joints]
    # A root that only holds the body and some helpers is left out; one that swings a bone to the body is not.
    pelvis = survey.fork(tops) if pairs else root
    if pelvis != root and survey.slides[below := survey.path(pelvis, root)[0]] < 1e-6 < survey.lengths[below]:
        pelvis = root
    return sorted(joints.union([pelvis], *(survey.path(top, pelvis) for top in tops)))


def _lives(survey: Survey, branch: int, size: float) -> bool:
    """Whether a branch off the trunk is part of the body, rather than a prop, a marker or a spare copy."""
    joints = survey.below(branch)
    if survey.slides[branch] > 0.3 * size:
        return False
    if not any(survey.turns) or any(survey.turns[joint] for joint in joints):
        return True
    named = any(survey.first(joints, pattern) is not None for pattern in (names.HEAD, names.NECK, names.TAIL))
    return named and not survey.says(branch, names.SIDED)


def settle_sides(survey: Survey, pairs: list[Pair], joints: list[int]) -> list[Pair]:
    """The pairs with left on the left, as shown by the head, the tail or the way that the creature travels."""
    if not pairs or pairs[0].sided:
        return pairs
    poses, pelvis = survey.poses, joints[0]
    positions = poses.positions
    across = sum(positions[:, pair.left[:2][-1]] - positions[:, pair.right[:2][-1]] for pair in pairs)
    ahead = unit(np.cross(across, [0.0, 1.0, 0.0]))
    shoulders = max((survey.parents[pair.left[0]] for pair in pairs), key=lambda joint: len(survey.path(joint)))
    head, tail = survey.first(joints, names.HEAD), survey.first(joints, names.TAIL)
    cues = []  # each points ahead; the surest come first
    if head is not None:
        cues.append(positions[:, head] - positions[:, pelvis])
    if tail is not None:
        cues.append(positions[:, pelvis] - positions[:, survey.chain(tail)[-1]])
    cues.append(positions[:, shoulders] - positions[:, pelvis])
    cues.append(np.diff(positions[:, pelvis], axis=0, append=positions[-1:, pelvis]) * 4)
    for cue in cues:
        if abs(lead := np.median((cue * ahead).sum(axis=1))) > 0.05 * pairs[0].reach:
            return pairs if lead > 0 else [pair.swapped() for pair in pairs]
    first, second = (survey.skeleton.names[chain[0]] for chain in pairs[0].chains)
    raise LimbwiseError(
        f"nothing shows whether '{first}' or '{second}' is on the left. "
        f"Say which in the joint map, left first, as in `pairs: [[{first}, {second}]]`."
    )


def from_hip(survey: Survey, chain: Chain) -> Chain:
    """A limb without the short bones, such as a collar, that lead to its first long one."""
    if len(chain) > 4 and survey.says(chain[0], names.GIRDLE):
        chain = chain[1:]
    bones = [survey.lengths[joint] for joint in chain[1:]]
    return chain[next((place for place, bone in enumerate(bones[:-2]) if bone > 0.5 * max(bones)), 0) :]


def treads(survey: Survey, chain: Chain) -> bool:
    """Whether the takes show a leg's last joint on their floor, so that whatever hangs from it is no foot."""
    heights = survey.poses.positions[..., 1]
    length = sum(survey.lengths[joint] for joint in chain[1:])
    low = abs(np.percentile(heights[:, chain[-1]], SUPPORT)) < 0.15 * length
    return bool(low and np.median(heights[:, chain[0]]) > 0.5 * length)


def find_limbs(survey: Survey, pairs: list[Pair], world: Floats) -> tuple[dict[str, Chain], list[Leg]]:
    """The paired limbs by name, hind first, and those of them that reach the floor in the reference pose."""
    positions = survey.place(world)
    heights: list[float] = positions[:, 1].tolist()

    def lowest(chain: Chain) -> float:
        jointed = chain[:-1] if survey.is_marker(chain[-1]) else chain
        if len(jointed) > 2 and treads(survey, jointed):
            return min(heights[joint] for joint in jointed[-2:])
        tip = survey.skeleton.tips.get(chain[-1], (0.0, 0.0, 0.0))
        return min([heights[chain[-1]] + float(world[chain[-1], 1] @ tip), *(heights[joint] for joint in chain[-2:])])

    floor = min((lowest(pair.left) for pair in pairs), default=0.0)
    pairs = sorted(pairs, key=lambda pair: positions[list(pair.left[:2]), 2].mean())
    standing = [pair for pair in pairs if lowest(pair.left) < floor + 0.3 * pair.reach]
    numbered = [f"leg {number + 1}" for number in range(len(standing))]
    titles = {1: ["leg"], 2: ["hind leg", "foreleg"]}.get(len(standing), numbered)
    others = [pair for pair in pairs if pair not in standing]
    titles += [f"limb {number + 1}" for number in range(len(others))]
    limbs, legs = {}, []
    for title, pair in zip(titles, standing + others, strict=True):
        low = 0.2 * pair.reach + floor
        # A marker at the end is the foot itself where the joint above it is well off the floor.
        spare = len(pair.left) > 2 and survey.is_marker(pair.left[-1]) and heights[pair.left[-2]] < low
        chains = [chain[:-1] if spare and len(chain) > 2 else chain for chain in pair.chains]
        sole = 2 if min(map(len, chains)) > 3 and heights[chains[0][-2]] < low else 1
        for side, chain in zip(SIDES, chains, strict=True):
            limbs[f"{side} {title}"] = chain
            if pair in standing:
                legs.append(Leg(f"{side} {title}", from_hip(survey, chain), chain[-sole:]))
    return limbs, legs


def find_segments(survey: Survey, joints: list[int], limbs: dict[str, Chain], world: Floats) -> dict[str, Chain]:
    """The torso, the limbs (each with the joint that carries it), the head, the tail and any other long branch."""
    pelvis, depths = joints[0], survey.place(world)[:, 2]
    forks = {name: survey.parents[chain[0]] for name, chain in limbs.items()}
    torso = {joint for fork in forks.values() for joint in survey.path(fork, pelvis)}
    free = set(joints[1:]).difference(torso, *limbs.values())
    tops = [joint for joint in sorted(free) if survey.parents[joint] not in free]
    branches = [[joint for joint in survey.below(top) if joint in free] for top in tops]
    named: dict[str, list[int]] = {}
    for title, pattern, way in (("head", names.HEAD, 1), ("tail", names.TAIL, -1)):
        called = [branch for branch in branches if survey.first(branch, pattern) is not None]
        placed = [branch for branch in branches if limbs and way * (depths[branch[-1]] - depths[pelvis]) > 0]
        if found := called or [branch for branch in placed if survey.first(branch, names.TAIL) is None]:
            named[title] = max(found, key=lambda branch: way * depths[branch[-1]])
            branches.remove(named[title])
    for branch in branches:
        if len(branch) > 2 and (limbs or len(tops) > 1):
            named[survey.skeleton.names[branch[0]]] = branch
        else:
            torso.update(branch)
    carried = {name: (forks[name], *chain) for name, chain in limbs.items()}
    return {"torso": tuple(sorted(torso)), **carried, **{name: tuple(branch) for name, branch in named.items()}}
