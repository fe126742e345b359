"""`limbwise convert`"""

import json
import os
from pathlib import Path

import click

from limbwise.cli.options import json_option


@click.command()
@click.argument("source", metavar="IN", type=click.Path(path_type=Path))
@click.argument("target", metavar="OUT")
@click.option("--skeleton", metavar="FILE|NAME", help="Retarget onto the rig of this file, or onto `smpl`.")
@click.option("--character", metavar="FILE", help="Retarget onto this rigged GLB, FBX or BVH, and keep its meshes.")
@click.option("--format", "extension", metavar="EXT", help="For a folder: bvh (default), glb, fbx, npz, mp4 and so on.")
@click.option("--joint-map", type=click.Path(path_type=Path), help="A file that overrides what is detected of a rig.")
@click.option("--fps", type=float, help="Resample to this frame rate.")
@json_option
def convert(
    source: Path,
    target: str,
    skeleton: str | None,
    character: str | None,
    extension: str | None,
    joint_map: Path | None,
    fps: float | None,
    as_json: bool,
) -> None:
    """Convert a motion file, or a folder of them, to another format or rig.

    The extension of OUT chooses the format. FILE.glb#CLIP picks one clip. Without --skeleton, --character and --fps
    the joints, frames, units and axes stay as they are.
    """
    from tqdm import tqdm

    from limbwise.convert import Conversion, plan
    from limbwise.formats.joint_map import read_joint_map
    from limbwise.formats.limits import MAX_FPS

    if skeleton and character:
        raise click.UsageError("Give --skeleton or --character, not both.")
    if fps is not None and not 1 <= fps <= MAX_FPS:
        raise click.BadParameter(f"give a rate from 1 to {MAX_FPS}.", param_hint="--fps")
    suffix = f".{extension.lower().lstrip('.')}" if extension else None
    jobs = plan(source, Path(target), suffix, into_folder=target.endswith(("/", os.sep)))
    conversion = Conversion(skeleton, read_joint_map(joint_map) if joint_map else None, fps, character)
    results = list(tqdm(conversion.run(jobs), "Converting", len(jobs), unit="file", delay=1, leave=False, disable=None))

    written = [path for result in results for path in result.written]
    failed = [result for result in results if result.error]
    if as_json:
        rows = [
            {"source": result.source, "written": result.written, "error": result.error and str(result.error)}
            for result in results
        ]
        click.echo(json.dumps({"written": len(written), "failed": len(failed), "files": rows}, default=str, indent=1))
    elif written:
        click.echo(f"Wrote {written[0]}" if len(written) == 1 else f"Wrote {len(written):,} files to {target}")
    for result in failed:
        click.echo(f"Error: {result.error}", err=True)
    if failed and len(results) > 1:
        click.echo(f"{len(failed):,} of {len(results):,} files could not be converted.", err=True)
    if failed:
        raise click.exceptions.Exit(1)
