"""Options that several commands share."""

from pathlib import Path

import click

workspace_option = click.option(
    "--workspace",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The workspace. By default the one that holds the current folder.",
)
model_option = click.option(
    "--model",
    "ref",
    metavar="REF",
    help="A model folder (with a slash in it), a version, an alias or a models:/ URI. By default the champion.",
)
device_option = click.option(
    "--device", default="auto", show_default=True, help="auto (CUDA when present), cpu, cuda or cuda:N."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
