"""`limbwise init`."""

import shlex
from pathlib import Path

import click


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@click.option("--data", type=click.Path(path_type=Path), help="The library: a folder of motion files, read in place.")
@click.option("--preset", default="cpu", show_default=True, metavar="NAME", help="smoke, cpu, gpu or paper.")
@click.option("--skeleton", metavar="FILE|NAME", help="The rig to train on: a motion file, or smpl.")
@click.option("--name", metavar="NAME", help="The model's name. By default the folder's.")
def init(folder: Path, data: Path | None, preset: str, skeleton: str | None, name: str | None) -> None:
    """Make a workspace, in which `dvc repro` trains a model.

    Without --data it trains on a small synthetic library.
    """
    from limbwise.scaffold import create_workspace

    params = create_workspace(folder, data=data, preset=preset.lower(), skeleton=skeleton, name=name)
    library = params.normalise.library if data else "the synthetic starter library"
    click.echo(f"Made the workspace {folder} for {library}, with the {params.register.preset} preset.")
    click.echo(f"Train with: cd {shlex.quote(str(folder))} && dvc repro")
