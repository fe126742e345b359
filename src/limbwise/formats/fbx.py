"""FBX, which Blender turns into GLB and back."""

import re
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from limbwise.atomic import replacing
from limbwise.errors import LimbwiseError
from limbwise.formats import blender, gltf_writer
from limbwise.formats.gltf import clips_of
from limbwise.formats.gltf_file import GltfFile
from limbwise.formats.limits import check_file
from limbwise.motion.joint_map import JointMap
from limbwise.motion.motion import Motion

_SIGNATURE = b"Kaydara FBX Binary  \0\x1a\0"
_ENDING = bytes.fromhex("f85a8c6adef5d97eece90ce3758f290b")
_OLDEST = 7100
_STOCK_NAME = re.compile(r"(?i)mixamo\.com|take ?\d*|unreal take|scene|anim(ation| ?stack)\d*")


def installed() -> bool:
    return blender.program() is not None


def check_installed(path: str | Path) -> None:
    if not installed():
        raise LimbwiseError(f"{blender.MISSING} Or write a .glb, which Unity, Unreal and Godot also import.", path)


def refusal(path: Path) -> str:
    """Why a file that may be sound is not read here, if it is not."""
    with path.open("rb") as file:
        head = file.read(len(_SIGNATURE) + 4)
    if not installed():
        return f"{blender.MISSING} Or export it as BVH or GLB."
    if not head.startswith(_SIGNATURE) or int.from_bytes(head[-4:], "little") < _OLDEST:
        return "Blender reads only binary FBX of 2011 or later, and this is not. Export it as BVH, GLB or binary FBX."
    return ""


def as_gltf(path: Path, *, self_contained: bool = False) -> GltfFile:
    """With its meshes and textures."""
    content = _converted(path, meshes=True, side_files=not self_contained)
    return GltfFile(path, content, self_contained=True)


def read_clips(path: Path, joint_map: JointMap | None, *, posed: bool) -> list[Motion]:
    status = path.stat()
    content = _take(path.absolute(), status.st_mtime_ns, status.st_size)
    clips = clips_of(GltfFile(path, content, self_contained=True), joint_map, posed=posed)
    # Exporters leave an empty take beside the real one, and give the real one a name that says nothing.
    clips = [clip for clip in clips if _moves(clip) or not _STOCK_NAME.fullmatch(clip.name)] or clips
    return [replace(clips[0], name="")] if len(clips) == 1 and _STOCK_NAME.fullmatch(clips[0].name) else clips


def write(motion: Motion, path: Path) -> None:
    write_clips([motion], path)


def write_clips(clips: Sequence[Motion], path: Path) -> None:
    """What a GLB of them would hold, at the rate of the first."""
    # Blender samples at whole rates: 12.5 fps is doubled, and 29.97 goes through as 30 and is slowed again.
    fps = clips[0].fps * next((times for times in (1, 2) if abs(clips[0].fps * times % 1 - 0.5) > 0.35), 1)
    pace = fps / round(fps)
    timed = [replace(clip, name=clip.name or "Take", fps=clip.fps / pace) for clip in clips]
    travel = np.max([np.abs(clip.translations - clip.skeleton.offsets).max(axis=(0, 2)) for clip in clips], axis=0)
    names = [name for name, metres in zip(clips[0].skeleton.names, travel, strict=True) if metres > 1e-4]
    with replacing(path) as draft:
        source = draft.with_suffix(".glb")
        source.write_bytes(gltf_writer.dumps(timed))
        blender.ask("glb_to_fbx", path, source=source, target=draft, fps=round(fps), pace=pace, travelling=names)


@lru_cache(maxsize=128)
def _take(path: Path, *version: int) -> bytes:
    """Remembered, because a library's files are read once to choose its rig and again to be put on it."""
    return _converted(path, meshes=False, side_files=False)


def _converted(path: Path, **options: bool) -> bytes:
    check_file(path)
    if reason := refusal(path):
        raise LimbwiseError(reason, path)
    with tempfile.TemporaryDirectory(prefix="limbwise-") as scratch:
        target = Path(scratch, "converted.glb")
        try:
            blender.ask("fbx_to_glb", path, source=path, target=target, **options)
        except LimbwiseError:
            if not path.read_bytes().endswith(_ENDING):
                reason = "the file is damaged: it is cut short, or was copied as text. Copy or export it again."
                raise LimbwiseError(reason, path) from None
            raise
        return target.read_bytes()


def _moves(clip: Motion) -> bool:
    return bool(max(np.ptp(clip.rotations, axis=0).max(), np.ptp(clip.translations, axis=0).max()) > 1e-4)
