"""What the stages of one `dvc repro` share: a watchdog process, and a folder through which they write to it.

DVC starts each stage as a new process and has no end-of-run hook. So the first stage starts the watchdog, which serves
Prefect and logs to MLflow until the pipeline ends or DVC is gone. No stage pays for starting either.
"""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from limbwise.atomic import write_json
from limbwise.errors import LimbwiseError
from limbwise.params.register import RegisterParams
from limbwise.privacy import silence_telemetry
from limbwise.workspace import Workspace

PATIENCE = 300
"""Seconds to wait for the watchdog, which is slow to start on a busy machine."""


def identify(process: psutil.Process) -> str:
    """A name that a later process with the same id does not share."""
    return f"{process.pid}-{round(process.create_time() - psutil.boot_time())}"


def living(identity: str) -> psutil.Process | None:
    with suppress(psutil.Error):
        process = psutil.Process(int(identity.partition("-")[0]))
        if identify(process) == identity and process.status() != psutil.STATUS_ZOMBIE:
            return process
    return None


@dataclass(frozen=True)
class Session:
    home: Workspace
    """The workspace that keeps MLflow and Prefect. `dvc exp run --temp` runs the stages elsewhere."""
    owner: str
    """The DVC process."""

    @classmethod
    def join(cls, home: Workspace, workspace: Workspace, settings: RegisterParams) -> "Session":
        """Start the watchdog unless an earlier stage did, and point Prefect, not yet imported, at its server."""
        session = cls(home, identify(_dvc_process()))
        team_url = os.environ.get("PREFECT_API_URL") or settings.prefect_url
        _configure_prefect(home, own_server=not team_url)
        if not session._watchdog_lives():
            session._start(workspace, team_url)
        os.environ["PREFECT_API_URL"] = session.read("watchdog")["url"]
        return session

    @property
    def folder(self) -> Path:
        return self.home.state / "sessions" / self.owner

    @property
    def log(self) -> Path:
        return self.home.state / "watchdog.log"

    def write(self, name: str, value: Any) -> None:
        write_json(self.folder / f"{name}.json", value)

    def read(self, name: str) -> Any:
        with suppress(FileNotFoundError):
            return json.loads((self.folder / f"{name}.json").read_text(encoding="utf-8"))

    def send(self, kind: str, **details: Any) -> None:
        self.write(f"event-{time.monotonic_ns():020}", {"kind": kind, "time": round(time.time() * 1000), **details})

    def receive(self) -> Iterator[dict[str, Any]]:
        """Events in order. Each is removed once it has been dealt with."""
        for path in sorted(self.folder.glob("event-*.json")):
            yield self.read(path.stem)
            path.unlink()

    def wait_for_server(self) -> None:
        self._wait(lambda: self.read("ready"))
        if not self.read("ready"):
            raise LimbwiseError("the Prefect server did not start. This log says why.", self.log)

    def run_id(self) -> str | None:
        """The pipeline's MLflow run, once the watchdog has logged everything so far."""
        self._wait(lambda: not any(self.folder.glob("event-*.json")))
        run_id: str | None = self.read("run")
        return run_id

    def finish(self) -> str | None:
        """Have the watchdog close the run, and wait until it is gone. Returns what it failed to record, if anything."""
        self.send("finish")
        self._wait(lambda: False)
        fault: str | None = self.read("fault")
        self.remove()
        return fault

    def remove(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def _watchdog_lives(self) -> bool:
        watchdog = self.read("watchdog")
        return bool(watchdog and living(watchdog["process"]))

    def _wait(self, done: Callable[[], bool]) -> None:
        deadline = time.monotonic() + PATIENCE
        while not done() and self._watchdog_lives() and time.monotonic() < deadline:
            time.sleep(0.03)

    def _start(self, workspace: Workspace, team_url: str | None) -> None:
        self.remove()
        self.folder.mkdir(parents=True)
        # The port is taken here and handed over, so that no other program can take it in between.
        with socket.create_server(("127.0.0.1", 0)) as listener, self.log.open("w") as log:
            url = team_url or f"http://127.0.0.1:{listener.getsockname()[1]}/api"
            handed = [] if team_url else [listener.fileno()]
            arguments = [self.home.root, self.owner, workspace.root, *handed]
            # Relative, because Prefect does not escape a `%` or a `?` in the path of its own default.
            database = (self.home.state / "prefect/prefect.db").relative_to(self.home.root).as_posix()
            settings = {
                "PREFECT_API_URL": url,
                "PREFECT_LOGGING_LEVEL": "WARNING",
                "PREFECT_SERVER_DATABASE_CONNECTION_URL": f"sqlite+aiosqlite:///{database}",
            }
            watchdog = subprocess.Popen(
                [sys.executable, "-P", "-m", "limbwise.flows.watchdog", *map(str, arguments)],
                cwd=self.home.root,
                env=os.environ | settings,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=handed,
                start_new_session=True,  # Ctrl-C must not reach it: it has the run to close
            )
        self.write("watchdog", {"process": identify(psutil.Process(watchdog.pid)), "url": url, "team": bool(team_url)})


def _dvc_process() -> psutil.Process:
    """The nearest ancestor that is outside this stage; when a stage is run by hand, this process."""
    process = psutil.Process()
    if stage := os.environ.get("DVC_STAGE"):
        for ancestor in process.parents():
            with suppress(psutil.Error):
                if ancestor.environ().get("DVC_STAGE") != stage:
                    return ancestor
    return process


def _configure_prefect(home: Workspace, own_server: bool) -> None:
    silence_telemetry()
    defaults = {
        "PREFECT_LOGGING_LEVEL": "CRITICAL",  # a stage reports its own result and its own errors
        "PREFECT_LOGGING_TO_API_ENABLED": "false",
        "PREFECT_SERVER_ALLOW_EPHEMERAL_MODE": "false",
    }
    for name, value in defaults.items():
        os.environ.setdefault(name, value)
    if own_server:
        prefect = home.state / "prefect"
        prefect.mkdir(parents=True, exist_ok=True)
        direct = ",".join(filter(None, (os.environ.get("no_proxy") or os.environ.get("NO_PROXY"), "127.0.0.1")))
        os.environ.update(
            PREFECT_HOME=str(prefect),
            PREFECT_SERVER_UI_STATIC_DIRECTORY=str(prefect / "ui"),
            PREFECT_SERVER_REGISTER_BLOCKS_ON_START="false",
            NO_PROXY=direct,
            no_proxy=direct,
        )
        os.environ.pop("PREFECT_PROFILE", None)  # profiles live in the user's own Prefect home
