"""The `parent` stage: a copy of the model that training starts from. With none, it imports nothing heavy."""

import shutil
from pathlib import Path
from typing import NamedTuple

from limbwise import registry
from limbwise.atomic import replacing, write_text
from limbwise.errors import LimbwiseError
from limbwise.lineage import Lineage
from limbwise.links import link
from limbwise.params import Params
from limbwise.registry.store import Registry, Version, digest
from limbwise.workspace import Workspace

FILES = ("tokeniser.json", "tokeniser.safetensors", "generator.json", "generator.safetensors")


class Found(NamedTuple):
    folder: Path
    name: str
    watched: Path | None
    """A file that changes when the REF comes to mean another model."""


def parent(workspace: Workspace, params: Params) -> None:
    watched = None
    if params.parent.model is None:
        write_text(workspace.parent / "README", "Empty, as `parent.model` is not set: training starts from scratch.\n")
    else:
        watched = _fetch(str(params.parent.model), workspace, params)
    if watched:
        link(workspace.state / "parent", watched, workspace)
    else:
        write_text(workspace.state / "parent", "Where `parent.model` can change, this is a link for DVC to watch.\n")


def _fetch(ref: str, workspace: Workspace, params: Params) -> Path | None:
    from limbwise.tasks.dataset import Dataset
    from limbwise.tasks.parent_fit import check_fit

    dataset = Dataset(workspace.normalised)
    found = _folder(ref, workspace) if registry.is_path(ref) else _version(ref, workspace, dataset.digests(["train"]))
    check_fit(found.folder, dataset.codec, params.embed_text, workspace)
    lineage = Lineage.read(found.folder)
    with replacing(workspace.parent) as draft:
        lineage.child(digest(found.folder)).save(draft)
        for name in FILES:
            shutil.copyfile(found.folder / name, draft / name)
    print(f"Training starts from {found.name}, with its sizes.")
    if known := lineage.takes & dataset.digests(["val", "test"]):
        print(f"It has trained on {len(known)} of this library's held-out takes, which cannot judge it.")
    return found.watched


def _folder(ref: str, workspace: Workspace) -> Found:
    folder = registry.resolve(str(workspace.root / Path(ref).expanduser())).folder  # maybe a link, which can move
    if folder.resolve() in (workspace.model.resolve(), workspace.parent.resolve()):
        reason = f"`parent.model` is {ref}, which the pipeline replaces. Name a version, or a copy of the folder."
        raise LimbwiseError(reason, workspace.params)
    return Found(folder, ref, folder / "generator.safetensors")


def _version(ref: str, workspace: Workspace, takes: set[str]) -> Found:
    store = Registry.of(workspace)
    version, watched = store.find(ref), None
    if ref.rstrip("/").rpartition("/")[2].lower().removeprefix("v") != str(version.number):  # an alias, which can move
        if store.tracking.team_uri:
            raise LimbwiseError(
                f"`parent.model` is `{ref}`, but DVC cannot see an alias move in a team's registry. "
                f"Write the version that it now names: models:/{version.name}/{version.number}",
                workspace.params,
            )
        version, watched = _before(takes, version, store), store.tracking.database
    return Found(store.folder(version), f"{version.name} version {version.number}", watched)


def _before(takes: set[str], version: Version, store: Registry) -> Version:
    """A version that was fine-tuned on all of these takes already stands for the one that it started from.

    Otherwise each promotion would move the alias, and start another training with nothing new to learn.
    """
    lineage = Lineage.read(store.folder(version))
    earlier = store.holding(lineage.parents[0]) if lineage.parents and takes <= lineage.takes else None
    return _before(takes, earlier, store) if earlier else version
