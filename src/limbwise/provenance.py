"""Where a run comes from: its commit, its DVC experiment and the hashes of its data."""

import os
from dataclasses import asdict
from importlib import metadata
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from limbwise.git import git
from limbwise.model.clip_files import revision
from limbwise.params import Params
from limbwise.workspace import Workspace

RUN_ID = "LIMBWISE_RUN_ID"
"""The variable that tells `register` the pipeline's MLflow run."""


def home_of(workspace: Workspace) -> Workspace:
    """The workspace that keeps the stores. `dvc exp run --temp` runs the stages in a passing copy of it."""
    root = Path(os.environ.get("DVC_ROOT", workspace.root)).resolve()
    return Workspace(root) if workspace.root.is_relative_to(root / ".dvc") else workspace


def experiment() -> str | None:
    """The DVC experiment that is running, if any."""
    return os.environ.get("DVC_EXP_NAME") or os.environ.get("DVC_EXP_BASELINE_REV")


def commit(workspace: Workspace) -> str | None:
    if baseline := os.environ.get("DVC_EXP_BASELINE_REV"):
        return baseline
    return git(workspace.root, "rev-parse", "--verify", "--quiet", "HEAD", check=False) or None


def locked_stages(workspace: Workspace) -> dict[str, Any]:
    """`dvc.lock`'s record of each stage: `deps`, `params` and `outs`, with hashes."""
    lock = workspace.root / "dvc.lock"
    return dict((YAML(typ="safe").load(lock) or {}).get("stages", {})) if lock.is_file() else {}


def recordable(params: Params) -> dict[str, dict[str, Any]]:
    """Each section's settings, without the servers' addresses, which may hold passwords."""
    sections = asdict(params)
    del sections["register"]["tracking_uri"], sections["register"]["prefect_url"]
    return sections


def origin(workspace: Workspace, params: Params) -> dict[str, Any]:
    """What made the workspace's model, as JSON."""
    head = commit(home_of(workspace))
    edited = experiment() or git(workspace.root, "status", "--porcelain", "params.yaml", check=False)
    return {
        "name": params.register.name,
        "preset": params.register.preset,
        "limbwise": metadata.version("limbwise"),
        "commit": head,
        "params_committed": bool(head) and not edited,
        "experiment": experiment(),
        "text_encoder": {"name": params.embed_text.encoder, "revision": revision(params.embed_text)},
        "params": recordable(params),
    }
