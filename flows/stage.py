"""A DVC stage as a Prefect flow, recorded in MLflow."""

import importlib
import math
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import psutil

from limbwise import links
from limbwise.atomic import write_text
from limbwise.errors import LimbwiseError
from limbwise.fingerprints import fingerprint
from limbwise.flows.importing import importing
from limbwise.flows.server import check_server
from limbwise.flows.session import Session, identify
from limbwise.params import Params
from limbwise.params.loading import load_params
from limbwise.provenance import RUN_ID, home_of
from limbwise.workspace import Workspace

if TYPE_CHECKING:
    from limbwise.tasks.stage import Outcome

LAST_STAGE = "register"


def run_stage(name: str, workspace: Workspace) -> None:
    params = load_params(workspace.params)
    # These three only keep DVC informed, and are not worth a server or a record.
    if name == "locate":
        return links.locate(workspace, params.normalise)
    if name == "fingerprint":
        return fingerprint(workspace)
    if name == "starter" and not links.uses_starter(workspace, params.normalise):
        return write_text(workspace.starter / "README", "Not made, as `normalise.library` names another library.\n")
    if not (links.PACKAGE / "tasks" / f"{name}.py").is_file():
        raise LimbwiseError(f"this release has no stage `{name}`.", workspace.root / "dvc.yaml")

    links.link_package(workspace)  # DVC may have been started from another environment than last time
    session = Session.join(home_of(workspace), workspace, params.register)
    session.send("start", stage=name, process=identify(psutil.Process()))
    try:
        outcome = _run_flow(name, workspace, params, session)
    except BaseException as error:
        status = "FAILED" if isinstance(error, Exception) else "KILLED"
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
    if session.read("watchdog")["team"]:
        check_server()
    if name == LAST_STAGE and (run_id := session.run_id()):
        os.environ[RUN_ID] = run_id

    @flow(name=name, flow_run_name=f"{name}-{session.owner}", persist_result=False)
    def run() -> Any:
        return task(workspace, params)

    with tags(params.register.name, session.owner):
        outcome: Outcome = run()
    return outcome
