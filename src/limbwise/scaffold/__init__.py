"""The files that make a folder a workspace."""

import os
import shutil
from pathlib import Path

from ruamel.yaml import YAML

from limbwise.atomic import write_text
from limbwise.errors import LimbwiseError
from limbwise.git import commit, git
from limbwise.library_folder import check_library, dependencies, listed
from limbwise.params import Params
from limbwise.params.loading import preset_params
from limbwise.params.writing import dump_params

TEMPLATES = {
    ".dvc/.gitignore": "dvc.gitignore",
    ".dvc/config": "dvc.config",
    ".dvc/stage.sh": "stage.sh",
    ".dvcignore": "workspace.dvcignore",
    "dvc.yaml": "pipeline.yaml",
}


def template(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


def workspace_files(params: Params) -> dict[str, str]:
    """The text of each file by its path, apart from `.gitignore`, which a workspace shares with its owner."""
    return {path: template(name) for path, name in TEMPLATES.items()} | {"params.yaml": dump_params(params)}


def create_workspace(
    root: Path, *, data: Path | None = None, preset: str = "cpu", skeleton: str | None = None, name: str | None = None
) -> Params:
    """Make `root` a workspace and a git repository. Everything is checked before anything is written."""
    root = root.resolve()
    normalise = {}
    if data is not None:
        normalise["library"] = _library(data, root)
    if skeleton is not None:
        normalise["skeleton"] = _skeleton(skeleton, root)
    name = root.name.translate(str.maketrans(":@", "--")) if name is None else name
    params = preset_params(preset, {"normalise": normalise, "register": {"name": name}})
    files = workspace_files(params)
    if data is not None:
        named = dependencies(root / params.normalise.library)
        files["dvc.yaml"] = files["dvc.yaml"].replace(listed(named[:1]), listed(named))

    if root.exists() and not root.is_dir():
        raise LimbwiseError("is a file. Name a new folder for the workspace.", root)
    for path in ("params.yaml", *files):
        if os.path.lexists(root / path):
            raise LimbwiseError(f"already holds {path}, and nothing is overwritten. Name a new folder.", root)
    stages = YAML(typ="safe").load(files["dvc.yaml"])["stages"].values()
    outputs = [out for stage in stages for out in stage["outs"] if isinstance(out, str)]
    for path in (*outputs, "reports", "mlruns"):
        if (root / path).exists():
            raise LimbwiseError(f"already holds {path}, which the pipeline would replace. Name a new folder.", root)
    if shutil.which("git") is None:
        raise LimbwiseError("DVC needs git, which is not on PATH. Install git.")

    for path, text in files.items():
        write_text(root / path, text)
    with (root / ".gitignore").open("a", encoding="utf-8") as ignore:
        ignore.write(("\n" if ignore.tell() else "") + template("workspace.gitignore"))
    if not (root / ".git").exists():  # a repository of the user's gets no commit from us
        git(root, "init")
        commit(root, "Start a Limbwise workspace", [*files, ".gitignore"])  # for `dvc exp run` to compare with
    return params


def _setting(path: Path, root: Path) -> str:
    """A path inside the workspace is kept relative, so that the two can move together."""
    return (path.relative_to(root) if path.is_relative_to(root) else path).as_posix()


def _library(data: Path, root: Path) -> str:
    library = data.expanduser().resolve()
    check_library(library, root)
    return _setting(library, root)


def _skeleton(skeleton: str, root: Path) -> str:
    from limbwise.formats import split_clip

    if skeleton.lower() == "smpl":
        return "smpl"
    path, clip = split_clip(Path(skeleton).expanduser())
    if not path.is_file():
        raise LimbwiseError("there is no such file. --skeleton takes a motion file, or `smpl`.", skeleton)
    return _setting(path.resolve(), root) + (f"#{clip}" if clip else "")
