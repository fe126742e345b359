"""Choosing among the clips of one file."""

from pathlib import Path

from limbwise.errors import LimbwiseError
from limbwise.motion.motion import Motion


def named(clips: list[Motion], name: str, path: Path) -> list[Motion]:
    """The clips of that name; failing that, of that name in another letter case."""
    for spelling in (str, str.casefold):
        if chosen := [clip for clip in clips if spelling(clip.name) == spelling(name)]:
            return chosen
    known = f"Its clips are {_listed(clips)}." if clips[0].name else "Leave the name out: it holds a single take."
    raise LimbwiseError(f"the file has no clip named {name!r}. {known}", path)


def only(clips: list[Motion], path: str | Path) -> Motion:
    if len(clips) > 1:
        example = f"{Path(path).name}#{clips[0].name}"
        raise LimbwiseError(f"the file holds {len(clips)} clips ({_listed(clips)}). Name one, as in {example}", path)
    return clips[0]


def of_one_skeleton(clips: list[Motion]) -> list[Motion]:
    """Those with the joints of the first."""
    first = clips[0].skeleton
    return [clip for clip in clips if (clip.skeleton.names, clip.skeleton.parents) == (first.names, first.parents)]


def _listed(clips: list[Motion]) -> str:
    return ", ".join(clip.name for clip in clips[:12]) + (", ..." if len(clips) > 12 else "")
