"""Reading glTF and GLB: each animation of each skinned skeleton is a clip."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from limbwise.errors import LimbwiseError
from limbwise.formats.gltf_armatures import PROPERTIES, Armature, find_armatures
from limbwise.formats.gltf_curves import key_rate, sample
from limbwise.formats.gltf_file import GltfFile
from limbwise.formats.gltf_schema import Animation
from limbwise.formats.limits import check_frames
from limbwise.motion.arrays import Floats
from limbwise.motion.conventions import standardise
from limbwise.motion.joint_map import JointMap
from limbwise.motion.motion import Motion
from limbwise.motion.survey import at_rest

_BELIEVABLE_METRES = (0.03, 30)
"""glTF is in metres, but files that came from FBX are often a hundred times too large or too small."""


@dataclass(frozen=True, eq=False)
class _Curve:
    node: int
    """Its place among the armature's nodes."""
    property: str
    keys: Floats
    """[keys], in seconds."""
    values: Floats
    """[keys, 3 or 4]; a cubic spline has three rows for each key."""
    interpolation: str


def read_clips(path: Path, joint_map: JointMap | None, *, posed: bool) -> list[Motion]:
    return clips_of(GltfFile(path), joint_map, posed=posed)


def clips_of(file: GltfFile, joint_map: JointMap | None, *, posed: bool) -> list[Motion]:
    path = file.path
    armatures = find_armatures(file)
    # A few joints beside a body are a prop.
    armatures = [armature for armature in armatures if len(armature.skeleton) > 4] or armatures[:1]
    clips: list[Motion] = []
    poses = 0
    for armature in armatures:
        for number, animation in enumerate(file.document.animations):
            if not (curves := _curves(file, animation, armature)):
                continue
            fps = key_rate([curve.keys for curve in curves])
            start = min(curve.keys[0] for curve in curves)
            count = round((max(curve.keys[-1] for curve in curves) - start) * fps) + 1
            check_frames(poses // len(armature.nodes) + count, len(armature.nodes), path)
            poses += count * len(armature.nodes)
            name = animation.name or (f"Animation{number}" if len(file.document.animations) > 1 else "")
            if len(armatures) > 1:
                name = f"{name} {armature.skeleton.names[0]}".strip()
            raw = Motion(armature.skeleton, *_pose(armature, curves, start + np.arange(count) / fps), fps, name)
            clips.append(_standardised(raw, armature, joint_map))
    if clips:
        return _named_apart(clips)
    if not posed:
        raise LimbwiseError("the file holds a character but no clips. Export it with its animations.", path)
    return [_standardised(at_rest(armatures[0].skeleton), armatures[0], joint_map)]


def companions(path: Path) -> list[Path]:
    file = GltfFile(path)
    uris = [buffer.uri for buffer in file.document.buffers if buffer.uri and not buffer.uri.startswith("data:")]
    return [side for side in map(file.side_file, uris) if side.is_file()]


def _curves(file: GltfFile, animation: Animation, armature: Armature) -> list[_Curve]:
    places: dict[int | None, int] = {node: place for place, node in enumerate(armature.nodes)}
    curves = {}
    for channel in animation.channels:
        target = channel.target
        if target.node not in places or target.path not in PROPERTIES:
            continue
        sampler = file.item(animation.samplers, channel.sampler, "sampler")
        keys = file.array(sampler.input, 1)[:, 0]
        values = file.array(sampler.output, 4 if target.path == "rotation" else 3)
        if len(values) != len(keys) * (3 if sampler.interpolation == "CUBICSPLINE" else 1):
            raise file.damaged(f"a curve of clip {animation.name!r} has {len(keys)} times and {len(values)} values")
        if (np.diff(keys) < 0).any():
            raise file.damaged(f"the keys of clip {animation.name!r} go back in time")
        curves[target.node, target.path] = _Curve(places[target.node], target.path, keys, values, sampler.interpolation)
    return list(curves.values())


def _pose(armature: Armature, curves: list[_Curve], times: Floats) -> tuple[Floats, Floats]:
    pose = {name: np.repeat(values, len(times), axis=0) for name, values in armature.rest.items()}
    for curve in curves:
        pose[curve.property][:, curve.node] = sample(curve.keys, curve.values, curve.interpolation, times)
    return armature.joints(pose)


def in_metres(raw: Motion, armature: Armature, joint_map: JointMap | None) -> Motion:
    """Its skeleton records the unit and the up axis that the file's numbers were taken to have."""
    least, most = _BELIEVABLE_METRES
    believable = armature.source.unit or least < raw.skeleton.size < most
    return standardise(raw, joint_map, unit=1.0 if believable else None, up="y")


def _standardised(raw: Motion, armature: Armature, joint_map: JointMap | None) -> Motion:
    motion, source = in_metres(raw, armature, joint_map), armature.source
    if source.unit and source.up and (motion.skeleton.unit, motion.skeleton.up) == (1.0, "y"):
        # Written by Limbwise, which noted the conventions of the file that the skeleton first came from.
        return replace(motion, skeleton=replace(motion.skeleton, unit=source.unit, up=source.up))
    return motion


def _named_apart(clips: list[Motion]) -> list[Motion]:
    taken: Counter[str] = Counter()
    result = []
    for clip in clips:
        name = clip.name
        while taken[name]:
            taken[clip.name] += 1
            name = f"{clip.name}.{taken[clip.name] - 1:03d}"
        taken[name] += 1
        result.append(replace(clip, name=name))
    return result
