"""The workspace's MLflow and Prefect dashboards, on loopback."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import chdir, contextmanager

from limbwise.errors import LimbwiseError
from limbwise.flows import unfinished
from limbwise.flows.server import HOST, connected, listen, origin
from limbwise.params.loading import load_params
from limbwise.privacy import without_credentials
from limbwise.registry.tracking import Tracking, sqlite_uri
from limbwise.workspace import Workspace


@contextmanager
def dashboards(workspace: Workspace, mlflow_port: int, prefect_port: int) -> Iterator[dict[str, str]]:
    """Yields the address of each. Where the workspace uses a team's server, that is the address, and none starts."""
    settings = load_params(workspace.params).register
    tracking = Tracking(workspace, settings)
    with (
        chdir(workspace.root),
        connected(workspace, settings, "dashboard", prefect_port) as prefect,
        _mlflow(tracking, mlflow_port) as mlflow,
    ):
        unfinished.sweep(tracking)
        yield {"MLflow": mlflow, "Prefect": prefect}


@contextmanager
def _mlflow(tracking: Tracking, port: int) -> Iterator[str]:
    if tracking.team_uri:
        yield without_credentials(tracking.team_uri)
        return
    with listen(port) as listener:  # MLflow's command takes a number, not a socket
        address, port = origin(listener), listener.getsockname()[1]
    with tracking.reaching():  # opening the database also points it at the workspace's present place
        experiment = tracking.experiment()
    options = {
        "backend-store-uri": sqlite_uri(tracking.database),
        "default-artifact-root": tracking.artifacts.as_uri(),
        "host": HOST,
        "port": port,
        "workers": 1,
    }
    command = [sys.executable, "-P", "-m", "mlflow", "server", "--no-serve-artifacts"]
    command += [f"--{name}={value}" for name, value in options.items()]
    environment = os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}  # several processes that nothing uses
    path = tracking.workspace.state / "mlflow-ui.log"
    with path.open("w") as log, subprocess.Popen(command, env=environment, stdout=log, stderr=log) as server:
        try:
            while not _answers(port):
                if server.poll() is not None:
                    raise LimbwiseError("MLflow's dashboard did not start. This log says why.", path)
                time.sleep(0.2)
            yield f"{address}/#/experiments/{experiment}/runs"
        finally:
            server.terminate()


def _answers(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0
