"""Makes the model that is kept for a format version, from the synthetic starter library, and stores its outputs.

Usage: python tests/format/make.py

Run it once for each new format version. The folders of earlier versions stay as they are: users hold their like.
"""

import json
import shutil
import sys
import tempfile
from importlib import import_module
from pathlib import Path

import numpy as np

import limbwise
from limbwise.folder import FORMAT_VERSION
from limbwise.params.loading import preset_params
from limbwise.tasks.parent import parent
from limbwise.workspace import Workspace

STAGES = ("starter", "normalise", "limb_mask", "train_vqvae", "tokenise", "embed_text", "train_generator")
SIZES = {
    "starter": {"takes": 12},
    "normalise": {"mirror": False},
    "train_vqvae": {"steps": 300, "width": 12, "spatial_width": 4, "spatial_heads": 1, "codes": 16, "code_width": 8},
    "train_generator": {
        "steps": 300,
        "width": 8,
        "feed_forward": 16,
        "heads": 2,
        "local_heads": 2,
        "residual_width": 8,
    },
}
CALLS = [
    {"prompts": "a person walks forward", "seed": 0, "seconds": 1, "fps": 10, "greedy": True},
    {"prompts": "someone waves", "seed": 7, "seconds": 1, "fps": 10},
]


def main():
    target = Path(__file__).with_name(str(FORMAT_VERSION))
    if target.exists():
        sys.exit(f"{target} exists, and must stay as it is.")
    params = preset_params("smoke", SIZES)
    with tempfile.TemporaryDirectory() as scratch:
        workspace = Workspace(Path(scratch))
        parent(workspace, params)
        for name in STAGES:
            getattr(import_module(f"limbwise.tasks.{name}"), name).fn(workspace, params)
        shutil.copytree(workspace.model, target / "model")
    model = limbwise.load(target / "model", device="cpu")
    (target / "calls.json").write_text(json.dumps(CALLS, indent=1) + "\n")
    np.save(target / "positions.npy", np.float32([model.generate(**call)[0].positions for call in CALLS]))


if __name__ == "__main__":
    main()
