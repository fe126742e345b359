"""A character's glTF file, kept whole so that clips can be added to it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial.distance import cdist

from limbwise.errors import LimbwiseError
from limbwise.formats.gltf import in_metres
from limbwise.formats.gltf_armatures import PROPERTIES, Armature, find_armatures
from limbwise.formats.gltf_draft import Curve, Draft, quaternion_keys
from limbwise.formats.gltf_file import GltfFile
from limbwise.formats.gltf_packing import packed
from limbwise.motion.arrays import Floats
from limbwise.motion.conventions import as_in_file
from limbwise.motion.following import follow
from limbwise.motion.joint_map import JointMap
from limbwise.motion.kinematics import ancestry, joint_positions, world_rotations
from limbwise.motion.motion import Motion
from limbwise.motion.names import plain
from limbwise.motion.rotations import from_quaternions, rotate
from limbwise.motion.skeleton import unrotated
from limbwise.motion.survey import at_rest


class Costume:
    """Meshes, materials, textures, extensions and clips, all in memory."""

    def __init__(self, file: GltfFile, joint_map: JointMap | None = None) -> None:
        draft = packed(file)
        self._document, self._data = draft.document, draft.data
        self.armature, *others = find_armatures(file)
        self.skeleton = in_metres(at_rest(self.armature.skeleton), self.armature, joint_map).skeleton
        """The largest in the file, in metres with Y up."""
        self._copies = [(other, leaders) for other in others if (leaders := _namesakes(other, self.armature))]
        targets = (channel.target for clip in file.document.animations for channel in clip.channels)
        self._animated = {(target.node, target.path) for target in targets}

    def with_clips(self, clips: Sequence[Motion]) -> Draft:
        """The file with these clips, which are on `skeleton`, after its own."""
        draft = Draft(self._document, self._data)
        for clip in clips:
            if clip.skeleton.names != self.skeleton.names:
                raise LimbwiseError("this motion is no longer on its character's skeleton. Use `perform` again.")
            raw = replace(as_in_file(replace(clip, skeleton=self.skeleton)), skeleton=self.armature.skeleton)
            curves = self._curves(self.armature, raw, draft)
            for copy, leaders in self._copies:
                curves += self._curves(copy, follow(raw, raw.skeleton, copy.skeleton, leaders), draft)
            draft.animate(clip, sorted(curves, key=lambda curve: -len(curve.values)))
        return draft

    def _curves(self, armature: Armature, raw: Motion, draft: Draft) -> list[Curve]:
        """What leaves its rest, and what an earlier clip moves: a player would otherwise keep that clip's last pose."""
        rotations, translations = _node_poses(armature, raw)
        rest = {name: values[0] for name, values in armature.rest.items()}
        slack = 1e-5 * np.linalg.norm(rest["translation"], axis=1) + 1e-7 * np.abs(rest["translation"]).max()
        moves = {
            "rotation": np.abs(rotations - from_quaternions(rest["rotation"])).max(axis=(0, 2, 3)) > 1e-6,
            "translation": np.abs(translations - rest["translation"]).max(axis=(0, 2)) > slack,
            "scale": np.zeros(len(slack), dtype=bool),
        }
        moves["rotation"][-1] |= not moves["rotation"].any()  # a clip needs a curve
        keys = {"rotation": np.zeros((*translations.shape[:2], 4)), "translation": translations}
        keys["rotation"][:, moves["rotation"]] = quaternion_keys(rotations[:, moves["rotation"]])
        rest["rotation"] = rest["rotation"] / np.linalg.norm(rest["rotation"], axis=1, keepdims=True)
        curves = []
        for place, node in enumerate(armature.nodes):
            own = [name for name in PROPERTIES if moves[name][place] or (node, name) in self._animated]
            if node < 0 or not own:
                continue
            curves += [
                Curve(node, name, keys[name][:, place] if moves[name][place] else rest[name][place, None])
                for name in own
            ]
            if "matrix" in (stored := draft.document["nodes"][node]):  # which glTF forbids an animated node
                parts = {name: values[place].tolist() for name, values in rest.items()}
                draft.document["nodes"][node] = {key: part for key, part in stored.items() if key != "matrix"} | parts
        return curves


def _node_poses(armature: Armature, raw: Motion) -> tuple[Floats, Floats]:
    """The inverse of `Armature.joints`: rotations and translations [frames, nodes, ...] under the nodes' own scales."""
    skeleton, parents, root = armature.skeleton, armature.parents, armature.root
    rest, scales = from_quaternions(armature.rest["rotation"][0]), armature.rest["scale"][0, :, None]
    hidden = np.abs(scales) < 1e-9  # a scale of zero hides a part, and has no inverse
    scales = np.where(hidden, 1, scales)
    above = np.concatenate([world_rotations(parents, rest * scales), unrotated(1)])[parents[root:]]
    ours = np.concatenate([skeleton.rest_world, unrotated(1)])[list(skeleton.parents)]
    left, _, right = np.linalg.svd(above)
    axes = (left @ right).mT @ ours  # from our frame for each joint's parent to the file's, which may be mirrored
    rotations = np.tile(rest, (len(raw), 1, 1, 1))
    rotations[:, root:] = axes @ raw.rotations @ (skeleton.rest.mT @ axes.mT @ rest[root:])

    # Solved under the frames that result, so that joints are in place even where a scale stretches one way.
    frames = world_rotations(parents, rotations * scales)
    translations = np.repeat(armature.rest["translation"], len(raw), axis=0)
    places = joint_positions(parents, frames, translations)
    places[:, root:] = raw.positions
    shown = ~(np.array(ancestry(parents)) @ hidden.any(axis=(1, 2))) if hidden.any() else np.ones(len(parents), bool)
    hung = [place for place in range(root, len(parents)) if parents[place] >= 0 and shown[parents[place]]]
    holders = [parents[place] for place in hung]
    translations[:, root] = places[:, root]
    translations[:, hung] = rotate(np.linalg.inv(frames[:, holders]), places[:, hung] - places[:, holders])
    return rotations, translations


def _namesakes(other: Armature, main: Armature) -> list[int] | None:
    """The main skeleton's joint for each of another's, or -1, if that is a copy: clothes often have their own."""
    ours, theirs = main.skeleton, other.skeleton
    near = 0.02 * ours.size
    # Exporters number the names of a copy, so numbers are left to the joints' places to tell apart.
    stems = [np.array([plain(name).rstrip(" 0123456789") for name in each.names]) for each in (ours, theirs)]
    gaps = np.where(stems[1][:, None] == stems[0], cdist(theirs.rest_positions, ours.rest_positions), np.inf)
    leaders: list[int] = np.where(gaps.min(axis=1) < near, gaps.argmin(axis=1), -1).tolist()
    return leaders if sum(leader >= 0 for leader in leaders) > len(leaders) / 2 else None
