"""The `register` stage: a version in MLflow's registry, and the promotion decision."""

import os
import shutil

from limbwise.atomic import write_json
from limbwise.links import link
from limbwise.params import Params
from limbwise.registry import CHAMPION
from limbwise.registry.tracking import receipt
from limbwise.tasks.promotion import DEFER, decide, enrol, registry_of
from limbwise.tasks.stage import Outcome, stage
from limbwise.workspace import Workspace


@stage
def register(workspace: Workspace, params: Params) -> Outcome:
    registry = registry_of(workspace, params)
    version, new = enrol(registry, workspace, params)
    if not new and CHAMPION not in version.aliases:
        registry.challenge(version)
    metrics = {"version": float(version.number)}
    if CHAMPION in version.aliases:
        result = "It is the champion."
    elif os.environ.get(DEFER) == "1":
        result = "The gate comes later."
    elif registry.tracking.team_uri:
        result = f"In a team's registry only `limbwise retrain` and `limbwise models promote {version.number}` promote."
    else:
        decision = decide(workspace, params)
        result, metrics = str(decision), metrics | {f"gate.{key}": value for key, value in decision.metrics.items()}
    folder = receipt(workspace).parent
    if not registry.tracking.team_uri:  # the receipt lies among the registry's files, so that it is lost with them
        if folder.exists() and not folder.is_symlink():  # left by a team's registry, or by a copy that followed links
            shutil.rmtree(folder)
        registry.tracking.artifacts.mkdir(exist_ok=True)
        link(folder, registry.tracking.artifacts, workspace)
    elif folder.is_symlink():
        folder.unlink()
    write_json(receipt(workspace), {"name": version.name, "digest": version.tags["digest"]})
    made = "Registered as" if new else "These weights are already"
    return Outcome(f"{made} {version.name} version {version.number}. {result}", metrics)
