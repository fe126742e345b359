"""A DVC stage as a Prefect flow, recorded in MLflow."""

import importlib
import math
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import psutil

from limbwise import links
from limbwise.atomic import write_text
from limbwise.errors import LimbwiseError
from limbwise.fingerprints import PACKAGE, fingerprint
from limbwise.flows.faults import PassingError, explaining, leave_failure, passes
from limbwise.flows.importing import importing
from limbwise.flows.processes import identify
from limbwise.flows.server import check_server
from limbwise.flows.session import Session
from limbwise.library_folder import check_watched, watched_folders
from limbwise.params import Params
from limbwise.params.loading import load_params
from limbwise.provenance import RUN_ID, home_of
from limbwise.workspace import Workspace

if TYPE_CHECKING:
    from limbwise.tasks.stage import Outcome

LAST_STAGE = "register"


def run_stage(name: str, workspace: Workspace) -> None:
    try:
        with explaining():
            _run_stage(name, workspace)
    except BaseException as error:
        with suppress(OSError):  # the disk may be what is full
            leave_failure(workspace, name, error)
        raise


def _run_stage(name: str, workspace: Workspace) -> None:
    params = load_params(workspace.params)
    # These only keep DVC informed, and are not worth a server or a record.
    if name == "locate":
        return links.locate(workspace, params.normalise)
    if name == "fingerprint":
        return fingerprint(workspace)
    if name == "parent":  # it watches the registry, which a record would change
        from limbwise.tasks.parent import parent

        return parent(workspace, params)
    if name == "starter" and not workspace.uses_starter(params.normalise.library):
        return write_text(workspace.starter / "README", "Not made, as `normalise.library` names another library.\n")
    if not (PACKAGE / "tasks" / f"{name}.py").is_file():
        raise LimbwiseError(f"this release has no stage `{name}`.", workspace.root / "dvc.yaml")

    links.link_package(workspace)  # DVC may have been started from another environment than last time
    session = Session.join(home_of(workspace), workspace, params.register)
    session.send("start", stage=name, process=identify(psutil.Process()))
    try:
        outcome = _run_flow(name, workspace, params, session)
    except BaseException as error:
        status = "FAILED" if isinstance(error, Exception) else "KILLED"
        with suppress(OSError):  # on a full disk the watchdog still closes the run, once DVC has gone
            session.write("unsettled", passes(error))
            session.send("end", stage=name, status=status, summary=str(error), metrics={}, artifacts=[])
            session.finish()
        raise
    print(outcome.summary)
    metrics = {key: float(value) for key, value in outcome.metrics.items() if math.isfinite(value)}
    artifacts = [str(Path(path).absolute()) for path in outcome.artifacts]
    session.send("end", stage=name, status="FINISHED", summary=outcome.summary, metrics=metrics, artifacts=artifacts)
    if name == LAST_STAGE and (fault := session.finish()):
        print(f"Warning: this run is not fully recorded. {fault}", file=sys.stderr)
    return None


def _run_flow(name: str, workspace: Workspace, params: Params, session: Session) -> "Outcome":
    # Prefect reads its settings on import, so it comes after the session. Meanwhile the server starts.
    with importing():
        from prefect import flow, tags

        task = getattr(importlib.import_module(f"limbwise.tasks.{name}"), name)
    session.wait_for_server()
    if not session.read("watchdog")["url"]:  # it is not the watchdog's own
        check_server()
    if name == LAST_STAGE and (run_id := session.run_id()):
        os.environ[RUN_ID] = run_id

    outcomes: list[Outcome] = []

    # Prefect stores a failed flow's exception whatever `persist_result` says, and by default as a pickle.
    @flow(name=name, flow_run_name=f"{name}-{session.owner}", persist_result=False, result_serializer="json")
    def run() -> None:
        library = workspace.root / params.normalise.library
        before = None
        if name == "normalise":
            check_watched(workspace, library)
            before = _listing(library)
        outcome = task(workspace, params)
        # DVC hashes the library after the stage, so takes that land meanwhile would pass for read.
        if before is not None and before != _listing(library):
            raise PassingError("changed while it was being read. Run the same command again.", library)
        outcomes.append(outcome)

    try:
        with tags(params.register.name, session.tag):
            run()
    except Exception as error:
        if not outcomes or not passes(error):
            raise
        session.write("unsettled", True)  # a server that went down meanwhile must not cost hours of training
        print(
            "Warning: the Prefect server stopped answering, so it has no record of this stage's end.", file=sys.stderr
        )
    return outcomes[0]


def _listing(folder: Path) -> set[tuple[Path, int, int]]:
    found = set()
    for path in (path for part in watched_folders(folder) for path in part.rglob("*")):
        with suppress(OSError):
            if path.is_file() and not any(part.startswith(".") for part in path.relative_to(folder).parts):
                found.add((path, (status := path.stat()).st_size, status.st_mtime_ns))
    return found
