"""NumPy archives in Limbwise's own layout: plain arrays, in metres with Y up, that load without pickle."""

import zipfile
import zlib
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from limbwise.atomic import replacing
from limbwise.errors import LimbwiseError
from limbwise.formats import amass
from limbwise.formats.limits import MAX_FPS, MAX_POSES, MAX_VALUE, check_frames, check_tree
from limbwise.motion.joint_map import AXES, JointMap
from limbwise.motion.motion import Motion
from limbwise.motion.skeleton import Skeleton, unrotated

_REQUIRED = ("names", "parents", "offsets", "rotations", "translations", "fps")
_OPTIONAL = ("rest", "tip_joints", "tips", "unit", "up", "channels", "name")
_CHANNELS = {axis + kind for axis in "XYZ" for kind in ("position", "rotation", "scale")}

_Arrays = dict[str, NDArray[Any]]


def write(motion: Motion, path: Path) -> None:
    skeleton = motion.skeleton
    arrays: dict[str, Any] = {
        "positions": motion.positions.astype(np.float32),
        "rotations": motion.rotations.astype(np.float32),
        "translations": motion.translations.astype(np.float32),
        "fps": float(motion.fps),
        "name": motion.name,
        "names": skeleton.names,
        "parents": skeleton.parents,
        "offsets": skeleton.offsets,
        "rest": skeleton.rest,
        "tip_joints": np.array(list(skeleton.tips), dtype=int),
        "tips": np.reshape(list(skeleton.tips.values()), (-1, 3)),
        "unit": float(skeleton.unit),
        "up": skeleton.up,
        **amass.parameters(motion),
    }
    if skeleton.channels:
        arrays["channels"] = [" ".join(own) for own in skeleton.channels]
    with replacing(path) as draft, draft.open("wb") as file:
        np.savez(file, allow_pickle=False, **arrays)


def read_clips(path: Path, joint_map: JointMap | None, *, posed: bool) -> list[Motion]:
    """The layout fixes the unit and the axes, and always holds frames, so the options change nothing."""
    arrays = _load(path)

    def take(key: str, kinds: str, shape: tuple[int, ...], default: Any = None) -> NDArray[Any]:
        array = arrays[key] if key in arrays else np.asarray(default)
        if array.shape != shape or array.dtype.kind not in kinds:
            raise _damaged(f"`{key}` is {array.dtype} {list(array.shape)}, where {list(shape)} is wanted", path)
        if "f" not in kinds:
            return array
        if not np.abs(array).max(initial=0) < MAX_VALUE:
            raise _damaged(f"`{key}` holds NaN (not a number) or an infinite value", path)
        return array.astype(float)

    joints, frames = arrays["names"].size, len(np.atleast_1d(arrays["rotations"]))
    parents = take("parents", "i", (joints,)).tolist()
    if parents[:1] != [-1] or not all(0 <= parent < joint for joint, parent in enumerate(parents[1:], 1)):
        raise _damaged("`parents` must start with -1, and put each joint after its parent", path)
    check_tree(parents, path)
    check_frames(frames, joints, path)
    tip_count = np.size(arrays.get("tip_joints", ()))
    tip_joints = take("tip_joints", "i", (tip_count,), np.zeros(0, dtype=int)).tolist()
    channels = tuple(tuple(own.split()) for own in take("channels", "U", (joints,), [""] * joints).tolist())
    skeleton = Skeleton(
        tuple(take("names", "U", (joints,)).tolist()),
        tuple(parents),
        take("offsets", "fi", (joints, 3)),
        take("rest", "fi", (joints, 3, 3), unrotated(joints)),
        dict(zip(tip_joints, map(tuple, take("tips", "fi", (tip_count, 3), np.zeros((0, 3))).tolist()), strict=True)),
        float(take("unit", "fi", (), 1.0)),
        str(take("up", "U", (), "y")),
    )
    motion = Motion(
        replace(skeleton, channels=channels) if any(channels) else skeleton,
        take("rotations", "fi", (frames, joints, 3, 3)),
        take("translations", "fi", (frames, joints, 3)),
        float(take("fps", "fi", ())),
        str(take("name", "U", (), "")),
    )
    _check(motion, path)
    return [motion]


def _check(motion: Motion, path: Path) -> None:
    skeleton = motion.skeleton
    matrices = np.concatenate([skeleton.rest[None], motion.rotations])
    faults = {
        "it has no frames": not len(motion),
        f"`fps` must be from 1 to {MAX_FPS}": not 1 <= motion.fps <= MAX_FPS,
        "`unit` must be above 0": skeleton.unit < 1e-9,
        f"`up` must be one of {', '.join(AXES)}": skeleton.up not in AXES,
        "`tip_joints` names a joint that it lacks": not set(skeleton.tips) <= set(range(len(skeleton))),
        "`channels` must be BVH's": not all(set(own) <= _CHANNELS for own in skeleton.channels or ()),
        "`rotations` and `rest` must be rotation matrices": np.abs(matrices @ matrices.mT - np.eye(3)).max() > 1e-2
        or np.linalg.det(matrices).min() < 0,
    }
    if fault := next((fault for fault, found in faults.items() if found), None):
        raise _damaged(fault, path)


def _load(path: Path) -> _Arrays:
    try:
        with zipfile.ZipFile(path) as archive:
            members = {member.filename.removesuffix(".npy"): member for member in archive.infolist()}
            if missing := [key for key in _REQUIRED if key not in members]:
                raise LimbwiseError(_foreign(members.keys(), missing), path)
            if sum(member.file_size for member in members.values()) > 120 * MAX_POSES:
                raise LimbwiseError("its arrays are over the limit when unpacked. Split the take into parts.", path)
            wanted = [key for key in (*_REQUIRED, *_OPTIONAL) if key in members]
            return {key: np.lib.format.read_array(archive.open(members[key]), allow_pickle=False) for key in wanted}
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError):
        raise _damaged("it is cut short, or is not NPZ", path) from None
    except (ValueError, MemoryError, OverflowError):
        raise _damaged("an array is cut short, or holds Python objects, which are never loaded", path) from None


def _foreign(keys: Collection[str], missing: list[str]) -> str:
    if "poses" in keys or "pose_body" in keys:
        return (
            "this NPZ holds SMPL body parameters (as AMASS does), which need the body model to give a skeleton. "
            "Export it as BVH or GLB, for example with the SMPL-X add-on for Blender."
        )
    return f"this NPZ is not in Limbwise's layout: it lacks {', '.join(missing)}. Export the take as BVH or GLB."


def _damaged(fault: str, path: Path) -> LimbwiseError:
    return LimbwiseError(f"the file is damaged: {fault}. Copy or write it again.", path)
