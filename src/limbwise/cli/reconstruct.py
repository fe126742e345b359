"""`limbwise reconstruct`"""

import json
from pathlib import Path

import click

from limbwise.cli.options import device_option, json_option, model_option, workspace_option


@click.command()
@click.argument("take", type=click.Path(path_type=Path))
@click.option("-o", "--output", required=True, type=click.Path(path_type=Path), help="Its extension is the format.")
@model_option
@click.option("--joint-map", type=click.Path(path_type=Path), help="Overrides what is detected of the take's rig.")
@workspace_option
@device_option
@json_option
def reconstruct(
    take: Path,
    output: Path,
    ref: str | None,
    joint_map: Path | None,
    workspace: Path | None,
    device: str,
    as_json: bool,
) -> None:
    """Send a take through the tokeniser and back, to see what it loses."""
    from limbwise import formats
    from limbwise.convert import check_inputs_kept
    from limbwise.formats.joint_map import read_joint_map
    from limbwise.registry import resolve

    formats.check_writable(output)
    overrides = None if joint_map is None else read_joint_map(joint_map)
    motion = formats.read(take, overrides)
    check_inputs_kept([take], [output])
    source = resolve(ref, workspace)

    from limbwise.api import Model

    result = Model.from_folder(source.folder, device).reconstruct(motion, overrides)
    result.motion.save(output)
    errors = {"joint_error_mm": 1000 * result.joint_error, "with_travel_mm": 1000 * result.error_with_travel}
    if as_json:
        click.echo(json.dumps({"model": source.description, "file": str(output)} | errors, indent=1))
    else:
        click.echo(f"Model: {source.description}", err=True)
        click.echo(
            "{}: joints are {:.0f} mm off around the hips, {:.0f} mm with travel".format(output, *errors.values())
        )
