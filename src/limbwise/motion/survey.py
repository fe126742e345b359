"""A skeleton with a few of its poses: the evidence from which a rig is recognised, in any unit and axes."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from limbwise.motion import names
from limbwise.motion.arrays import Floats
from limbwise.motion.joint_map import JointMap
from limbwise.motion.kinematics import joint_positions, world_rotations
from limbwise.motion.motion import Motion
from limbwise.motion.rotations import nearest_rotation, rotate
from limbwise.motion.skeleton import Skeleton

Chain = tuple[int, ...]
"""Joints, each the next one's parent."""

POSES = 32
"""How many poses of each take are looked at."""


def spread(motion: Motion, count: int) -> Motion:
    """At most `count` finite poses from all through a take, or its rest pose if it has none."""
    frames = np.linspace(len(motion) > 2, len(motion) - 1, min(count, len(motion))).astype(int)  # 0 may be a T-pose
    rotations, translations = motion.rotations[frames], motion.translations[frames]
    finite = np.isfinite(rotations.sum(axis=(1, 2, 3)) + translations.sum(axis=(1, 2)))
    if not finite.any():
        return at_rest(motion.skeleton, motion.fps)
    return replace(motion, rotations=rotations[finite], translations=translations[finite])


def at_rest(skeleton: Skeleton, fps: float = 30.0) -> Motion:
    """One frame of the rest pose."""
    return Motion(skeleton, skeleton.rest[None].copy(), skeleton.offsets[None].copy(), fps)


