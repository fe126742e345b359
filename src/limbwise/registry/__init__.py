"""Finding a model by its REF: a path, a version number, an alias or a `models:/` URI."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from limbwise.atomic import replacing
from limbwise.errors import LimbwiseError
from limbwise.workspace import Workspace

CHAMPION = "champion"
CHALLENGER = "challenger"


@dataclass(frozen=True)
class Resolved:
    folder: Path
    description: str
    """Which model it is, and whether a newer one waits."""


def resolve(ref: str | None = None, workspace: Path | None = None) -> Resolved:
    """By default the workspace's champion. MLflow is imported only when `ref` is not a path."""
    ref = CHAMPION if ref is None else ref
    if is_path(ref):
        folder = Path(ref).expanduser()
        if not folder.is_dir():
            raise LimbwiseError("there is no model folder here. `limbwise models export` makes one.", ref)
        return Resolved(folder, ref)

    from limbwise.registry.store import Registry

    try:
        registry = Registry.of(find_workspace(workspace))
        version = registry.find(ref)
    except LimbwiseError as error:
        if ref and Path(ref).is_dir():
            raise LimbwiseError(f"`{ref}` names no registered model. For the folder, write ./{ref}") from error
        raise
    return Resolved(registry.folder(version), registry.describe(version))


def export(ref: str, target: Path, workspace: Path | None = None) -> Resolved:
    """Copy a model to a new or empty folder."""
    if os.path.lexists(target) and (not target.is_dir() or any(target.iterdir())):
        raise LimbwiseError("already exists, and nothing is overwritten. Name a new or empty folder.", target)
    model = resolve(ref, workspace)
    if not any(model.folder.glob("*.safetensors")):
        raise LimbwiseError("is not a model folder: it holds no weights.", model.folder)
    if target.resolve().is_relative_to(model.folder.resolve()):
        raise LimbwiseError("is inside the model's own folder. Name another.", target)
    with replacing(target.resolve()) as draft:
        shutil.copytree(model.folder, draft, copy_function=shutil.copyfile)
    return model


def find_workspace(given: Path | None = None) -> Workspace:
    """The workspace that holds `given`, or else the current folder."""
    start = (given or Path.cwd()).resolve()
    for folder in (start, *start.parents):
        if Workspace(folder).params.is_file() and (folder / ".dvc/stage.sh").is_file():
            return Workspace(folder)
    raise LimbwiseError(
        "is not in a Limbwise workspace. Name one with --workspace, give the path of a model folder, "
        "or make a workspace with `limbwise init`.",
        start,
    )


def is_path(ref: str) -> bool:
    return not ref.startswith("models:") and (ref in (".", "..") or "/" in ref or os.sep in ref)
