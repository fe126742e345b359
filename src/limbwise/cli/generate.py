"""`limbwise generate`"""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

import limbwise
from limbwise.cli.options import device_option, json_option, model_option, workspace_option
from limbwise.errors import LimbwiseError


@click.command()
@click.argument("text", required=False)
@click.option("-o", "--output", required=True, type=click.Path(path_type=Path), help="A file; with --prompts a folder.")
@click.option("--prompts", type=click.Path(path_type=Path), help="A prompt on each line, or a table: name,prompt.")
@click.option("--format", "suffix", metavar="EXT", help="Of the files that --prompts makes.  [default: bvh]")
@model_option
@click.option("--seed", type=int, help="The same seed repeats a motion. By default a random one, which is printed.")
@click.option("--then", multiple=True, metavar="TEXT", help="A further part of the same motion. Repeatable.")
@click.option(
    "--seconds", type=float, multiple=True, help="Each part's length: once, or once for each. By default the model's."
)
@click.option("--start-from", type=click.Path(path_type=Path), help="A clip of yours, which the motion continues.")
@click.option("--loop", is_flag=True, help="Close a cycle: the first frame follows the last.")
@click.option("--in-place", is_flag=True, help="Remove the root's travel, for a game engine.")
@click.option("--character", type=click.Path(path_type=Path), help="A rigged GLB, glTF, FBX or BVH to animate.")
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
    seconds: tuple[float, ...],
    start_from: Path | None,
    character: Path | None,
    count: int,
    fps: float | None,
    workspace: Path | None,
    device: str,
    as_json: bool,
    **options: Any,
) -> None:
    """Animate a sentence. The output's extension chooses the format: .bvh, .glb, .fbx, .npz, .gif or .mp4."""
    from limbwise.atomic import write_json
    from limbwise.formats import check_writable, read
    from limbwise.prompts import numbered, read_prompts
    from limbwise.registry import resolve
    from limbwise.request import Request, seeds_for

    options["seconds"] = seconds[0] if len(seconds) == 1 else seconds or None
    if start_from is not None:
        options["start_from"] = replace(read(start_from), name=str(start_from))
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
    paths = [folder / f"{job.name}{suffix}" for job in jobs]
    if inputs := [given for given in (start_from, character) if given is not None]:
        from limbwise.convert import check_inputs_kept

        check_inputs_kept(inputs, paths)
    performer = None if character is None else limbwise.Character.read(character)
    source = resolve(ref, workspace)

    from limbwise.api import Model

    model = Model.from_folder(source.folder, device)
    if performer is not None:
        performer.check(model.codec.rig)
    for job in jobs:
        try:
            model.check(job.request)
        except LimbwiseError as error:
            raise LimbwiseError(error.reason, error.path or prompts, job.line) from error
    click.echo(f"Model: {source.description}", err=True)
    made: list[dict[str, Any]] = []
    motions = model.animate([job.request for job in jobs], fps, lambda far: click.echo(f"Note: {far}", err=True))
    for job, path, motion in zip(jobs, paths, map(performer.perform, motions) if performer else motions, strict=True):
        motion.save(path)
        made.append({"file": path.name, **job.request.described(), "frames": len(motion), "fps": motion.fps})
        if not as_json:
            click.echo(f"{path}: {motion.seconds:.1f} s, seed {job.request.seed}")
    manifest = {
        "model": source.description,
        "folder": str(folder),
        "character": character and str(character),
        "motions": made,
    }
    if prompts is not None:
        write_json(folder / "manifest.json", manifest)
    if as_json:
        click.echo(json.dumps(manifest, indent=1))
