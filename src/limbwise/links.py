"""Symbolic links that let DVC watch files whose place differs from one machine to the next."""

import json
import os
import shutil
from itertools import chain
from pathlib import Path

from ruamel.yaml import YAML

from limbwise.atomic import write_json
from limbwise.errors import LimbwiseError
from limbwise.params.library import NormaliseParams
from limbwise.workspace import Workspace

PACKAGE = Path(__file__).resolve().parent


def locate(workspace: Workspace, settings: NormaliseParams) -> None:
    """The `locate` stage. It also refuses wrong paths, about which DVC would say less."""
    if not workspace.uses_starter(settings.library):
        check_library(_existing(workspace, "library", settings.library), workspace.root)
    watched = []
    if settings.joint_map:
        watched.append(_existing(workspace, "joint_map", settings.joint_map))
    if settings.skeleton and settings.skeleton.lower() != "smpl":
        from limbwise.formats import companions, split_clip

        file, clip = split_clip(workspace.root / settings.skeleton)
        skeleton = file.resolve() if clip else _existing(workspace, "skeleton", settings.skeleton)
        watched += [skeleton, *companions(skeleton)]

    link_package(workspace)
    rig = workspace.state / "rig"
    shutil.rmtree(rig, ignore_errors=True)
    rig.mkdir()
    (rig / "README").write_text("Links to the joint map and the skeleton of params.yaml, for DVC to watch.\n")
    for number, path in enumerate(watched):
        link(rig / f"{number}-{path.name}", path, workspace)
    write_json(workspace.state / "located.json", {"joint_map": settings.joint_map, "skeleton": settings.skeleton})


def link_package(workspace: Workspace) -> None:
    path = workspace.state / "package"
    if path.resolve() != PACKAGE:
        if path.is_dir() and not path.is_symlink():  # a copy of the workspace followed the link
            shutil.rmtree(path)
        link(path, PACKAGE, workspace)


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


def _existing(workspace: Workspace, key: str, value: str) -> Path:
    path = workspace.root / value
    if path.is_dir() if key == "library" else path.is_file():
        return path.resolve()
    if "\\" in value:
        mend = "Write / between folders: DVC takes a backslash for part of a name."
    elif value.startswith("~"):
        mend = "Write the path in full: DVC does not expand ~."
    else:
        mend = "Give its path in full or from the workspace, in the same letter case."
    kind = "folder" if key == "library" else "file"
    raise LimbwiseError(f"`normalise.{key}` is `{value}`, but there is no such {kind}. {mend}", workspace.params)


def link(path: Path, target: Path, workspace: Workspace) -> None:
    """A link within the workspace is relative, so that it survives a move."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    inside = target.is_relative_to(workspace.root.resolve())
    path.symlink_to(os.path.relpath(target, path.parent.resolve()) if inside else target)
