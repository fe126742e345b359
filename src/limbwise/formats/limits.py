"""How much a file may hold, and the checks that every reader starts with."""

from collections.abc import Sequence
from pathlib import Path

from limbwise.errors import LimbwiseError

MAX_BYTES = 2**30
MAX_JOINTS = 2_000
MAX_DEPTH = 256
MAX_CHARACTERS = 200
MAX_POSES = 20_000_000
"""Frames times joints in one file; each takes 96 bytes of memory."""
MAX_FPS = 10_000
MAX_VALUE = 1e12
"""Larger lengths and angles come from damage, and would overflow single precision once squared and summed."""

_LFS_POINTER = b"version https://git-lfs.github.com/spec/"


def check_file(path: Path, *, allow_empty: bool = False) -> None:
    """Refuse what cannot hold data in any format."""
    if not path.is_file():
        raise LimbwiseError("this is not a file." if path.exists() else "no such file.", path)
    size = path.stat().st_size
    if size == 0 and not allow_empty:
        raise LimbwiseError("the file is empty. Copy or export it again.", path)
    if size > MAX_BYTES:
        raise LimbwiseError(f"the file is over the limit of {MAX_BYTES >> 20:,} MB. Split it into parts.", path)
    with path.open("rb") as file:
        if _LFS_POINTER in file.read(64):
            raise LimbwiseError("this is a Git LFS pointer, not the file itself. Run `git lfs pull`.", path)


def check_tree(parents: Sequence[int], path: Path) -> None:
    """`parents` come before their children."""
    if len(parents) > MAX_JOINTS:
        raise LimbwiseError(f"the skeleton is over the limit of {MAX_JOINTS:,} joints. Export fewer.", path)
    depths: list[int] = []
    for parent in parents:
        depths.append(depths[parent] + 1 if parent >= 0 else 1)
    if max(depths, default=0) > MAX_DEPTH:
        raise LimbwiseError(f"joints are nested deeper than the limit of {MAX_DEPTH}. Export fewer.", path)


def check_frames(frames: float, joints: int, path: Path, line: int | None = None) -> None:
    if frames * joints > MAX_POSES:
        raise LimbwiseError(
            f"{frames:,.0f} frames of {joints} joints are over the limit of {MAX_POSES // joints:,} frames. "
            "If the take is really so long, split it into parts.",
            path,
            line,
        )
