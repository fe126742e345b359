"""The Prefect server that one pipeline run uses."""

import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from limbwise.errors import LimbwiseError
from limbwise.flows.importing import importing


@contextmanager
def serving(listener: socket.socket) -> Iterator[None]:
    """Serve Prefect's API from a thread, without the dashboard and the scheduler. It is up when the block starts."""
    with importing():
        import uvicorn
        from prefect.server.api.server import create_app

        app = create_app(ephemeral=True, final=True)
        server = uvicorn.Server(uvicorn.Config(app, log_level="warning", lifespan="on", timeout_graceful_shutdown=2))
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        while not server.started:
            if not thread.is_alive():
                raise RuntimeError("the Prefect server stopped while it was starting")
            time.sleep(0.05)
    try:
        yield
    finally:
        server.should_exit = True
        thread.join(10)


def check_server() -> None:
    from prefect.client.orchestration import get_client

    with get_client(sync_client=True) as client:
        if error := client.api_healthcheck():
            mend = "Start it, or check `register.prefect_url` and PREFECT_API_URL."
            raise LimbwiseError(f"The Prefect server at {client.api_url.host} does not answer: {error}. {mend}")


def crash_flow_runs(tag: str) -> None:
    """A flow that was killed could not tell Prefect so."""
    from prefect.client.orchestration import get_client
    from prefect.client.schemas.filters import FlowRunFilter, FlowRunFilterTags
    from prefect.states import Crashed

    with get_client(sync_client=True) as client:
        for run in client.read_flow_runs(flow_run_filter=FlowRunFilter(tags=FlowRunFilterTags(all_=[tag]))):
            if run.state and not run.state.is_final():
                client.set_flow_run_state(run.id, Crashed(message="The stage was killed."), force=True)