def usual_bones(poses: Motion) -> Floats:
    """[joints, 3]: each joint's usual place in its parent's frame, which position channels may set against OFFSET."""
    bones: Floats = np.sort(poses.translations, axis=0)[len(poses) // 2]
    return bones


def mean_rotation(rotations: Floats) -> Floats:
    """The rotation nearest to the mean over the first axis."""
    return nearest_rotation(rotations.mean(axis=0))


class Survey:
    """Lengths, branches and names of a skeleton's joints, with the helpers and the ignored joints cut off."""

    def __init__(self, poses: Motion, settings: JointMap) -> None:
        self.poses, self.settings, self.skeleton = poses, settings, poses.skeleton
        self.parents = self.skeleton.parents
        self.words = [names.plain(name) for name in self.skeleton.names]
        self.bones = usual_bones(poses)
        self.lengths: list[float] = np.linalg.norm(self.bones, axis=1).tolist()
        self.ignored = {self.find(name, "ignore") for name in settings.ignore}
        self.children: list[list[int]] = [[] for _ in self.parents]
        self.reach = [0.0] * len(self.parents)
        """The longest way along the bones from each joint to an end."""
        for joint, tip in self.skeleton.tips.items():
            self.reach[joint] = float(np.linalg.norm(tip))
        helpers = self._helpers()
        for joint in range(len(self.parents) - 1, 0, -1):
            if joint not in helpers:
                parent = self.parents[joint]
                self.children[parent].insert(0, joint)
                self.reach[parent] = max(self.reach[parent], self.extent(joint))

    def _helpers(self) -> set[int]:
        """A helper's name means nothing on a joint that holds most of the skeleton, such as a root named `ctrl`."""
        counts = [1] * len(self.parents)
        for joint in range(len(counts) - 1, 0, -1):
            counts[self.parents[joint]] += counts[joint]
        said = [set(names.HELPER.findall(words)) for words in self.words]
        # Nor does a word without which there is no elbow, as where the arms themselves are named `ik` or `ctrl`.
        elbows = [joint for joint in range(len(counts)) if counts[joint] > 1 and self.says(joint, names.ELBOW)]
        elbows = [joint for joint in elbows if not all(map(self.is_marker, self.skeleton.children[joint]))]
        void = min((said[joint] for joint in elbows), key=len, default=set())
        named = {joint for joint, words in enumerate(said) if words - void}
        wanted = self.settings.wanted
        needed = {step for joint, name in enumerate(self.skeleton.names) if name in wanted for step in self.path(joint)}
        return self.ignored | {joint for joint in named - needed if counts[joint] < len(counts) / 2}

    def find(self, name: str, key: str) -> int:
        return self.settings.find(name, self.skeleton.names, key)

    def says(self, joint: int, pattern: re.Pattern[str]) -> bool:
        return pattern.search(self.words[joint]) is not None

    def first(self, joints: Iterable[int], pattern: re.Pattern[str]) -> int | None:
        return next((joint for joint in joints if self.says(joint, pattern)), None)

    def is_marker(self, joint: int) -> bool:
        return not self.skeleton.children[joint] and self.says(joint, names.MARKER)

    def extent(self, joint: int) -> float:
        """`reach` from the joint's parent."""
        return self.lengths[joint] + self.reach[joint]

    def chain(self, joint: int) -> Chain:
        """From a joint to the end of its longest branch."""
        joints = [joint]
        while self.children[joints[-1]]:
            joints.append(max(self.children[joints[-1]], key=self.extent))
        return tuple(joints)

    def below(self, joint: int) -> list[int]:
        """A joint and everything that hangs from it, parents first."""
        joints = [joint]
        for member in joints:
            joints.extend(self.children[member])
        return joints

    def path(self, joint: int, top: int = -1) -> Chain:
        """From just below `top`, or else from the root, down to `joint`."""
        joints = []
        while joint not in (top, -1):
            joints.append(joint)
            joint = self.parents[joint]
        return tuple(reversed(joints))

    def fork(self, joints: Sequence[int]) -> int:
        """The lowest joint from which all of these hang; it may be one of them."""
        shared: list[int] = [step[0] for step in zip(*map(self.path, joints), strict=False) if len(set(step)) == 1]
        return shared[-1]

    def end(self, joint: int) -> Floats | None:
        """Where the joint's own bone ends, in its frame, if anything shows it."""
        if self.children[joint] and self.lengths[child := max(self.children[joint], key=self.extent)] > 1e-9:
            bone: Floats = self.bones[child]
            return bone
        tip = self.skeleton.tips.get(joint, ())
        return np.array(tip) if any(tip) else None

    def place(self, world: Floats) -> Floats:
        """Joint positions [joints, 3] for world rotations [joints, 3, 3]."""
        positions: Floats = joint_positions(self.parents, world, self.bones)
        return positions

    def span(self, world: Floats, top: int, joint: int) -> Floats:
        """The vector from `top` to a joint below it, for world rotations [joints, 3, 3]."""
        path = list(self.path(joint, top))
        vector: Floats = rotate(world[[self.parents[step] for step in path]], self.bones[path]).sum(axis=0)
        return vector

    @cached_property
    def root(self) -> int:
        """The first joint that is part of the body, below any that only place it in the world."""
        root = 0
        while len(self.children[root]) == 1 and self.children[child := self.children[root][0]]:
            loose = self.lengths[child] < 1e-3 * self.reach[child] or self.slides[child] > 0.01 * self.reach[child]
            if not loose and (self.turns[root] or (root > 0 and not self.says(root, names.ROOT))):
                break
            root = child
        return root

    @cached_property
    def rest_positions(self) -> Floats:
        """[joints, 3]: the rest pose with the usual bones."""
        return self.place(self.skeleton.rest_world)

    @cached_property
    def mean(self) -> Floats:
        """[joints, 3, 3]: world rotations with every joint at its mean bend."""
        world: Floats = world_rotations(self.parents, mean_rotation(self.poses.rotations))
        return world

    @cached_property
    def turns(self) -> list[bool]:
        """Whether each joint ever turns."""
        turning: list[bool] = (np.ptp(self.poses.rotations, axis=0).max(axis=(1, 2)) > 1e-3).tolist()
        return turning

    @cached_property
    def slides(self) -> list[float]:
        """How far each joint moves in its parent's frame."""
        distances: list[float] = np.ptp(self.poses.translations, axis=0).max(axis=1).tolist()
        return distances
