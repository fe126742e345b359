"""Writing glTF and GLB: clips on the character that performs them, or else on a mannequin, in metres with Y up."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from limbwise.atomic import replacing
from limbwise.formats.gltf_draft import Curve, Draft, Json, quaternion_keys
from limbwise.formats.mannequin import mannequin
from limbwise.motion.motion import Motion
from limbwise.motion.rotations import rotate, to_quaternions
from limbwise.motion.skeleton import Skeleton
from limbwise.motion.survey import at_rest

_VERTICES, _INDICES = 34962, 34963
_MATERIAL = {"baseColorFactor": [0.55, 0.62, 0.72, 1], "metallicFactor": 0, "roughnessFactor": 0.7}


def write(motion: Motion, path: Path) -> None:
    write_clips([motion], path)


def write_clips(clips: Sequence[Motion], path: Path) -> None:
    """Clips of one skeleton. A .gltf holds its data inside it."""
    with replacing(path) as draft:
        draft.write_bytes(dumps(clips, binary=path.suffix.lower() == ".glb"))


def dumps(clips: Sequence[Motion], *, binary: bool = True) -> bytes:
    costume = clips[0].costume
    return (costume.with_clips(clips) if costume else _with_mannequin(clips)).dumps(binary=binary)


def _with_mannequin(clips: Sequence[Motion]) -> Draft:
    skeleton = _bind_pose(clips[0])
    draft = Draft(
        {
            "asset": {"version": "2.0", "generator": "Limbwise"},
            "scene": 0,
            "scenes": [{"nodes": [0, len(skeleton)]}],
            "nodes": [*_joints(skeleton), {"name": "Mannequin", "mesh": 0, "skin": 0}],
            "materials": [{"name": "Mannequin", "pbrMetallicRoughness": _MATERIAL}],
        }
    )
    draft.append("skins", {"joints": list(range(len(skeleton))), "inverseBindMatrices": draft.array(_unbind(skeleton))})
    draft.append(
        "meshes", {"name": "Mannequin", "primitives": [_primitive(replace(clips[0], skeleton=skeleton), draft)]}
    )
    for clip in clips:
        draft.animate(clip, _curves(clip, skeleton))
    return draft


def _bind_pose(motion: Motion) -> Skeleton:
    """Engines retarget from the pose that a figure rests in, so a known rig that rests in none gets its T-pose."""
    rig = motion.rig
    if rig is None or rig.skeleton is not motion.skeleton or rig.rests_standing:
        return motion.skeleton
    pose = rig.restore(at_rest(rig.body))
    return replace(motion.skeleton, rest=pose.rotations[0], offsets=pose.translations[0])


def _joints(skeleton: Skeleton) -> list[Json]:
    nodes = []
    for joint, rotation in enumerate(to_quaternions(skeleton.rest).clip(-1, 1).tolist()):
        source: Json = {"unit": skeleton.unit, "up": skeleton.up} if joint == 0 else {}
        if joint in skeleton.tips:
            source["tip"] = [float(value) for value in skeleton.tips[joint]]
        if skeleton.channels:
            source["channels"] = skeleton.channels[joint]
        node = {
            "name": skeleton.names[joint],
            "translation": skeleton.offsets[joint].tolist(),
            "rotation": rotation,
            "children": skeleton.children[joint],
            "extras": source and {"limbwise": source},
        }
        nodes.append({key: value for key, value in node.items() if value})
    return nodes


def _unbind(skeleton: Skeleton) -> NDArray[Any]:
    """[joints, 4, 4], by columns: from the world into each joint's frame at rest."""
    world = skeleton.rest_world
    matrices = np.tile(np.eye(4), (len(skeleton), 1, 1))
    matrices[:, :3, :3], matrices[:, 3, :3] = world, -rotate(world.mT, skeleton.rest_positions)
    return matrices


def _primitive(motion: Motion, draft: Draft) -> Json:
    figure = mannequin(motion)
    first = np.array([1, 0, 0, 0])
    attributes = {
        "POSITION": draft.array(figure.vertices, target=_VERTICES, bounds=True),
        "NORMAL": draft.array(figure.normals, target=_VERTICES),
        "JOINTS_0": draft.array(figure.joints[:, None] * first, "<u2", target=_VERTICES),
        "WEIGHTS_0": draft.array(np.tile(first, (len(figure.joints), 1)), target=_VERTICES),
    }
    indices = draft.array(figure.triangles.ravel(), "<u4", target=_INDICES)
    return {"attributes": attributes, "indices": indices, "material": 0}


def _curves(motion: Motion, skeleton: Skeleton) -> list[Curve]:
    """Every joint's rotation, so that no clip inherits a pose from the last, and the translations that differ."""
    quaternions = quaternion_keys(motion.rotations)
    moved = np.flatnonzero(np.abs(motion.translations - skeleton.offsets).max(axis=(0, 2)) > 1e-7).tolist()
    curves = [Curve(joint, "rotation", quaternions[:, joint]) for joint in range(len(skeleton))]
    return curves + [Curve(joint, "translation", motion.translations[:, joint]) for joint in moved]
