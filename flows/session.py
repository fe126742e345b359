"""What the stages of one `dvc repro` share: a watchdog process, and a folder through which they write to it.

DVC starts each stage as a new process and has no end-of-run hook. So the first stage starts the watchdog, which serves
Prefect and logs to MLflow until the pipeline ends or DVC is gone. No stage pays for starting either.
"""

import json
import os
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from limbwise.atomic import write_json
from limbwise.errors import LimbwiseError
from limbwise.flows.processes import identify, kill_tree, living
from limbwise.flows.server import configure_prefect, listen, origin, team_url
from limbwise.flows.unfinished import tag_of
from limbwise.params.register import RegisterParams
from limbwise.workspace import Workspace

PATIENCE = 300
"""Seconds to wait for the watchdog, which is slow to start on a busy machine."""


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
        team = team_url(settings)
        configure_prefect(home, own_server=not team)
        if not session._watchdog_lives():
            session._start(workspace, team)
        watchdog = session.read("watchdog")
        os.environ["PREFECT_API_URL"] = team or watchdog["url"]
        threading.Thread(target=session._die_with_owner, args=(watchdog["process"],), daemon=True).start()
        return session

    @property
    def folder(self) -> Path:
        return self.home.state / "sessions" / self.owner

    @property
    def log(self) -> Path:
        return self.home.state / "watchdog.log"

    @property
    def tag(self) -> str:
        """Of this session's runs, in MLflow and in Prefect."""
        return tag_of(self.read("watchdog")["process"])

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

    def _die_with_owner(self, watchdog: str) -> None:
        """A stage whose DVC is gone would train on for nothing, and write over the next run."""
        while living(self.owner):
            time.sleep(0.2)
        kill_tree(identify(psutil.Process()), spare=watchdog)  # the first stage's children include the watchdog

    def _start(self, workspace: Workspace, team: str | None) -> None:
        self.remove()
        for folder in self.folder.parent.glob("*"):
            if not (earlier := Session(self.home, folder.name))._watchdog_lives() and not living(earlier.owner):
                earlier.remove()
        self.folder.mkdir(parents=True)
        # The port is taken here and handed over, so that no other program can take it in between.
        with listen() as listener, self.log.open("w") as log:
            own = None if team else f"{origin(listener)}/api"
            handed = [] if team else [listener.fileno()]
            arguments = [self.home.root, self.owner, workspace.root, *handed]
            settings = {"PREFECT_API_URL": team or str(own), "PREFECT_LOGGING_LEVEL": "WARNING"}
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
        self.write("watchdog", {"process": identify(psutil.Process(watchdog.pid)), "url": own})


def _dvc_process() -> psutil.Process:
    """The nearest ancestor that is outside this stage; when a stage is run by hand, this process."""
    process = psutil.Process()
    if stage := os.environ.get("DVC_STAGE"):
        for ancestor in process.parents():
            with suppress(psutil.Error):
                if ancestor.environ().get("DVC_STAGE") != stage:
                    return ancestor
    return process
