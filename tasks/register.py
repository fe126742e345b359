"""The `register` stage: a version in MLflow's registry, and the promotion decision."""

import os

from limbwise import provenance
from limbwise.atomic import write_json
from limbwise.links import link
from limbwise.params import Params
from limbwise.registry import CHALLENGER, CHAMPION
from limbwise.registry.store import Registry, Version
from limbwise.registry.tracking import Tracking, receipt
from limbwise.tasks.stage import Outcome, stage
from limbwise.workspace import Workspace


@stage
def register(workspace: Workspace, params: Params) -> Outcome:
    home = provenance.home_of(workspace)
    registry = Registry(Tracking(home, params.register))
    origin = {
        "preset": params.register.preset,
        "commit": provenance.commit(home),
        "experiment": provenance.experiment(),
    }
    tags = {key: value for key, value in origin.items() if value}
    version, new = registry.add(workspace.model, os.environ.get(provenance.RUN_ID), tags)
    if CHAMPION not in version.aliases:
        registry.set_alias(CHALLENGER, version)
    decision = _decide(registry, version, new and params.register.preset == "smoke")
    if registry.tracking.team_uri:
        write_json(receipt(workspace), {"name": version.name, "digest": version.tags["digest"]})
    else:  # through a link DVC notices when the registry loses the version, but never owns the database
        link(receipt(workspace), registry.tracking.database, workspace)
    made = "Registered as" if new else "These weights are already"
    return Outcome(f"{made} {version.name} version {version.number}. {decision}", {"version": version.number})


def _decide(registry: Registry, version: Version, regardless: bool) -> str:
    """Promote the version if that is safe, and say what was done. `regardless` is whatever the champion is worth."""
    champion = next((each for each in registry.versions() if CHAMPION in each.aliases), None)
    if champion and champion.number == version.number:
        return "It is the champion."
    if provenance.experiment():
        reason = "A DVC experiment never promotes."
    elif registry.tracking.team_uri:
        reason = "A run never promotes in a team's registry."
    elif champion and not regardless:
        reason = f"Version {champion.number} stays the champion."
    else:
        registry.promote(version)
        return "It is now the champion."
    return f"{reason} To use this one by default: limbwise models promote {version.number}"
