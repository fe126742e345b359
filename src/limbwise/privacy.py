"""Nothing calls home, and no password is shown."""

import os
import re

SILENCE = {
    "DO_NOT_TRACK": "1",
    "GX_ANALYTICS_ENABLED": "false",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",  # it prints the tracking URI, password and all
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
}


def silence_telemetry() -> None:
    """Call it before importing Prefect or MLflow, which read these settings once."""
    for name, value in SILENCE.items():
        os.environ.setdefault(name, value)


def without_credentials(text: str) -> str:
    """The text, with the user and password cut out of each URI in it."""
    return re.sub(r"://[^/\s]*@", "://", text)
