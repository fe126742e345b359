"""`limbwise models`."""

import json
from pathlib import Path

import click

from limbwise.cli.options import json_option, workspace_option


@click.group()
def models() -> None:
    """List, promote and export the workspace's models."""


@models.command(name="list")
@workspace_option
@json_option
def list_(workspace: Path | None, as_json: bool) -> None:
    """Show each registered version."""
    from limbwise.registry import find_workspace
    from limbwise.registry.store import Registry

    rows = [
        {
            "name": version.name,
            "version": version.number,
            "aliases": list(version.aliases),
            "created": version.created.isoformat(),
            "preset": version.tags.get("preset"),
            "commit": version.tags.get("commit"),
            "experiment": version.tags.get("experiment"),
        }
        for version in Registry.of(find_workspace(workspace)).versions()
    ]
    if as_json:
        click.echo(json.dumps(rows, indent=1))
    elif not rows:
        click.echo("No model is registered yet. Run `dvc repro`.")
    else:
        table = [{key: key for key in rows[0]}, *({key: _cell(value) for key, value in row.items()} for row in rows)]
        widths = {key: max(len(row[key]) for row in table) for key in table[0]}
        for row in table:
            click.echo("  ".join(cell.ljust(widths[key]) for key, cell in row.items()).rstrip())


@models.command()
@click.argument("version")
@workspace_option
@json_option
def promote(version: str, workspace: Path | None, as_json: bool) -> None:
    """Make VERSION the champion, which commands use by default."""
    from limbwise.registry import find_workspace
    from limbwise.registry.store import Registry

    registry = Registry.of(find_workspace(workspace))
    chosen = registry.find(version)
    registry.promote(chosen)
    result = {"name": chosen.name, "champion": chosen.number}
    click.echo(json.dumps(result) if as_json else f"{chosen.name} version {chosen.number} is the champion.")


@models.command()
@click.argument("ref")
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@workspace_option
@json_option
def export(ref: str, folder: Path, workspace: Path | None, as_json: bool) -> None:
    """Copy a model to DIR, a new or empty folder, for use without the workspace.

    REF is a version number, an alias such as champion, a models:/ URI or the path of a model folder.
    """
    from limbwise import registry

    model = registry.export(ref, folder, workspace)
    result = {"model": model.description, "folder": str(folder)}
    click.echo(json.dumps(result) if as_json else f"Wrote {folder} from {model.description}")


def _cell(value: object) -> str:
    return (", ".join(value) if isinstance(value, list) else str(value or "")) or "-"
