"""The retraining flow: pull, `dvc repro`, push, and only then the gate."""

import traceback
from collections.abc import Callable, Sequence
from typing import Any, ParamSpec, TypeVar

import psutil
from prefect import flow, task
from prefect.artifacts import create_markdown_artifact
from prefect.cache_policies import NO_CACHE
from prefect.client.orchestration import get_client
from prefect.client.schemas.objects import State
from prefect.runtime import flow_run
from prefect.states import Cancelled, Completed, Failed

from limbwise.errors import LimbwiseError
from limbwise.flows import summary, sync, unfinished
from limbwise.flows.faults import retrying
from limbwise.flows.processes import identify
from limbwise.flows.repository import BusyError, exclusive, reproduce
from limbwise.library_folder import check_watched
from limbwise.params.loading import load_params
from limbwise.privacy import without_credentials
from limbwise.registry import find_workspace
from limbwise.registry.decision import Decision
from limbwise.registry.store import Registry
from limbwise.tasks.promotion import decide
from limbwise.workspace import Workspace

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


@flow(name="retrain", persist_result=False, result_serializer="json")
def retrain(synchronise: bool = False, retries: int = 3) -> State[Any]:
    """Train on whatever has changed, and promote the new version if it passes the gate."""
    # The current folder, and not a parameter: a schedule stored in a copied workspace must not name the old place.
    workspace = find_workspace()
    _claim_flow_run(workspace)
    try:
        with exclusive(workspace):
            return _run(workspace, synchronise, retries)
    except BusyError as error:
        return _publish(Cancelled(name="Busy", message=str(error)))
    except Exception as error:
        return _publish(_failed(error))


def _run(workspace: Workspace, synchronise: bool, retries: int) -> State[Any]:
    stages: list[str] = []
    try:
        decision = retrying(lambda: _attempt(workspace, synchronise, stages), retries)
    except Exception as error:
        return _publish(_failed(error), stages, summary.details(workspace, None))
    if decision.outcome == "champion" or decision.repeated:
        standing = "the champion" if decision.outcome == "champion" else f"still {decision.outcome}"
        message = f"There is no new model. Version {decision.version} is {standing}."
        return _publish(Completed(name="Idle", message=message), stages)
    state: State[Any] = Completed(name=decision.outcome.capitalize(), message=f"Version {decision.version}. {decision}")
    return _publish(state, stages, summary.details(workspace, decision))


def _attempt(workspace: Workspace, synchronise: bool, stages: list[str]) -> Decision:
    """Each step does only what is left to do, so a retry starts from the top, and sees what was pushed meanwhile."""
    if synchronise:
        _step(sync.pull)(workspace)
    params = load_params(workspace.params)
    check_watched(workspace, workspace.root / params.normalise.library)  # a new link alone starts no stage
    unfinished.sweep(Registry.of(workspace).tracking)
    stages += [stage for stage in _step(reproduce)(workspace) if stage not in stages]
    if synchronise:
        _step(sync.push)(workspace)
    return _step(decide)(workspace, params)


def _step(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    return task(cache_policy=NO_CACHE, persist_result=False)(function)


def _claim_flow_run(workspace: Workspace) -> None:
    """Its note outlives the flow's last line, and the next sweep finds nothing to close unless it was killed."""
    tag = unfinished.tag_of(identify(psutil.Process()))
    unfinished.note(workspace, tag)
    with get_client(sync_client=True) as client:
        client.update_flow_run(flow_run.id, tags=[*flow_run.tags, tag])


def _failed(error: Exception) -> State[Any]:
    if not isinstance(error, LimbwiseError | OSError):  # a fault of Limbwise's own, which Prefect would keep quiet
        traceback.print_exception(error)
    return Failed(name="Failed", message=without_credentials(str(error) or type(error).__name__))


def _publish(state: State[Any], stages: Sequence[str] = (), details: str = "") -> State[Any]:
    print(f"{state.name}: {state.message}", flush=True)
    page = f"{summary.headline(str(state.name), str(state.message), stages)}\n\n{details}".strip()
    key = None if state.name in ("Idle", "Busy") else "retrain"  # so that idle ticks do not bury the others
    create_markdown_artifact(page, key, description=state.name)
    return state
