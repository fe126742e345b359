"""Writing glTF and GLB: the skeleton, a skinned mannequin and the clips, in metres with Y up as the format demands."""

import base64
import json
import struct
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from limbwise.atomic import replacing
from limbwise.formats.mannequin import mannequin
from limbwise.motion.kinematics import world_rotations
from limbwise.motion.motion import Motion
from limbwise.motion.rotations import rotate, to_quaternions
from limbwise.motion.skeleton import Skeleton

_COMPONENTS = {"<f4": 5126, "<u2": 5123, "<u4": 5125}
_TYPES = {1: "SCALAR", 3: "VEC3", 4: "VEC4", 16: "MAT4"}
_VERTICES, _INDICES = 34962, 34963
_MATERIAL = {"baseColorFactor": [0.55, 0.62, 0.72, 1], "metallicFactor": 0, "roughnessFactor": 0.7}

_Json = dict[str, Any]


class _Arrays:
    """The binary buffer, with a view and an accessor for each array in it."""

    def __init__(self) -> None:
        self.data = bytearray()
        self.views: list[_Json] = []
        self.accessors: list[_Json] = []

    def add(self, values: NDArray[Any], dtype: str = "<f4", target: int | None = None, *, bounds: bool = False) -> int:
        rows = values.reshape(len(values), -1).astype(dtype)
        view = {"buffer": 0, "byteOffset": len(self.data), "byteLength": rows.nbytes}
        accessor = {"bufferView": len(self.views), "componentType": _COMPONENTS[dtype], "count": len(rows)}
        limits = {"min": rows.min(axis=0).tolist(), "max": rows.max(axis=0).tolist()} if bounds else {}
        self.views.append(view | ({"target": target} if target else {}))
        self.accessors.append({**accessor, "type": _TYPES[rows.shape[1]], **limits})
        self.data += rows.tobytes()
        return len(self.accessors) - 1


def write(motion: Motion, path: Path) -> None:
    write_clips([motion], path)


def write_clips(clips: Sequence[Motion], path: Path) -> None:
    """Clips of one skeleton. A .gltf holds its data inside it."""
    with replacing(path) as draft:
        draft.write_bytes(dumps(clips, binary=path.suffix.lower() == ".glb"))


def dumps(clips: Sequence[Motion], *, binary: bool = True) -> bytes:
    skeleton, arrays = clips[0].skeleton, _Arrays()
    document: _Json = {
        "asset": {"version": "2.0", "generator": "Limbwise"},
        "scene": 0,
        "scenes": [{"nodes": [0, len(skeleton)]}],
        "nodes": [*_joints(skeleton), {"name": "Mannequin", "mesh": 0, "skin": 0}],
        "skins": [{"joints": list(range(len(skeleton))), "inverseBindMatrices": arrays.add(_unbind(skeleton))}],
        "meshes": [{"name": "Mannequin", "primitives": [_primitive(clips[0], arrays)]}],
        "materials": [{"name": "Mannequin", "pbrMetallicRoughness": _MATERIAL}],
        "animations": [_animation(clip, arrays) for clip in clips],
        "accessors": arrays.accessors,
        "bufferViews": arrays.views,
        "buffers": [{"byteLength": len(arrays.data)}],
    }
    if not binary:
        document["buffers"][0]["uri"] = f"data:application/octet-stream;base64,{base64.b64encode(arrays.data).decode()}"
    text = json.dumps(document, separators=(",", ":"), allow_nan=False).encode()
    if not binary:
        return text
    text += b" " * (-len(text) % 4)
    head = struct.pack("<4sIII4s", b"glTF", 2, 28 + len(text) + len(arrays.data), len(text), b"JSON")
    return b"".join([head, text, struct.pack("<I4s", len(arrays.data), b"BIN"), arrays.data])


def _joints(skeleton: Skeleton) -> list[_Json]:
    nodes = []
    for joint, rotation in enumerate(to_quaternions(skeleton.rest).clip(-1, 1).tolist()):
        source: _Json = {"unit": skeleton.unit, "up": skeleton.up} if joint == 0 else {}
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
    world = world_rotations(skeleton.parents, skeleton.rest)
    matrices = np.tile(np.eye(4), (len(skeleton), 1, 1))
    matrices[:, :3, :3], matrices[:, 3, :3] = world, -rotate(world.mT, skeleton.rest_positions)
    return matrices


def _primitive(motion: Motion, arrays: _Arrays) -> _Json:
    figure = mannequin(motion)
    first = np.array([1, 0, 0, 0])
    attributes = {
        "POSITION": arrays.add(figure.vertices, target=_VERTICES, bounds=True),
        "NORMAL": arrays.add(figure.normals, target=_VERTICES),
        "JOINTS_0": arrays.add(figure.joints[:, None] * first, "<u2", _VERTICES),
        "WEIGHTS_0": arrays.add(np.tile(first, (len(figure.joints), 1)), target=_VERTICES),
    }
    return {"attributes": attributes, "indices": arrays.add(figure.triangles.ravel(), "<u4", _INDICES), "material": 0}


def _animation(motion: Motion, arrays: _Arrays) -> _Json:
    """Every joint's rotation, so that no clip inherits a pose from the last, and the translations that differ."""
    quaternions = to_quaternions(motion.rotations)
    # Players that blend components need neighbouring keys on the same side of the sphere.
    quaternions[1:] *= np.where((quaternions[1:] * quaternions[:-1]).sum(-1, keepdims=True) < 0, -1, 1).cumprod(axis=0)
    moved = np.abs(motion.translations - motion.skeleton.offsets).max(axis=(0, 2)) > 1e-7
    curves = [(joint, "rotation", quaternions[:, joint]) for joint in range(len(moved))]
    curves += [(joint, "translation", motion.translations[:, joint]) for joint in np.flatnonzero(moved).tolist()]
    times = arrays.add(np.arange(len(motion)) / motion.fps, bounds=True)
    return {
        **({"name": motion.name} if motion.name else {}),
        "samplers": [{"input": times, "output": arrays.add(values)} for _, _, values in curves],
        "channels": [
            {"sampler": index, "target": {"node": joint, "path": name}} for index, (joint, name, _) in enumerate(curves)
        ],
    }
