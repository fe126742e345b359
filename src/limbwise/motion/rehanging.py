"""The chains of bones in a control rig, whose own hierarchy relies on constraints that files do not keep.

Rigify hangs its deforming bones from controls, or side by side. Other rigs hang their feet from the root.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from limbwise.motion import names
from limbwise.motion.arrays import Floats
from limbwise.motion.following import follow
from limbwise.motion.kinematics import local_rotations
from limbwise.motion.motion import Motion
from limbwise.motion.rotations import rotate
from limbwise.motion.skeleton import Skeleton

_DEFORMING = re.compile(r"DEF[-_]")
_EXTREMITY = re.compile(r"foot|ankle|hand|wrist")
_FACE = re.compile(r"\b(brow|lid|lip|jaw|chin|cheek|nose|ear|eye|forehead|temple|tongue|teeth)\b")


@dataclass(frozen=True, eq=False)
class Rehung:
    """A skeleton as its file hangs it, and as a body is hung, with a way for motion from each to the other."""

    own: Skeleton
    chains: Skeleton
    """Some of those joints, in the same places, each hung from the bone that carries it."""
    joints: list[int]
    """For each joint of `chains`, its number in `own`."""

    def onto_chains(self, motion: Motion) -> Motion:
        return follow(motion, self.own, self.chains, self.joints)

    def onto_own(self, motion: Motion) -> Motion:
        places = {joint: place for place, joint in enumerate(self.joints)}
        leaders = [places.get(joint, -1) for joint in _deformers(self.own)]
        return follow(motion, self.chains, self.own, leaders)


def rehang(skeleton: Skeleton) -> Rehung | None:
    """None for a skeleton that is hung as a body is."""
    deformers = _deformers(skeleton)
    kept = {joint for joint, name in enumerate(skeleton.names) if _DEFORMING.match(name)}
    if len(kept) < 12:
        kept = set(range(len(skeleton)))
    parents = {}
    for joint in sorted(kept):
        above = (deformers[step] for step in _ancestors(skeleton, joint))
        parents[joint] = next((step for step in above if step != joint and step in kept), -1)
    parents |= dict.fromkeys(_loose_extremities(skeleton, parents), -1)
    _attach(skeleton, parents)
    hung_alike = all(parent in (skeleton.parents[joint], -1) for joint, parent in parents.items())
    order = _below(_children(parents), -1)[1:]
    if not order:  # the names make a ring of the deforming bones
        return None
    if hung_alike and len(order) + len([*_ancestors(skeleton, order[0])]) == len(skeleton):
        return None
    numbers = {joint: place for place, joint in enumerate(order)}
    tree = (-1, *(numbers[parents[joint]] for joint in order[1:]))
    world, places = skeleton.rest_world[order], skeleton.rest_positions[order]
    carriers = list(tree[1:])
    chains = replace(
        skeleton,
        names=tuple(skeleton.names[joint] for joint in order),
        parents=tree,
        offsets=np.vstack([places[0], rotate(world[carriers].mT, places[1:] - places[carriers])]),
        rest=local_rotations(tree, world),
        tips={place: skeleton.tips[joint] for place, joint in enumerate(order) if joint in skeleton.tips},
        channels=None,
    )
    return Rehung(skeleton, chains, order)


def _deformers(skeleton: Skeleton) -> list[int]:
    """Each joint itself, or for one of Rigify's original bones, the deforming bone that copies it."""
    numbers = {name: joint for joint, name in enumerate(skeleton.names)}
    return [
        numbers.get("DEF" + name.removeprefix("ORG"), joint) if name.startswith("ORG") else joint
        for joint, name in enumerate(skeleton.names)
    ]


def _ancestors(skeleton: Skeleton, joint: int) -> Iterator[int]:
    while (joint := skeleton.parents[joint]) >= 0:
        yield joint


def _children(parents: dict[int, int]) -> dict[int, list[int]]:
    children: dict[int, list[int]] = {}
    for joint, parent in parents.items():
        children.setdefault(parent, []).append(joint)
    return children


