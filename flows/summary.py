"""The page that a retraining run leaves in Prefect, as Markdown."""

import json
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from limbwise.errors import LimbwiseError
from limbwise.flows import drift
from limbwise.flows.faults import explaining
from limbwise.flows.recording import LIBRARY
from limbwise.registry import CHAMPION
from limbwise.registry.decision import Decision
from limbwise.registry.store import Registry, Version
from limbwise.tasks.dataset import Dataset
from limbwise.workspace import Workspace

SHOWN = 12
"""Names in a list. The rest are counted."""


def headline(outcome: str, message: str, stages: Sequence[str]) -> str:
    parts = [f"# {outcome}", *(plain(line.strip()) for line in message.splitlines() if line.strip())]
    return "\n\n".join([*parts, f"Stages that ran: {plain(', '.join(stages))}." if stages else ""]).strip()


def details(workspace: Workspace, decision: Decision | None) -> str:
    """Without a decision the run has failed, and only the data can be described."""
    try:
        with explaining():
            parts = list(_data(workspace, Registry.of(workspace), decision))
    except LimbwiseError as error:
        parts = ["## Data", f"It cannot be compared. {plain(str(error))}"]
    if decision:
        if decision.metrics:
            parts += ["## The gate's scores", *_scores(decision.metrics)]
        metrics = json.loads((workspace.reports / "metrics.json").read_bytes())
        parts += [f"## Metrics of version {decision.version}", *_scores(metrics)]
    return "\n\n".join(parts)


def plain(text: str) -> str:
    """A take's name or a caption stays text, whatever Markdown or HTML it holds."""
    return re.sub(r"[\\`*_\[\]<>|&~#$]|^[-+=]|(?<=\d)[.)](?= )", r"\\\g<0>", " ".join(text.split()))


def _data(workspace: Workspace, registry: Registry, decision: Decision | None) -> Iterator[str]:
    if not workspace.normalised.is_dir():
        return
    now = Dataset(workspace.normalised)
    others = [each for each in registry.versions() if not decision or each.number != decision.version]
    if not others:
        yield from ("## Data", "There is no earlier version.", _table(("Measure", "Now"), drift.profile(now).items()))
        return
    faced = (each for each in others if (each.number == decision.champion if decision else CHAMPION in each.aliases))
    with tempfile.TemporaryDirectory(prefix="limbwise-") as scratch:
        yield f"## Changes in the data since version {others[-1].number}"
        found = drift.changes(_library(registry, others[-1], Path(scratch)), now)
        lines = [f"- {kind}: {len(takes):,} ({_names(takes)})" for kind, takes in found.items()]
        yield "\n".join(lines) or "The takes and their captions are the same."
        if champion := next(faced, None):
            yield f"## Drift from the library of the champion, version {champion.number}"
            yield from _drift(_library(registry, champion, Path(scratch)), now)


def _drift(then: Dataset, now: Dataset) -> Iterator[str]:
    before, after = drift.profile(then), drift.profile(now)
    yield _table(("Measure", "Champion", "Now"), ((name, before[name], after[name]) for name in after))
    if drift.same_rig(then, now):
        yield "The shift of the training features' means, in the champion's standard deviations:"
        yield _table(("Features", "Mean shift", "Largest shift"), drift.motion_shifts(then, now))
    else:
        yield "**The rig or the frame rate has changed**, so the features cannot be compared."
    distance, words = drift.wording_shift(then, now)
    new = f"New words: {len(words):,} ({_names(words)})." if words else "No word is new."
    yield f"The captions' words have moved by {distance:.3f}, from 0 (the same) to 1 (none in common). {new}"


def _library(registry: Registry, version: Version, scratch: Path) -> Dataset:
    folder = scratch / str(version.number)
    if not folder.exists():
        with registry.tracking.reaching():
            client = registry.tracking.client
            if not version.run_id or not client.list_artifacts(version.run_id, LIBRARY):
                raise LimbwiseError(f"Version {version.number} has no record of its library.")
            folder.mkdir()
            client.download_artifacts(version.run_id, LIBRARY, str(folder))
    return Dataset(folder / LIBRARY)


def _scores(values: Mapping[str, object]) -> Iterator[str]:
    """Numbers named `source.metric` make a table, with a column for each source."""
    if general := [f"{name}: {_cell(value)}" for name, value in values.items() if "." not in name]:
        yield "; ".join(general)
    numbers = {name: value for name, value in values.items() if "." in name and not isinstance(value, str)}
    if numbers:
        sources, metrics = (dict.fromkeys(name.split(".", 1)[part] for name in numbers) for part in (0, 1))
        rows = ([metric, *(numbers.get(f"{source}.{metric}", "") for source in sources)] for metric in metrics)
        yield _table(("Metric", *sources), rows)


def _cell(value: object) -> str:
    return f"{value:.4g}" if isinstance(value, float) else plain(str(value))


def _names(names: Sequence[str]) -> str:
    return ", ".join([*map(plain, names[:SHOWN]), *(["…"] if len(names) > SHOWN else [])])


def _table(head: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    cells = (map(_cell, row) for row in rows)
    return "\n".join(f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *cells))
