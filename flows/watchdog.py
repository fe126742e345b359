"""The process that lives as long as one pipeline run: see `limbwise.flows.session`."""

import os
import signal
import socket
import sys
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

import psutil

from limbwise.flows import unfinished
from limbwise.flows.processes import identify, kill_tree, living
from limbwise.flows.server import serving
from limbwise.flows.session import Session
from limbwise.params.loading import load_params
from limbwise.registry.tracking import Tracking
from limbwise.workspace import Workspace

if TYPE_CHECKING:
    from limbwise.flows.recording import Recording


class Watchdog:
    def __init__(self, session: Session, workspace: Workspace) -> None:
        self.session = session
        self.workspace = workspace
        self.params = load_params(workspace.params)
        self.tracking = Tracking(session.home, self.params.register)
        self.process = identify(psutil.Process())
        self.tag = unfinished.tag_of(self.process)
        self.recording: Recording | None = None
        self.running: str | None = None
        """The process of the stage under way."""
        self.finished = False
        self.stopped = threading.Event()

    def watch(self) -> None:
        """Until a stage says that the pipeline has ended, or DVC is gone."""
        unfinished.note(self.session.home, self.tag)
        self.session.write("ready", True)
        with self._tolerating():
            unfinished.sweep(self.tracking)
        watching = True
        while watching and not self.finished:
            time.sleep(0.2)
            watching = living(self.session.owner) is not None and not self.stopped.is_set()
            for event in self.session.receive():
                self._handle(event.pop("kind"), event)
        if self.running:
            kill_tree(self.running, spare=self.process)
        if self.recording:
            with self._tolerating():
                self.recording.close()
        if self.running or self.session.read("unsettled") or (self.recording and self.session.read("fault")):
            with self._tolerating():
                unfinished.close(self.tracking, self.tag)
        else:
            unfinished.forget(self.session.home, self.tag)

    def _handle(self, kind: str, event: dict[str, Any]) -> None:
        if kind == "finish":
            self.finished = True
            return
        self.running = event.pop("process", None)
        if self.recording is None and self.session.read("fault"):
            return  # MLflow could not be opened, and each try is slow
        with self._tolerating():
            if self.recording is None:
                from limbwise.flows.recording import Recording

                self.recording = Recording(self.tracking, self.workspace, self.params, self.tag, event["time"])
                self.session.write("run", self.recording.parent)
            (self.recording.start if kind == "start" else self.recording.end)(**event)

    @contextmanager
    def _tolerating(self) -> Iterator[None]:
        """A fault in the record must not cost hours of training. The last stage reports it."""
        try:
            with self.tracking.reaching():
                yield
        except Exception as error:
            traceback.print_exc()
            self.session.write("fault", str(error))


def main(home: str, owner: str, root: str, listener: str | None = None) -> None:
    session = Session(Workspace(Path(home)), owner)
    watchdog = Watchdog(session, Workspace(Path(root)))
    signal.signal(signal.SIGTERM, lambda *_: watchdog.stopped.set())
    try:
        with serving(session.home, socket.socket(fileno=int(listener)), "api") if listener else nullcontext():
            watchdog.watch()
    finally:
        if not watchdog.finished:  # otherwise a stage is waiting, and has yet to read the folder
            session.remove()


if __name__ == "__main__":
    main(*sys.argv[1:])
    os._exit(0)  # everything is stored, and a stage waits while an orderly exit frees every object
