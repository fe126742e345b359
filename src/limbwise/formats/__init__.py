"""Motion files of every format, each to and from the one Motion type. A format's module loads when it is first used."""

import json
from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from limbwise.errors import LimbwiseError
from limbwise.formats.clips import named, of_one_skeleton, only
from limbwise.formats.limits import check_file
from limbwise.motion.joint_map import JointMap
from limbwise.motion.motion import Motion
from limbwise.motion.rig import Rig
from limbwise.motion.smpl import smpl_rig

if TYPE_CHECKING:
    from limbwise.formats.costume import Costume

_READERS = {
    ".bvh": "bvh",
    ".amc": "acclaim",
    ".glb": "gltf",
    ".gltf": "gltf",
    ".fbx": "fbx",
    ".npz": "npz",
    ".npy": "humanml3d",
}
_WRITERS = {
    ".bvh": "bvh",
    ".glb": "gltf_writer",
    ".gltf": "gltf_writer",
    ".fbx": "fbx",
    ".npz": "npz",
    ".npy": "humanml3d",
    ".gif": "gif",
    ".mp4": "mp4",
}
_REFUSALS = {
    ".c3d": "C3D holds markers, not a skeleton. "
    "Solve a skeleton in your capture software (Shogun, Motive, QTM) or MotionBuilder, and export it as BVH.",
}

MOTION_SUFFIXES = frozenset(_READERS)
REFUSED_SUFFIXES = frozenset([*_REFUSALS, ".fbx"])
"""Formats that takes are exported from, and that may get a `refusal`."""
WRITTEN_SUFFIXES = frozenset(_WRITERS)
COSTUME_SUFFIXES = (".glb", ".gltf", ".vrm", ".fbx")
"""Formats that hold meshes, and any number of clips."""


def read_clips(path: str | Path, joint_map: JointMap | None = None) -> list[Motion]:
    """Every clip of a file, in metres with Y up. `file.glb#Walk` gives that clip alone."""
    return _read(path, joint_map, posed=False)


def read(path: str | Path, joint_map: JointMap | None = None) -> Motion:
    """The motion in a file, in metres with Y up. Where it holds several, name one: `file.glb#Walk`."""
    return only(read_clips(path, joint_map), path)


def read_poses(path: str | Path, joint_map: JointMap | None = None) -> list[Motion]:
    """Like `read_clips`, but a file with a skeleton and no motion gives one frame of its rest pose."""
    return _read(path, joint_map, posed=True)


def read_rig(spec: str | Path, joint_map: JointMap | None = None) -> Rig:
    """The rig of a motion file, a character, an ASF file or a model's `tokeniser.json`, or the built-in `smpl`."""
    if str(spec).lower() == "smpl":
        return smpl_rig()
    if not split_clip(spec)[0].exists():
        raise LimbwiseError("no such skeleton. Give a BVH, ASF, glTF, GLB or FBX file, or the name `smpl`.", spec)
    if Path(spec).name == "tokeniser.json":
        try:
            return Rig.from_dict(json.loads(Path(spec).read_bytes())["codec"]["rig"])
        except (ValueError, LookupError, TypeError):
            raise LimbwiseError("this is not a model's description. Export or copy the model again.", spec) from None
    clips = read_poses(spec, joint_map)
    try:
        return Rig.detect(of_one_skeleton(clips), joint_map)
    except LimbwiseError as error:
        error.path = error.path or spec
        raise


def read_costume(path: Path, joint_map: JointMap | None = None, *, self_contained: bool = False) -> "Costume":
    """The whole of a file with one of `COSTUME_SUFFIXES`. A self-contained one has no other file read."""
    from limbwise.formats.costume import Costume
    from limbwise.formats.gltf_file import GltfFile

    check_file(path)
    opening = _function("fbx", "as_gltf") if path.suffix.lower() == ".fbx" else GltfFile
    return Costume(opening(path, self_contained=self_contained), joint_map)


def refusal(path: Path) -> str:
    """Why a file is not read although nothing may be wrong with it, and what to do; empty if it is read."""
    suffix = path.suffix.lower()
    return str(_function("fbx", "refusal")(path)) if suffix == ".fbx" else _REFUSALS.get(suffix, "")


def write(motion: Motion, path: str | Path) -> None:
    """Write in the format that the extension names. The file appears whole or not at all."""
    path = Path(path)
    check_writable(path)
    _function(_WRITERS[path.suffix.lower()], "write")(motion, path)


def write_clips(clips: Sequence[Motion], path: Path) -> None:
    """Clips of one skeleton, in a format that holds several."""
    check_writable(path)
    _function(_WRITERS[path.suffix.lower()], "write_clips")(clips, path)


def as_html(motion: Motion) -> str:
    return str(_function("drawing", "as_html")(motion))


def check_writable(path: str | Path) -> None:
    suffix = Path(path).suffix.lower()
    if suffix not in _WRITERS:
        fault = f"Limbwise does not write {suffix} files." if suffix else "the name has no extension."
        raise LimbwiseError(f"{fault} End the name in one of {', '.join(_WRITERS)}.", path)
    if suffix == ".fbx":
        _function("fbx", "check_installed")(path)
    if Path(path).is_dir():
        raise LimbwiseError("this is a folder. Give the name of a file.", path)


def companions(path: str | Path) -> list[Path]:
    """The other files that a take's content depends on. None if they cannot be told; reading then says why."""
    file, _ = split_clip(path)
    if file.suffix.lower() not in (".amc", ".gltf", ".glb"):
        return []
    try:
        return list(_function(_READERS[file.suffix.lower()], "companions")(file))
    except (LimbwiseError, OSError):
        return []


def split_clip(path: str | Path) -> tuple[Path, str | None]:
    """`file.glb#Walk` as the file and the clip's name. Either may itself hold a `#`."""
    text = str(path)
    for index, letter in enumerate(text):
        if letter == "#" and (file := Path(text[:index])).suffix.lower() in _READERS and file.is_file():
            return (Path(path), None) if Path(path).exists() else (file, text[index + 1 :])
    return Path(path), None


def _read(spec: str | Path, joint_map: JointMap | None, *, posed: bool) -> list[Motion]:
    """With `posed`, a file without motion gives its rest pose, and is not refused."""
    path, wanted = split_clip(spec)
    suffix = path.suffix.lower()
    check_file(path)
    if suffix not in _READERS and suffix != ".asf":
        unknown = f"this is not a kind of motion file that Limbwise reads ({', '.join(_READERS)})."
        raise LimbwiseError(_REFUSALS.get(suffix, unknown), path)
    try:
        if suffix == ".npy":
            clips = [_function("humanml3d", "read")(path)]
        else:
            clips = _function(_READERS.get(suffix, "acclaim"), "read_clips")(path, joint_map, posed=posed)
    except LimbwiseError as error:
        error.path = error.path or path  # motion code knows no files
        raise
    return clips if wanted is None else named(clips, wanted, path)


def _function(module: str, name: str) -> Callable[..., Any]:
    function: Callable[..., Any] = getattr(import_module(f"{__name__}.{module}"), name)
    return function
