"""From the workspace's model to a version, and from a version to the champion. Only scoring imports torch."""

import hashlib
import os
import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from limbwise import provenance
from limbwise.params import Params
from limbwise.registry.decision import Decision
from limbwise.registry.moves import History
from limbwise.registry.package import package
from limbwise.registry.store import Registry, Version, digest
from limbwise.registry.tracking import Tracking
from limbwise.workspace import Workspace

DEFER = "LIMBWISE_DEFER_PROMOTION"
"""Set to 1, it has the `register` stage leave the decision to a later `decide`."""


def registry_of(workspace: Workspace, params: Params) -> Registry:
    return Registry(Tracking(provenance.home_of(workspace), params.register))


def enrol(registry: Registry, workspace: Workspace, params: Params) -> tuple[Version, bool]:
    """The version that holds the workspace's model, and whether it had to be made. A new one is the challenger."""
    weights = digest(workspace.model)
    if (known := registry.holding(weights)) is not None:
        return known, False
    origin = provenance.origin(workspace, params)
    tags = {key: origin[key] for key in ("preset", "commit", "experiment") if origin[key]} | {"digest": weights}
    with tempfile.TemporaryDirectory(prefix="limbwise-") as scratch:
        card = package(workspace, origin, Path(scratch))
        version = registry.add(Path(scratch), os.environ.get(provenance.RUN_ID), tags, card)
    registry.challenge(version)
    return version, True


def decide(workspace: Workspace, params: Params) -> Decision:
    """Gate the workspace's model, store the decision on its version, and promote it if it passes."""
    registry = registry_of(workspace, params)
    version, _ = enrol(registry, workspace, params)
    while True:  # again whenever the champion has moved meanwhile, so that nobody's is replaced unchecked
        history = History.settled(registry)
        if history.champion == version.number:
            return Decision("champion", version.number, champion=version.number)
        if rule := _barred(version, history):
            decision = Decision("held", version.number, (rule,), champion=history.champion)
            if version.decision is None:
                registry.record(decision)
            return replace(decision, repeated=version.decision is not None)
        decision, best = _weigh(workspace, params, version, history)
        if decision.outcome == "promoted" and (hold := history.hold):
            rule = f"The rollback by {hold.who} at {hold.time} holds until a person promotes. It would have passed:"
            decision = replace(decision, outcome="held", reasons=(rule, *decision.reasons))
        if not decision.repeated:
            registry.record(decision)
        if decision.outcome != "promoted":
            return decision
        why = "It passed the gate." if history.champion and decision.basis else decision.reasons[0]
        if history.move("gate", version, why, best):
            return decision


def _barred(version: Version, history: History) -> str | None:
    """The rule by which only a person may promote this version, whatever it is worth."""
    if provenance.experiment() or "experiment" in version.tags:
        return "A DVC experiment never promotes."
    if history.registry.tracking.team_uri and version.tags.get("preset") == "smoke":
        return "A team's registry never promotes a smoke model."
    if history.champion is None:
        return None
    if any(move.version == version.number for move in history.moves):  # or two machines would take turns for ever
        return "It has been the champion before, and was replaced."
    last = history.moves[-1]
    if last.kind != "gate" and version.number <= last.newest:
        return f"{last.who} chose version {last.version} when this one already existed."
    return None


def _weigh(
    workspace: Workspace, params: Params, version: Version, history: History
) -> tuple[Decision, Mapping[str, int]]:
    """What the version is worth, and for each metric an earlier champion that would remain the one to beat."""
    if version.tags.get("preset") == "smoke":
        reason = "The smoke preset promotes whatever it trains."
        return Decision("promoted", version.number, (reason,), champion=history.champion), {}
    registry = history.registry
    versions = {each.number: each for each in registry.versions()}
    standing = history.line[-1].best if history.champion and history.line else {}
    best = {metric: number for metric, number in standing.items() if number in versions}
    rivals = sorted({history.champion, *best.values()}) if history.champion else []
    tables = [hashlib.sha256(path.read_bytes()).digest() for path in sorted(workspace.normalised.glob("*.parquet"))]
    inputs = (len(history.moves), rivals, params.gate, digest(workspace.evaluator), tables)
    basis = hashlib.sha256(repr(inputs).encode()).hexdigest()[:16]
    if (stored := version.decision) and stored.basis == basis and stored.outcome != "promoted":
        return replace(stored, repeated=True), best

    from limbwise.tasks.judging import judge

    folders = {number: registry.folder(versions[number]) for number in rivals}
    decision, best = judge(workspace, params, version.number, history.champion, folders, best)
    return replace(decision, basis=basis), best
