"""Prefect's server: a team's, or the workspace's own, which lives in a thread for as long as it is needed."""

import os
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from filelock import FileLock

from limbwise.errors import LimbwiseError
from limbwise.flows.faults import PassingError
from limbwise.flows.importing import importing
from limbwise.params.register import RegisterParams
from limbwise.privacy import silence_telemetry, without_credentials
from limbwise.workspace import Workspace

Role = Literal["api", "dashboard", "scheduler"]
"""Each adds to the one before."""

HOST = "127.0.0.1"


def team_url(settings: RegisterParams) -> str | None:
    return os.environ.get("PREFECT_API_URL") or settings.prefect_url


def listen(port: int = 0) -> socket.socket:
    """On loopback; by default on any free port."""
    try:
        return socket.create_server((HOST, port))
    except OSError as error:
        raise LimbwiseError(f"Port {port} is taken, or not open to you. Name another.") from error


def origin(listener: socket.socket) -> str:
    return f"http://{HOST}:{listener.getsockname()[1]}"


def configure_prefect(home: Workspace, own_server: bool) -> None:
    """Prefect reads its settings once, so this comes before it is imported."""
    silence_telemetry()
    defaults = {
        "PREFECT_LOGGING_LEVEL": "CRITICAL",  # a stage reports its own result and its own errors
        "PREFECT_LOGGING_TO_API_ENABLED": "false",
        "PREFECT_SERVER_ALLOW_EPHEMERAL_MODE": "false",
    }
    for name, value in defaults.items():
        os.environ.setdefault(name, value)
    if own_server:
        database = _database(home)
        database.parent.mkdir(parents=True, exist_ok=True)
        direct = ",".join(filter(None, (os.environ.get("no_proxy") or os.environ.get("NO_PROXY"), HOST)))
        os.environ.update(
            PREFECT_HOME=str(database.parent),
            # Relative, because Prefect does not escape a `%` or a `?` in the path of its own default.
            PREFECT_SERVER_DATABASE_CONNECTION_URL=f"sqlite+aiosqlite:///{database.relative_to(home.root).as_posix()}",
            PREFECT_SERVER_UI_STATIC_DIRECTORY=str(database.parent / "ui"),
            PREFECT_SERVER_UI_API_URL="/api",
            PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT="false",
            PREFECT_SERVER_REGISTER_BLOCKS_ON_START="false",
            # Whoever can write a deployment can run code, and by default any web page in the user's browser could.
            PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS="",
            # In memory, a lease would die with the server, and the schedule's one slot would stay taken for good.
            PREFECT_SERVER_CONCURRENCY_LEASE_STORAGE="prefect.server.concurrency.lease_storage.filesystem",
            NO_PROXY=direct,
            no_proxy=direct,
        )
        os.environ.pop("PREFECT_PROFILE", None)  # profiles live in the user's own Prefect home


@contextmanager
def connected(home: Workspace, settings: RegisterParams, role: Role, port: int = 0) -> Iterator[str]:
    """Point Prefect at the team's server, or else start the workspace's own. Yields the dashboard's address."""
    team = team_url(settings)
    configure_prefect(home, own_server=not team)
    if team:
        os.environ["PREFECT_API_URL"] = team
        yield without_credentials(team).rstrip("/").removesuffix("/api")
        return
    with listen(port) as listener:
        os.environ["PREFECT_API_URL"] = f"{origin(listener)}/api"
        with serving(home, listener, role):
            from prefect.events.worker import EventsWorker

            try:
                yield origin(listener)
            finally:  # task runs travel as events, which at exit would find the server gone
                EventsWorker.drain_all(timeout=10)


@contextmanager
def serving(home: Workspace, listener: socket.socket, role: Role) -> Iterator[None]:
    """The server is up when the block starts. The current folder must be the workspace's root throughout."""
    with importing(), _creating(_database(home)):
        import uvicorn
        from prefect.server.api.server import create_app
        from starlette.middleware.trustedhost import TrustedHostMiddleware

        prefect = create_app(ephemeral=role == "api", webserver_only=role == "dashboard", final=True)
        app = TrustedHostMiddleware(prefect, [HOST, "localhost"])  # against a web page whose name leads to loopback
        server = uvicorn.Server(uvicorn.Config(app, log_level="warning", lifespan="on", timeout_graceful_shutdown=2))
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        while not server.started:
            if not thread.is_alive():
                mend = "If this file is damaged, delete it: it holds only the history of flow runs."
                raise LimbwiseError(f"the Prefect server stopped while it was starting. {mend}", _database(home))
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
            cause = str(error).partition("\n")[0] or type(error).__name__
            mend = "Start it, or check `register.prefect_url` and PREFECT_API_URL."
            reason = f"The Prefect server at {client.api_url} does not answer: {cause}. {mend}"
            raise PassingError(without_credentials(reason))


def _database(home: Workspace) -> Path:
    return home.state / "prefect/prefect.db"


@contextmanager
def _creating(database: Path) -> Iterator[None]:
    """One process at a time makes the tables, and a database that was left half made is begun again."""
    begun = database.with_name("creating")
    with FileLock(database.with_name("creating.lock")):
        if begun.exists() or not database.exists():
            begun.touch()
            for part in database.parent.glob(f"{database.name}*"):
                part.unlink()
        yield
        begun.unlink(missing_ok=True)
