"""Reading glTF and GLB: each animation of each skinned skeleton is a clip."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from limbwise.errors import LimbwiseError
from limbwise.formats.gltf_characters import PROPERTIES, Character, find_characters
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
    """Its place among the character's nodes."""
    property: str
    keys: Floats
    values: Floats
    interpolation: str


def read_clips(path: Path, joint_map: JointMap | None, *, posed: bool) -> list[Motion]:
    file = GltfFile(path)
    characters = find_characters(file)
    # A few joints beside a body are a prop.
    characters = [character for character in characters if len(character.skeleton) > 4] or characters[:1]
    clips: list[Motion] = []
    poses = 0
    for character in characters:
        for number, animation in enumerate(file.document.animations):
            if not (curves := _curves(file, animation, character)):
                continue
            fps = key_rate([curve.keys for curve in curves])
            start = min(curve.keys[0] for curve in curves)
            count = round((max(curve.keys[-1] for curve in curves) - start) * fps) + 1
            check_frames(poses // len(character.nodes) + count, len(character.nodes), path)
            poses += count * len(character.nodes)
            name = animation.name or (f"Animation{number}" if len(file.document.animations) > 1 else "")
            if len(characters) > 1:
                name = f"{name} {character.skeleton.names[0]}".strip()
            raw = Motion(character.skeleton, *_pose(character, curves, start + np.arange(count) / fps), fps, name)
            clips.append(_standardised(raw, character, joint_map))
    if clips:
        return _named_apart(clips)
    if not posed:
        raise LimbwiseError("the file holds a character but no clips. Export it with its animations.", path)
    return [_standardised(at_rest(characters[0].skeleton), characters[0], joint_map)]


def companions(path: Path) -> list[Path]:
    file = GltfFile(path)
    uris = [buffer.uri for buffer in file.document.buffers if buffer.uri and not buffer.uri.startswith("data:")]
    return [side for side in map(file.side_file, uris) if side.is_file()]


def _curves(file: GltfFile, animation: Animation, character: Character) -> list[_Curve]:
    places: dict[int | None, int] = {node: place for place, node in enumerate(character.nodes)}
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


def _pose(character: Character, curves: list[_Curve], times: Floats) -> tuple[Floats, Floats]:
    pose = {name: np.repeat(values, len(times), axis=0) for name, values in character.rest.items()}
    for curve in curves:
        pose[curve.property][:, curve.node] = sample(curve.keys, curve.values, curve.interpolation, times)
    return character.joints(pose)


def _standardised(raw: Motion, character: Character, joint_map: JointMap | None) -> Motion:
    root = character.nodes[character.root]
    source = character.file.document.nodes[root].source
    least, most = _BELIEVABLE_METRES
    in_metres = source.unit or least < np.ptp(raw.skeleton.rest_positions, axis=0).max() < most
    motion = standardise(raw, joint_map, unit=1.0 if in_metres else None, up="y")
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
