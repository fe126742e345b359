"""Type a sentence, get character animation, from a model trained on your own motion capture."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from limbwise.errors import LimbwiseError

if TYPE_CHECKING:
    from limbwise.api import Model
    from limbwise.character import Character
    from limbwise.motion.motion import Motion
    from limbwise.motion.skeleton import Skeleton

__all__ = ["Character", "LimbwiseError", "Model", "Motion", "Skeleton", "load", "read"]

_TYPES = {
    "Character": "limbwise.character",
    "Model": "limbwise.api",
    "Motion": "limbwise.motion.motion",
    "Skeleton": "limbwise.motion.skeleton",
}


def __getattr__(name: str) -> Any:
    """The types load on first use, so that importing the package loads neither NumPy nor torch."""
    if name not in _TYPES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_TYPES[name]), name)


def load(ref: str | int | Path | None = None, workspace: str | Path | None = None, device: str = "auto") -> "Model":
    """Open a model folder, or a version, alias or `models:/` URI of a workspace; by default its champion."""
    from limbwise.api import Model
    from limbwise.registry import resolve

    name = str(ref.absolute()) if isinstance(ref, Path) else None if ref is None else str(ref)
    return Model.from_folder(resolve(name, None if workspace is None else Path(workspace)).folder, device)


def read(path: str | Path) -> "Motion":
    """A motion file, in metres with Y up."""
    from limbwise import formats

    return formats.read(Path(path))
