"""A library's folder as a workspace sees it, before any take is read."""

import json
import os
from itertools import chain
from pathlib import Path

from ruamel.yaml import YAML

from limbwise.errors import LimbwiseError
from limbwise.workspace import Workspace


def check_library(library: Path, root: Path) -> None:
    """A quick look, which reads no file."""
    from limbwise.formats import MOTION_SUFFIXES, REFUSED_SUFFIXES

    if not library.is_dir():
        raise LimbwiseError("there is no such folder. A library is a folder of motion files.", library)
    if root.resolve().is_relative_to(library):
        raise LimbwiseError("holds the workspace, but a library is never written to. Keep them apart.", library)
    seen = set()
    for _, _, names in chain.from_iterable(map(os.walk, watched_folders(library))):
        seen |= {Path(name).suffix.lower() for name in names}
        if seen & MOTION_SUFFIXES:
            return
    if refused := sorted(seen & set(REFUSED_SUFFIXES)):
        raise LimbwiseError(f"holds only {refused[0]} files, which are not read. Export them as BVH or glTF.", library)
    raise LimbwiseError(f"holds no motion files ({', '.join(sorted(MOTION_SUFFIXES))}). Name their folder.", library)


def watched_folders(library: Path) -> list[Path]:
    """The library, then its links to folders outside it. DVC looks behind such a link only if it is named."""
    found = [library]
    for folder, folders, _ in os.walk(library, followlinks=True):
        for path in sorted(Path(folder, name) for name in folders):
            known = path.is_symlink() and any(path.resolve().is_relative_to(each.resolve()) for each in found)
            if known or path.name.startswith("."):
                folders.remove(path.name)
            elif path.is_symlink():
                found.append(path)
    return found


def dependencies(library: Path) -> list[str]:
    """`watched_folders` as `dvc.yaml` names them."""
    parts = (folder.relative_to(library).as_posix().replace("${", r"\${") for folder in watched_folders(library))
    return [Path("${normalise.library}", part).as_posix() for part in parts]


def listed(texts: list[str]) -> str:
    """As items of a YAML list in brackets."""
    return json.dumps(texts, ensure_ascii=False)[1:-1]


def check_watched(workspace: Workspace, library: Path) -> None:
    """Refuse a linked folder whose changes would train nothing again."""
    pipeline = workspace.root / "dvc.yaml"
    named = YAML(typ="safe").load(pipeline)["stages"]["normalise"]["deps"]
    if missing := [each for each in dependencies(library)[1:] if each not in named]:
        reason = "the library links to a folder, and DVC sees changes there only if the link is named"
        raise LimbwiseError(f"{reason}. Add to the `deps` of `normalise`: {listed(missing)}", pipeline)
