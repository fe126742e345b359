"""Where a training stage keeps its checkpoint: outside DVC's outputs, which are deleted before a stage runs."""

import hashlib
import json
import shutil
from dataclasses import asdict
from pathlib import Path

import torch

from limbwise.digests import digest_files
from limbwise.fingerprints import code_of
from limbwise.model.checkpoint import Checkpoint
from limbwise.params import Params
from limbwise.workspace import Workspace


def checkpoint_for(stage: str, workspace: Workspace, params: Params, *inputs: Path) -> Checkpoint:
    """Named after the stage's settings, its code and the folders that it reads, so that no other training finds it."""
    data = digest_files(sorted(path for folder in inputs for path in folder.rglob("*") if path.is_file()))
    described = [asdict(getattr(params, stage)), params.parent.model is None, code_of(stage), torch.__version__, data]
    key = hashlib.sha256(json.dumps(described).encode())
    own = workspace.state / "checkpoints" / stage / f"{key.hexdigest()[:32]}.safetensors"

    for draft in own.parent.glob(".partial-*"):  # of a run that was killed while it wrote
        shutil.rmtree(draft)
    # The newest of the others stays, so that a brief try with other settings does not cost a long training.
    others = sorted(set(own.parent.glob("*.safetensors")) - {own}, key=lambda path: path.stat().st_mtime_ns)
    for path in others[:-1]:
        path.unlink()
    return Checkpoint(own, params.compute.checkpoint_seconds)
