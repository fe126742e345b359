"""`limbwise studio`"""

import os
from pathlib import Path

import click

from limbwise.cli.options import device_option, model_option, workspace_option


@click.command()
@model_option
@click.option("--port", default=8420, show_default=True, type=click.IntRange(0, 65535), help="0 takes any free port.")
@click.option(
    "--host",
    default="127.0.0.1",
    show_default=True,
    help="The address to listen on. Any but loopback needs a token in LIMBWISE_STUDIO_TOKEN.",
)
@workspace_option
@device_option
def studio(ref: str | None, port: int, host: str, workspace: Path | None, device: str) -> None:
    """Type a prompt in a browser, watch it and download it. It also serves an HTTP API."""
    from limbwise.studio.guards import TOKEN_VARIABLE, Access
    from limbwise.studio.server import serve

    access = Access(host, os.environ.get(TOKEN_VARIABLE) or None)
    serve(ref, workspace, device, access, port, lambda url: click.echo(f"Studio: {url}  (Ctrl+C stops it)"))
