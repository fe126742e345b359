"""`limbwise ui`."""

import json
import signal
from contextlib import suppress
from pathlib import Path

import click

from limbwise.cli.options import json_option, workspace_option

PORT = click.IntRange(0, 65535)


@click.command()
@click.option("--mlflow-port", type=PORT, default=0, metavar="N", help="By default any free port.")
@click.option("--prefect-port", type=PORT, default=0, metavar="N", help="By default any free port.")
@click.option("--browser/--no-browser", default=True, help="Open the dashboards, or only print their addresses.")
@workspace_option
@json_option
def ui(mlflow_port: int, prefect_port: int, browser: bool, workspace: Path | None, as_json: bool) -> None:
    """Open the workspace's MLflow and Prefect dashboards, on loopback, until Ctrl-C."""
    import threading
    import webbrowser

    from limbwise.flows.dashboards import dashboards
    from limbwise.registry import find_workspace

    for number in (signal.SIGTERM, signal.SIGHUP):  # so that MLflow's server is not left behind
        signal.signal(number, signal.default_int_handler)
    with suppress(KeyboardInterrupt), dashboards(find_workspace(workspace), mlflow_port, prefect_port) as addresses:
        lines = [f"{name:8}{address}" for name, address in addresses.items()]
        click.echo(json.dumps(addresses) if as_json else "\n".join([*lines, "Ctrl-C stops them."]))
        for address in addresses.values() if browser else ():
            if address.startswith(("http://", "https://")):  # a team's MLflow can be a bare database
                webbrowser.open(address)
        threading.Event().wait()
