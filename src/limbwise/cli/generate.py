"""`limbwise generate`"""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from limbwise.cli.options import device_option, json_option, workspace_option
from limbwise.errors import LimbwiseError

model_option = click.option(
    "--model",
    "ref",
    metavar="REF",
    help="A model folder (with a slash in it), a version, an alias or a models:/ URI. By default the champion.",
)


@click.command()
@click.argument("text", required=False)
@click.option("-o", "--output", required=True, type=click.Path(path_type=Path), help="A file; with --prompts a folder.")
@click.option("--prompts", type=click.Path(path_type=Path), help="A prompt on each line, or a table: name,prompt.")
@click.option("--format", "suffix", metavar="EXT", help="Of the files that --prompts makes.  [default: bvh]")
@model_option
@click.option("--seed", type=int, help="The same seed repeats a motion. By default a random one, which is printed.")
@click.option("--seconds", type=float, help="How long the motion lasts. By default the model decides.")
@click.option("--count", default=1, help="Variations of each prompt: NAME_0, NAME_1 and so on.")
@click.option("--greedy", is_flag=True, help="Take the likeliest motion instead of sampling one.")
@click.option("--guidance", type=float, help="Higher follows the text more closely, with less variety; 1 is none.")
@click.option("--fps", type=float, help="By default the library's frame rate.")
@workspace_option
@device_option
@json_option
def generate(
    text: str | None,
    output: Path,
    prompts: Path | None,
    suffix: str | None,
    ref: str | None,
    seed: int | None,
    count: int,
    fps: float | None,
    workspace: Path | None,
    device: str,
    as_json: bool,
    **options: Any,
) -> None:
    """Animate a sentence. The output's extension chooses the format: .bvh, .glb, .npz or .gif."""
    from limbwise.atomic import write_json
    from limbwise.formats import check_writable
    from limbwise.prompts import numbered, read_prompts
    from limbwise.registry import resolve
    from limbwise.request import Request, seeds_for

    if text is not None and prompts is None:
        if suffix is not None:
            raise click.UsageError("--format goes with --prompts; a single file's extension chooses its format.")
        check_writable(output)
        folder, suffix = output.parent, output.suffix
        jobs = numbered(output.stem, Request(text, seeds_for([text], seed)[0], **options), count)
    elif prompts is not None and text is None:
        folder, suffix = output, f".{(suffix or 'bvh').lstrip('.').lower()}"
        if folder.is_file():
            raise LimbwiseError("is a file; with --prompts the output is a folder", folder)
        jobs = read_prompts(prompts, seed, count, **options)
        check_writable(folder / f"{jobs[0].name}{suffix}")
    else:
        raise click.UsageError("Give either a sentence or --prompts FILE.")
    source = resolve(ref, workspace)

    from limbwise.api import Model

    model = Model.from_folder(source.folder, device)
    for job in jobs:
        try:
            model.check(job.request)
        except LimbwiseError as error:
            raise LimbwiseError(error.reason, error.path or prompts, job.line) from error
    click.echo(f"Model: {source.description}", err=True)
    made: list[dict[str, Any]] = []
    motions = model.animate([job.request for job in jobs], fps, lambda far: click.echo(f"Note: {far}", err=True))
    for job, motion in zip(jobs, motions, strict=True):
        path = folder / f"{job.name}{suffix}"
        motion.save(path)
        made.append({"file": path.name, **asdict(job.request), "frames": len(motion), "fps": motion.fps})
        if not as_json:
            click.echo(f"{path}: {motion.seconds:.1f} s, seed {job.request.seed}")
    manifest = {"model": source.description, "folder": str(folder), "motions": made}
    if prompts is not None:
        write_json(folder / "manifest.json", manifest)
    if as_json:
        click.echo(json.dumps(manifest, indent=1))
