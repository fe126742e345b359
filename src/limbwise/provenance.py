"""Where a run comes from: its commit, its DVC experiment and the hashes of its data."""

import os
import subprocess
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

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
    command = ["git", "rev-parse", "--verify", "--quiet", "HEAD"]
    return subprocess.run(command, cwd=workspace.root, capture_output=True, text=True).stdout.strip() or None


def locked_stages(workspace: Workspace) -> dict[str, Any]:
    """`dvc.lock`'s record of each stage: `deps`, `params` and `outs`, with hashes."""
    lock = workspace.root / "dvc.lock"
    return dict((YAML(typ="safe").load(lock) or {}).get("stages", {})) if lock.is_file() else {}
