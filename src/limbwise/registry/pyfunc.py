"""The script that MLflow keeps in a model's folder, and runs to load it."""

import sys
from importlib.util import find_spec
from pathlib import Path

from mlflow.models import set_model

FOLDER = Path(__file__).parent
if find_spec("limbwise") is None:
    sys.path.append(str(FOLDER / "limbwise.zip"))

from limbwise.serving import ServedModel  # noqa: E402

set_model(ServedModel(FOLDER))
