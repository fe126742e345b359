"""One pipeline run in MLflow: a parent run, with a child for each stage that ran."""

import csv
import json
import math
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from mlflow.entities import Metric, Param, RunTag

from limbwise import provenance
from limbwise.flows.unfinished import TAG
from limbwise.params import Params
from limbwise.registry.tracking import Tracking
from limbwise.workspace import Workspace

LIBRARY = "library"
"""The artifact of a version's run that describes its data set: all of it but the features."""


class Recording:
    def __init__(self, tracking: Tracking, workspace: Workspace, params: Params, process: str, began: int) -> None:
        """`process` is the tag by which `unfinished` finds the runs. Times are in milliseconds since the epoch."""
        self.client = tracking.client
        self.workspace = workspace
        self.sections = provenance.recordable(params)
        self.experiment = tracking.experiment()
        origin = {"mlflow.source.git.commit": provenance.commit(workspace), "dvc.experiment": provenance.experiment()}
        self.tags = {"mlflow.source.name": "dvc repro", TAG: process} | {
            key: text for key, text in origin.items() if text
        }
        self.children: dict[str, str] = {}
        self.statuses: dict[str, str] = {}
        every = {f"{name}.{key}": value for name, section in self.sections.items() for key, value in section.items()}
        self.parent = self._open(provenance.experiment() or "pipeline", began, every, {})

    def start(self, stage: str, time: int) -> None:
        tags = {"mlflow.parentRunId": self.parent}
        self.children[stage] = self._open(stage, time, self.sections.get(stage, {}), tags)
        self.statuses[stage] = "RUNNING"
        if stage == "register":
            for path in filter(Path.is_file, self.workspace.normalised.glob("*")):
                self.client.log_artifact(self.parent, str(path), LIBRARY)

    def end(
        self, stage: str, time: int, status: str, summary: str, metrics: Mapping[str, float], artifacts: list[str]
    ) -> None:
        run = self.children[stage]
        self.statuses[stage] = status
        self.client.set_terminated(run, status, time)
        final = [Metric(_key(key), value, time, 0) for key, value in metrics.items()]
        curve = list(_curve(self.workspace.curve(stage), time))
        series = {point.key for point in curve}
        points = [*curve, *(metric for metric in final if metric.key not in series)]
        self.client.log_batch(run, points, tags=[RunTag("mlflow.note.content", summary[:5000])])
        if stage == "evaluate":
            self.client.log_batch(self.parent, final)
        if stage == "validate" and status == "FAILED":  # its report says why
            artifacts = [str(self.workspace.reports / "validation")]
        for path in map(Path, artifacts):
            if path.is_dir():
                self.client.log_artifacts(run, str(path), path.name)
            elif path.is_file():
                self.client.log_artifact(run, str(path))

    def close(self) -> None:
        """A stage that never reported its end was killed."""
        for stage, status in self.statuses.items():
            if status == "RUNNING":
                self.statuses[stage] = "KILLED"
                self.client.set_terminated(self.children[stage], "KILLED")
        worst = next((status for status in ("FAILED", "KILLED") if status in self.statuses.values()), "FINISHED")
        self.client.set_terminated(self.parent, worst)
        self._log_hashes()

    def _open(self, name: str, time: int, params: Mapping[str, Any], tags: Mapping[str, str]) -> str:
        run = str(self.client.create_run(self.experiment, time, {**self.tags, **tags}, name).info.run_id)
        texts = {key: value if isinstance(value, str) else json.dumps(value) for key, value in params.items()}
        self.client.log_batch(run, params=[Param(key, text) for key, text in texts.items()])
        return run

    def _log_hashes(self) -> None:
        """DVC's hashes of what each stage read and wrote, known only once DVC has locked the stage."""
        library = self.sections["normalise"]["library"]
        everything: dict[str, str] = {}
        for stage, entry in provenance.locked_stages(self.workspace).items():
            if stage == "register" or self.statuses.get(stage, "FINISHED") != "FINISHED":
                continue  # the entry is an earlier run's
            hashes = {
                "dvc.md5." + _key("library" if item["path"] == library else item["path"]): item["md5"]
                for item in (*entry.get("deps", ()), *entry.get("outs", ()))
                if "md5" in item and (item["path"] == library or item["path"].startswith("data/"))
            }
            everything |= hashes
            if stage in self.children:
                self.client.log_batch(self.children[stage], tags=[RunTag(*tag) for tag in hashes.items()])
        self.client.log_batch(self.parent, tags=[RunTag(*tag) for tag in everything.items()])
        if (lock := self.workspace.root / "dvc.lock").is_file():
            self.client.log_artifact(self.parent, str(lock))


def _key(name: str) -> str:
    """MLflow takes few characters in a name."""
    return re.sub(r"[^\w ./-]", "_", name)


def _curve(path: Path, time: int) -> Iterator[Metric]:
    if not path.is_file():
        return
    with path.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            step = int(float(row.pop("step")))
            for column, text in row.items():
                if text and math.isfinite(float(text)):
                    yield Metric(_key(column), float(text), time, step)
