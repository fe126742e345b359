"""`limbwise stage`, the command of each stage in `dvc.yaml`."""

from pathlib import Path

import click


@click.command(hidden=True)
@click.argument("name")
def stage(name: str) -> None:
    """Run one stage in the current folder. DVC calls this."""
    from limbwise.flows.stage import run_stage
    from limbwise.model.allocator import keep_freed_memory
    from limbwise.registry import find_workspace

    keep_freed_memory()  # nothing above has imported torch
    run_stage(name, find_workspace(Path.cwd()))
