"""Each stage of a first `dvc repro`, and what DVC, Prefect and MLflow add to the stages' own work."""

import os
import re
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

import psutil
from ruamel.yaml import YAML

from benchmarks.speed.inputs import Inputs
from benchmarks.speed.measure import BIN, Cost, command, duration, row, table, times, watched
from limbwise.params.loading import load_params
from limbwise.workspace import Workspace

TAKES = (40, 400)
PLUMBING = ("start", "locate", "fingerprint", "register")
"""Steps that exist only for the tools."""


def workspace(root: Path, options: list[object], settings: dict[str, dict[str, Any]]) -> Path:
    command("limbwise", "init", root, *options)
    yaml = YAML()
    params = yaml.load(root / "params.yaml")
    for section, values in settings.items():
        params[section].update(values)
    yaml.dump(params, root / "params.yaml")
    return root


def reproduce(root: Path) -> dict[str, Cost]:
    """From DVC's announcement of a stage to that of the next, so with its start-up and DVC's hashing."""
    team = ("MLFLOW_TRACKING_URI", "PREFECT_API_URL")  # a benchmark's runs do not belong on a team's servers
    environment = {name: value for name, value in os.environ.items() if name not in team} | {"PYTHONUNBUFFERED": "1"}
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    process = psutil.Popen([BIN / "dvc", "repro"], cwd=root, env=environment, **streams)
    costs, stage, output = {}, "start", []
    while stage:
        with watched(process) as costs[stage]:
            stage = ""
            for line in process.stdout:
                output.append(line)
                if found := re.match(r"Running stage '(\w+)'", line):
                    stage = found[1]
                    break
    if process.wait():
        raise RuntimeError(f"dvc repro failed:\n{''.join(output[-30:])}")
    return costs


def run(inputs: Inputs) -> None:
    roots = [
        workspace(inputs.scratch / f"stages-{takes}", ["--preset", "smoke"], {"starter": {"takes": takes}})
        for takes in TAKES
    ]
    bare = shutil.copytree(roots[0], inputs.scratch / "stages-bare", symlinks=True)
    small, large = map(reproduce, roots)
    columns = (cell for takes in TAKES for cell in (f"{takes} takes", "Peak memory"))
    table("Stages: the `smoke` preset on the synthetic library", "Stage", *columns, "Growth")
    for name, cost in small.items():
        row(f"`{name}`", *cost.cells(), *large[name].cells(), times(large[name].seconds / cost.seconds))

    whole = sum(cost.seconds for cost in small.values())
    stages = [name for name in small if name not in PLUMBING]
    alone = command("python", "-m", __name__, bare, *stages, cwd=Path(__file__).parents[2]).seconds
    table(f"What the tools add, with {TAKES[0]} takes", "Run", "Time")
    row("`dvc repro`", duration(whole))
    row("The same work as plain functions in one process", duration(alone))
    row("DVC, Prefect, MLflow and a process for each stage", duration(whole - alone))
    row("`dvc repro` with nothing to do", duration(command("dvc", "repro", cwd=roots[0]).seconds))
    cold = command("limbwise", "generate", next(inputs.prompts()), "-o", "one.bvh", repeats=3, cwd=roots[0])
    row("`limbwise generate` from the registry's champion, cold", duration(cold.seconds))


if __name__ == "__main__":
    place = Workspace(Path(sys.argv[1]))
    os.environ["PREFECT_HOME"] = str(place.state / "prefect")
    for task in sys.argv[2:]:
        work = getattr(import_module(f"limbwise.tasks.{task}"), task)
        getattr(work, "fn", work)(place, load_params(place.params))
