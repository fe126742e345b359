"""Closing the MLflow and Prefect runs of a process that could not close them itself.

A process tags its runs, and leaves a file named after the tag. So even after a power cut, the next one to work in the
workspace knows which runs were left open, and leaves those of other machines alone.
"""

import re
import socket
from contextlib import suppress
from pathlib import Path

from limbwise.errors import LimbwiseError
from limbwise.flows.faults import explaining
from limbwise.flows.processes import living
from limbwise.registry.tracking import Tracking
from limbwise.workspace import Workspace

TAG = "limbwise.process"
"""The name of the tag in MLflow. Prefect's tags are bare values."""


def tag_of(process: str) -> str:
    return f"{process}@" + re.sub(r"[^\w.-]", "_", socket.gethostname())


def note(home: Workspace, tag: str) -> None:
    _folder(home).mkdir(parents=True, exist_ok=True)
    (_folder(home) / tag).touch()


def forget(home: Workspace, tag: str) -> None:
    (_folder(home) / tag).unlink(missing_ok=True)


def close(tracking: Tracking, tag: str) -> None:
    """Mark what still runs under the tag as killed. If a server is down, the note stays for next time."""
    from prefect.client.orchestration import get_client
    from prefect.client.schemas.filters import FlowRunFilter, FlowRunFilterTags
    from prefect.states import Crashed

    with explaining(), get_client(sync_client=True) as client:
        for run in client.read_flow_runs(flow_run_filter=FlowRunFilter(tags=FlowRunFilterTags(all_=[tag]))):
            if run.state and not run.state.is_final():
                client.set_flow_run_state(run.id, Crashed(message="Its process was killed."), force=True)
    with tracking.reaching():
        running = f"tags.`{TAG}` = '{tag}' and attributes.status = 'RUNNING'"
        for record in tracking.client.search_runs([tracking.experiment()], running):
            tracking.client.set_terminated(record.info.run_id, "KILLED")
    forget(tracking.workspace, tag)


def sweep(tracking: Tracking) -> None:
    """Close the runs of every process that is gone. Whoever needs a server that is down will report it."""
    with suppress(LimbwiseError):
        for path in sorted(_folder(tracking.workspace).glob("[0-9]*@*")):
            if not living(path.name.partition("@")[0]):
                close(tracking, path.name)


def _folder(home: Workspace) -> Path:
    return home.state / "unfinished"
