"""A library's rig, and the plain body that the model sees of it."""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from limbwise.errors import LimbwiseError
from limbwise.motion import names
from limbwise.motion.anatomy import Anatomy
from limbwise.motion.arrays import Floats
from limbwise.motion.body import build_body, mirrors_well
from limbwise.motion.detection import plan_body
from limbwise.motion.humanoid import Parts
from limbwise.motion.joint_map import JointMap
from limbwise.motion.motion import Motion, concatenated
from limbwise.motion.namesakes import from_namesakes
from limbwise.motion.rotations import unit
from limbwise.motion.skeleton import Skeleton, unrotated
from limbwise.motion.survey import POSES, Survey, spread, usual_bones
from limbwise.motion.transfer import from_humanoid


def signature(skeleton: Skeleton) -> str:
    """The same for the same joint names and hierarchy."""
    return hashlib.sha256(repr((skeleton.names, [*map(int, skeleton.parents)])).encode()).hexdigest()[:16]


@dataclass(frozen=True, eq=False)
class Rig:
    """`adopt` puts a take on the body, and `restore` puts a motion of the body back on the full skeleton."""

    skeleton: Skeleton
    """The full rig, for export."""
    body: Skeleton
    """The joints that the model sees, pelvis first. Unrotated, it stands on the floor facing +Z, its left at +X."""
    anatomy: Anatomy
    fps: float
    """The library's own rate."""
    symmetric: bool
    joints: tuple[int, ...]
    """For each joint of the body, the skeleton's. Feet that the body adds at the ends of bones come last, with none."""
    reference: Floats
    """[len(joints), 3, 3]: the world rotations of those joints while the body is unrotated."""
    parts: Parts = field(default_factory=dict)
    """The body's joints for each part of a humanoid; empty for any other creature."""

    @property
    def humanoid(self) -> bool:
        return bool(self.parts)

    @classmethod
    def detect(cls, motions: Sequence[Motion], joint_map: JointMap | None = None) -> Self:
        """The rig of some takes of one skeleton. Where actors differ, it has the commonest proportions."""
        takes = _of_commonest_build([spread(motion, POSES) for motion in motions])
        poses = concatenated(takes)
        survey = Survey(poses, (joint_map or JointMap()).for_rig(poses.skeleton.names))
        plan = plan_body(survey)
        body, anatomy = build_body(survey, plan, [len(take) for take in takes])
        offsets = np.where((np.array(survey.parents) >= plan.pelvis)[:, None], survey.bones, poses.skeleton.offsets)
        return cls(
            skeleton=replace(poses.skeleton, offsets=offsets),
            body=body,
            anatomy=anatomy,
            fps=float(np.sort([take.fps for take in takes])[len(takes) // 2]),
            symmetric=mirrors_well(body, anatomy),
            joints=tuple(plan.joints),
            reference=plan.reference[plan.joints],
            parts={part: plan.renumber(members) for part, members in plan.parts.items()},
        )

    @classmethod
    def of(cls, motion: Motion, joint_map: JointMap | None = None) -> "Rig":
        """The rig that a motion was made on, or else the one that it shows."""
        if motion.rig and motion.rig.skeleton is motion.skeleton:
            return motion.rig
        return cls.detect([motion], joint_map)

    @property
    def rests_standing(self) -> bool:
        """Whether the skeleton's rest pose has its feet below its hips, and is not, say, every bone along X."""
        rest, last = self.skeleton.rest_positions[list(self.joints)], len(self.joints) - 1
        legs = [[joint for joint in leg.chain if joint <= last] for leg in self.anatomy.legs]
        return all(unit(rest[leg[-1]] - rest[leg[0]])[1] < -0.6 for leg in legs)

    def adopt(self, motion: Motion, joint_map: JointMap | None = None) -> Motion:
        """A take on any rig as a rigid motion on `body`: exactly if it is this rig's, and otherwise retargeted."""
        joints = self.namesakes(motion.skeleton)
        if joints and (adopted := from_namesakes(motion, joints, self, joint_map)) is not None:
            return adopted
        if not self.humanoid:
            raise LimbwiseError(
                f"this take's joints are not those of the rig ({', '.join(self.body.names[:3])}, ...), which is no "
                "humanoid: only a take with the same joint names can go onto it. Give each creature its own library."
            )
        source = Rig.of(motion, joint_map)
        if not source.humanoid:
            raise LimbwiseError(
                "this take is of no humanoid, so it cannot go onto a humanoid rig. Give each creature its own library; "
                "if it is a humanoid, name its hips, knees, ankles, shoulders, elbows and wrists under `joints` in the "
                "joint map."
            )
        return from_humanoid(motion, source, self)

    def pose(self, rotations: Floats, root: Floats, like: Motion) -> Motion:
        """A motion on `body`, named and timed like another, from local rotations [frames, len(joints), 3, 3]."""
        if added := len(self.body) - len(self.joints):
            rotations = np.concatenate([rotations, unrotated(len(root), added)], axis=1)
        return Motion.rigid(self.body, rotations, root, like.fps, like.name)

    @property
    def parents(self) -> list[int]:
        """The body's parent of each of `joints`."""
        return list(self.body.parents[: len(self.joints)])

    def restore(self, motion: Motion) -> Motion:
        """A motion on `body` on the full skeleton, with the joints that the body leaves out at rest."""
        skeleton, joints, frames = self.skeleton, list(self.joints), len(motion)
        rotations, translations = np.tile(skeleton.rest, (frames, 1, 1, 1)), np.tile(skeleton.offsets, (frames, 1, 1))
        # The pelvis hangs from its parent at rest, as every other joint hangs from its parent in the reference pose.
        rest = np.concatenate([skeleton.rest_world, unrotated(1)])
        above = np.concatenate([rest[[skeleton.parents[joints[0]]]], self.reference[self.parents[1:]]])
        rotations[:, joints] = above.mT @ motion.rotations[:, : len(joints)] @ self.reference
        travel = motion.translations[:, 0] - skeleton.rest_positions[joints[0]]
        translations[:, self._carrier] += travel @ rest[skeleton.parents[self._carrier]]
        return Motion(skeleton, rotations, translations, motion.fps, motion.name, self)

    @cached_property
    def _carrier(self) -> int:
        """The joint that travels: the pelvis, or the nearest above it that has position channels."""
        joint, channels = self.joints[0], self.skeleton.channels
        while joint and channels and sum("position" in channel.lower() for channel in channels[joint]) < 3:
            joint = self.skeleton.parents[joint]
        return joint

    def namesakes(self, skeleton: Skeleton) -> list[int] | None:
        """Another skeleton's joint for each of the body's, if it has them all, by name and in the same hierarchy."""
        if skeleton.names == self.skeleton.names:
            joints = list(self.joints)
        else:
            numbers = {names.plain(name): joint for joint, name in enumerate(skeleton.names)}
            joints = [numbers.get(names.plain(name), -1) for name in self.body.names[: len(self.joints)]]
        hung = [skeleton.parents[joint] for joint in joints[1:]] == [joints[above] for above in self.parents[1:]]
        return joints if hung and -1 not in joints else None

    def to_dict(self) -> dict[str, Any]:
        return {
            "skeleton": self.skeleton.to_dict(),
            "body": self.body.to_dict(),
            "anatomy": asdict(self.anatomy),
            "fps": self.fps,
            "symmetric": self.symmetric,
            "joints": self.joints,
            "reference": self.reference.tolist(),
            "parts": self.parts,
        }

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        return cls(
            skeleton=Skeleton.from_dict(stored["skeleton"]),
            body=Skeleton.from_dict(stored["body"]),
            anatomy=Anatomy.from_dict(stored["anatomy"]),
            fps=stored["fps"],
            symmetric=stored["symmetric"],
            joints=tuple(stored["joints"]),
            reference=np.array(stored["reference"], dtype=float),
            parts={part: tuple(joints) for part, joints in stored["parts"].items()},
        )


def _of_commonest_build(takes: list[Motion]) -> list[Motion]:
    """Those of the takes on the first skeleton whose bones most others share, the most typical first."""
    takes = [take for take in takes if signature(take.skeleton) == signature(takes[0].skeleton)]
    bones = np.stack([usual_bones(take) for take in takes])
    # A median over the joints, because the one that travels differs from take to take.
    gaps = np.stack([np.percentile(np.abs(bones - one).max(axis=-1), 70, axis=-1) for one in bones])
    alike = gaps <= 0.02 * np.median(np.linalg.norm(bones, axis=-1))
    best = int(np.lexsort((gaps.sum(axis=1), -alike.sum(axis=1)))[0])
    return [takes[best], *(take for place, take in enumerate(takes) if alike[best, place] and place != best)]
