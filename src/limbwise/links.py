"""Symbolic links that let DVC watch files whose place differs from one machine to the next."""

import os
import shutil
from pathlib import Path

from limbwise.atomic import write_json
from limbwise.errors import LimbwiseError
from limbwise.fingerprints import PACKAGE
from limbwise.library_folder import check_library
from limbwise.params.library import NormaliseParams
from limbwise.workspace import Workspace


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
