"""`limbwise retrain`."""

import json
import os
import sys
from pathlib import Path

import click

from limbwise.cli.options import json_option, workspace_option

STATUSES = {"Promoted": 0, "Idle": 0, "Rejected": 3, "Inconclusive": 3, "Held": 3, "Busy": 4}
"""Any other outcome is a failure, with status 1. Click takes 2 for a mistake in the command."""


@click.command()
@click.option("--cron", metavar="EXPR", help='Keep running, and retrain on this schedule, such as "0 2 * * 1".')
@click.option("--timezone", metavar="TZ", help="The schedule's time zone, such as Europe/London. By default UTC.")
@click.option("--sync", is_flag=True, help="Pull from git and the DVC remote first, and push before promoting.")
@click.option("--pool", metavar="NAME", help="Leave the runs to this work pool of the team's Prefect server, and exit.")
@click.option(
    "--retries", type=click.IntRange(0, 100), default=3, metavar="N", help="After a passing fault. By default 3."
)
@click.option("--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="Of the schedule's own dashboard.")
@workspace_option
@json_option
def retrain(
    cron: str | None,
    timezone: str | None,
    sync: bool,
    pool: str | None,
    retries: int,
    port: int,
    workspace: Path | None,
    as_json: bool,
) -> None:
    """Train on whatever has changed, and promote the new version if it passes the gate.

    The exit status is 0 for promoted or idle, 3 for not promoted, 4 for another run under way, and 1 for failed.
    """
    if cron is None and (timezone is not None or port):
        raise click.UsageError("--timezone and --port belong to a schedule. Add --cron.")
    if cron is not None and not cron.strip():
        raise click.UsageError('--cron is empty. Give a schedule, such as "0 2 * * 1".')

    from limbwise.flows.schedule import Retraining
    from limbwise.registry import find_workspace

    retraining = Retraining(find_workspace(workspace), sync, retries, cron, timezone or "UTC")
    if pool is not None:
        name = retraining.deploy(pool)
        click.echo(
            json.dumps({"deployment": name, "pool": pool}) if as_json else f"Deployed {name} to the pool {pool}."
        )
    elif cron is not None:
        retraining.serve(port)
    else:
        result = os.dup(1)
        if as_json:
            os.dup2(2, 1)  # DVC and the stages write to the descriptor itself
        state = retraining.once()
        if as_json:
            sys.stdout.flush()
            os.dup2(result, 1)
            click.echo(json.dumps({"outcome": str(state.name).lower(), "message": state.message}))
        sys.exit(STATUSES.get(str(state.name), 1))