def _below(children: dict[int, list[int]], top: int) -> list[int]:
    joints = [top]
    for joint in joints:
        joints += children.get(joint, ())
    return joints


def _sides(skeleton: Skeleton) -> dict[int, int]:
    twins = names.twins(skeleton.names)
    return dict.fromkeys(twins, 1) | dict.fromkeys(twins.values(), -1)


def _loose_extremities(skeleton: Skeleton, parents: dict[int, int]) -> list[int]:
    """Feet, or hands, that hang from the midline, where no limb has any."""
    sides, found = _sides(skeleton), dict[bool, list[int]]()
    for joint in sides.keys() & parents.keys():
        if word := _EXTREMITY.search(names.plain(skeleton.names[joint])):
            found.setdefault(word[0] in ("foot", "ankle"), []).append(joint)
    loose = []
    for joints in found.values():
        tops = [joint for joint in joints if parents[joint] not in joints]
        if not any(parents[joint] in sides for joint in tops):
            loose += [joint for joint in tops if not names.HELPER.search(names.plain(skeleton.names[joint]))]
    return loose


def _attach(skeleton: Skeleton, parents: dict[int, int]) -> None:
    """Hang every loose piece but the trunk from the nearest bone already joined to it, the closest fits first."""
    sides, children = _sides(skeleton), _children(parents)
    pieces = {top: _below(children, top) for top in children.get(-1, ())}
    if len(pieces) < 2:
        return
    trunk = pieces.pop(max(pieces, key=lambda top: sum(joint not in sides for joint in pieces[top])))
    faces = {joint for joint, name in enumerate(skeleton.names) if _FACE.search(names.plain(name))}
    for top in faces & pieces.keys():
        parents[top] = [trunk[0], *(joint for joint in trunk if joint not in sides and joint not in faces)][-1]
        del pieces[top]
    tops = list(pieces)
    gaps = _gaps(skeleton, parents, tops)
    joined, waiting = np.isin(np.arange(len(skeleton)), trunk), np.ones(len(tops), dtype=bool)
    nearest = gaps[:, trunk].min(axis=1)
    while waiting.any():
        row = int(np.where(waiting, nearest, np.inf).argmin())
        parents[tops[row]] = int(np.where(joined, gaps[row], np.inf).argmin())
        joined[pieces[tops[row]]], waiting[row] = True, False
        nearest = np.minimum(nearest, gaps[:, pieces[tops[row]]].min(axis=1))


def _gaps(skeleton: Skeleton, parents: dict[int, int], tops: list[int]) -> Floats:
    """[tops, joints]: metres to each joint's bone, and far more where it is on the other side or of the wrong kind."""
    sides, places = _sides(skeleton), skeleton.rest_positions
    size = skeleton.size + 1e-6
    # A bone runs to its first child, and a last bone along its Y axis, as Blender lays them.
    bones = 0.12 * size * skeleton.rest_world[..., 1]
    for joint, parent in reversed(parents.items()):
        if parent >= 0 and sides.get(joint) == sides.get(parent):
            bones[parent] = places[joint] - places[parent]
    signs = np.array([sides.get(joint, 0) for joint in range(len(skeleton))])
    helpers = [joint for joint in sides if names.HELPER.search(names.plain(skeleton.names[joint]))]
    limb_ends = (signs != 0) & ~np.isin(np.arange(len(skeleton)), [*parents.values(), *helpers])
    gaps = np.empty((len(tops), len(skeleton)))
    for row, top in enumerate(tops):
        share = np.clip(np.vecdot(places[top] - places, bones) / (np.vecdot(bones, bones) + 1e-12), 0, 1)
        wrong = (signs != 0) & (signs != signs[top])
        if _EXTREMITY.search(names.plain(skeleton.names[top])):
            wrong |= ~limb_ends
        gaps[row] = np.linalg.norm(places + share[:, None] * bones - places[top], axis=1) + 10 * size * wrong
    return gaps
