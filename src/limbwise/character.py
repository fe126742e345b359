"""A user's own character, which performs any motion."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

from limbwise import formats
from limbwise.errors import LimbwiseError
from limbwise.motion.conventions import standardise
from limbwise.motion.joint_map import JointMap
from limbwise.motion.motion import Motion
from limbwise.motion.planting import plant_feet
from limbwise.motion.posture import on_its_soles, with_fingers_together, with_own_shoulders
from limbwise.motion.rehanging import Rehung, rehang
from limbwise.motion.rig import Rig
from limbwise.motion.skeleton import Skeleton
from limbwise.motion.survey import at_rest

if TYPE_CHECKING:
    from limbwise.formats.costume import Costume

UPLOAD_SUFFIXES = (*formats.COSTUME_SUFFIXES, ".bvh")
"""The formats that can be read with no other file."""


@dataclass(frozen=True, eq=False)
class Character:
    """Get one from `Character.read`. It holds all that it needs, and never changes."""

    skeleton: Skeleton
    """As in its file."""
    rig: Rig
    costume: "Costume | None" = None
    rehung: Rehung | None = None
    """Where the rig's skeleton is hung otherwise than the file's."""

    @classmethod
    def read(cls, path: str | Path, joint_map: JointMap | None = None, *, self_contained: bool = False) -> Self:
        """A rigged GLB, glTF, VRM or FBX with its meshes; the bare rig of any other motion file; or `smpl`.

        With `self_contained`, as for an upload, no other file is read, whatever this one names.
        """
        file = Path(path) if self_contained else formats.split_clip(path)[0]
        suffix = file.suffix.lower()
        if self_contained and suffix not in UPLOAD_SUFFIXES:
            raise LimbwiseError(f"a character must be one file: {', '.join(UPLOAD_SUFFIXES)}.", path)
        if str(path).lower() != "smpl" and not file.exists():
            raise LimbwiseError("no such character. Give a rigged GLB, glTF, VRM, FBX or BVH file, or `smpl`.", path)
        if suffix not in formats.COSTUME_SUFFIXES:
            rig = formats.read_rig(path, joint_map)
            return cls(rig.skeleton, rig)
        try:
            costume = formats.read_costume(file, joint_map, self_contained=self_contained)
            character = cls._dressed(costume, joint_map)
        except LimbwiseError as error:
            error.path = error.path or path  # motion code knows no files
            raise
        if costume.armature.nodes[0] < 0 and character.rig.body.names[0] == costume.skeleton.names[0]:
            raise LimbwiseError("its limbs hang from no joint in common. Export it with one root bone.", path)
        return character

    @classmethod
    def _dressed(cls, costume: "Costume", joint_map: JointMap | None) -> Self:
        from limbwise.formats.gltf import clips_of
        from limbwise.formats.gltf_hints import bind_pose, with_vrm_roles

        armature, skeleton = costume.armature, costume.skeleton
        joint_map, bound = with_vrm_roles(armature, joint_map), skeleton
        if (pose := bind_pose(armature)) is not None:
            raw = at_rest(replace(armature.skeleton, rest=pose))
            bound = standardise(raw, unit=skeleton.unit, up=skeleton.up).skeleton
        rehung = rehang(bound)
        rest = at_rest(rehung.chains if rehung else bound)
        with suppress(LimbwiseError):
            if (rig := Rig.detect([rest], joint_map)).rests_standing:
                return cls(skeleton, on_its_soles(rig), costume, rehung)
        # With no pose to go by, the clips show how the joints' frames lie.
        clips = clips_of(armature.file, joint_map, posed=True)
        clips = [replace(clip, skeleton=bound) for clip in clips if clip.skeleton.names == bound.names]
        poses = [rehung.onto_chains(clip) if rehung else clip for clip in clips] or [rest]
        return cls(skeleton, Rig.detect(poses, joint_map), costume, rehung)

    def check(self, source: Rig) -> None:
        """Refuse a rig whose motion this character cannot perform."""
        if (source.humanoid and self.rig.humanoid) or self.rig.namesakes(source.skeleton):
            return
        if source.humanoid:
            raise LimbwiseError(
                "the motion is a humanoid's, and no two arms and two legs were found on the character. If it has them, "
                "name its hips, knees, ankles, shoulders, elbows and wrists under `joints` in a joint map."
            )
        raise LimbwiseError(
            "the motion is of no humanoid, so it goes only onto a character with the same joint names and hierarchy "
            f"({', '.join(source.body.names[:3])}, ...). Rig the character with that skeleton."
        )

    def perform(self, motion: Motion, joint_map: JointMap | None = None) -> Motion:
        """The motion on this character, frame for frame, with its feet as well planted as they were."""
        source = Rig.of(motion, joint_map)
        self.check(source)
        body = plant_feet(self.rig.adopt(motion, joint_map), self.rig, source.adopt(motion, joint_map), source)
        done = self.rig.restore(with_fingers_together(with_own_shoulders(body, self.rig, source), self.rig))
        if self.rehung:
            done = self.rehung.onto_own(done)
        return replace(done, costume=self.costume)
