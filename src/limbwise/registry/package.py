"""What a version holds: the model folder, with its card and origin, and the files that make it an MLflow pyfunc."""

import json
import shutil
import warnings
import zipfile
from collections.abc import Mapping
from importlib import metadata
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from limbwise import provenance
from limbwise.atomic import write_json, write_text
from limbwise.fingerprints import PACKAGE
from limbwise.registry.card import model_card
from limbwise.workspace import Workspace

CARD = "card.md"
REQUIREMENTS = (
    "array-api-compat",
    "charset-normalizer",
    "huggingface-hub",
    "mlflow",
    "numpy",
    "open-clip-torch",
    "pandas",
    "pydantic",
    "safetensors",
    "scipy",
    "torch",
    "torchvision",
    "tqdm",
)
"""Of serving. Limbwise itself travels with the model, so that no package index is asked for that name."""


def package(workspace: Workspace, origin: Mapping[str, Any], target: Path) -> str:
    """Fill the empty folder `target` from the workspace's model. Gives the card."""
    save_pyfunc(workspace.model, target)
    write_json(target / "origin.json", origin)
    stages = {name: entry for name, entry in provenance.locked_stages(workspace).items() if name != "register"}
    YAML().dump({"schema": "2.0", "stages": stages}, target / "dvc.lock")  # `register`'s entry is the last run's
    metrics = workspace.reports / "metrics.json"
    card = model_card(workspace.model, origin, json.loads(metrics.read_bytes()) if metrics.is_file() else {})
    write_text(target / CARD, card)
    return card


def save_pyfunc(model: Path, target: Path) -> None:
    """A copy of a model folder that MLflow can load too."""
    import mlflow.pyfunc

    from limbwise.serving import signature

    with warnings.catch_warnings(action="ignore"):  # that there is no input example, which it would run the model on
        mlflow.pyfunc.save_model(
            target,
            python_model=PACKAGE / "registry/pyfunc.py",
            signature=signature(),
            pip_requirements=[f"{name}=={metadata.version(name).partition('+')[0]}" for name in REQUIREMENTS],
            uv_project_path=target,  # or it copies the lock of whatever project is in the current folder
        )
    shutil.copytree(model, target, copy_function=shutil.copyfile, dirs_exist_ok=True)
    with zipfile.ZipFile(target / "limbwise.zip", "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for folder in ("", "formats", "model", "motion"):
            for path in sorted((PACKAGE / folder).glob("*.py")):
                archive.write(path, Path("limbwise", folder, path.name))
