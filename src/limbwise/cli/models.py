"""`limbwise models`."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from limbwise.cli.options import json_option, workspace_option

if TYPE_CHECKING:
    from limbwise.registry.moves import Move
    from limbwise.registry.store import Registry

reason_option = click.option("--reason", default="", help="Why, for `limbwise models history`.")


@click.group()
def models() -> None:
    """List, promote, roll back and export the workspace's models."""


@models.command(name="list")
@workspace_option
@json_option
def list_(workspace: Path | None, as_json: bool) -> None:
    """Show each registered version."""
    from limbwise.registry.moves import History

    registry = _registry(workspace)
    rows = [
        {
            "name": version.name,
            "version": version.number,
            "aliases": list(version.aliases),
            "gate": version.decision and version.decision.outcome,
            "created": version.created.isoformat(),
            "preset": version.tags.get("preset"),
            "commit": version.tags.get("commit"),
            "experiment": version.tags.get("experiment"),
        }
        for version in registry.versions()
    ]
    _print(rows, as_json, "No model is registered yet. Run `dvc repro`.")
    if not as_json and (hold := History.read(registry).hold):
        click.echo(f"The rollback by {hold.who} at {hold.time} holds until `limbwise models promote`.")


@models.command()
@click.argument("ref")
@workspace_option
@json_option
def show(ref: str, workspace: Path | None, as_json: bool) -> None:
    """Show what the gate decided about a version, and its model card."""
    from limbwise.registry.package import CARD

    registry = _registry(workspace)
    version = registry.find(ref)
    decision, path = version.decision, registry.folder(version) / CARD
    card = path.read_text(encoding="utf-8") if path.is_file() else None
    if as_json:
        click.echo(
            json.dumps({"version": version.number, "gate": decision and asdict(decision), "card": card}, indent=1)
        )
        return
    click.echo(f"{registry.describe(version)}\nGate: {decision.outcome if decision else 'no decision yet'}")
    for reason in decision.reasons if decision else ():
        click.echo(f"  {reason}")
    click.echo(f"\n{card or 'It has no model card.'}")


@models.command()
@workspace_option
@json_option
def history(workspace: Path | None, as_json: bool) -> None:
    """Show who moved the champion, when and why."""
    from limbwise.registry.moves import History

    rows = [
        {
            "time": move.time,
            "kind": move.kind,
            "from": move.previous,
            "to": move.version,
            "who": move.who,
            "why": move.why,
        }
        for move in History.read(_registry(workspace)).moves
    ]
    _print(rows, as_json, "The champion has not been moved yet.")


@models.command()
@click.argument("version")
@reason_option
@workspace_option
@json_option
def promote(version: str, reason: str, workspace: Path | None, as_json: bool) -> None:
    """Make VERSION the champion, which commands use by default, whatever the gate decided."""
    from limbwise.registry import moves

    registry = _registry(workspace)
    _report(registry.name, moves.promote(registry, registry.find(version), reason), as_json)


@models.command()
@reason_option
@workspace_option
@json_option
def rollback(reason: str, workspace: Path | None, as_json: bool) -> None:
    """Go back to the champion before this one. Nothing is promoted again until `limbwise models promote`."""
    from limbwise.registry import moves

    registry = _registry(workspace)
    _report(registry.name, moves.rollback(registry, reason), as_json)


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


def _registry(workspace: Path | None) -> "Registry":
    from limbwise.registry import find_workspace
    from limbwise.registry.store import Registry

    return Registry.of(find_workspace(workspace))


def _report(name: str, move: "Move", as_json: bool) -> None:
    text = f"{name} version {move.version} is the champion."
    if move.kind == "rollback":
        text += f" It stays so until a person promotes, which can be: limbwise models promote {move.version}"
    click.echo(json.dumps({"name": name, "champion": move.version, "previous": move.previous}) if as_json else text)


def _print(rows: Sequence[Mapping[str, object]], as_json: bool, empty: str) -> None:
    if as_json or not rows:
        click.echo(json.dumps(rows, indent=1) if as_json else empty)
        return
    table = [{key: key for key in rows[0]}, *({key: _cell(value) for key, value in row.items()} for row in rows)]
    widths = {key: max(len(row[key]) for row in table) for key in table[0]}
    for row in table:
        click.echo("  ".join(cell.ljust(widths[key]) for key, cell in row.items()).rstrip())


def _cell(value: object) -> str:
    return (", ".join(value) if isinstance(value, list) else str(value or "")) or "-"
