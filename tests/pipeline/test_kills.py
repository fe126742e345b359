"""One pipeline run that is killed again and again, against an unbroken one."""

import json
import os
import random
import signal
import sqlite3
import threading
import time
from contextlib import suppress
from dataclasses import replace

import psutil
import pytest
from safetensors import safe_open

from limbwise.params.loading import load_params

pytestmark = pytest.mark.slow

KILLS = 20
TRAININGS = {"train_vqvae": "tokeniser", "train_generator": "generator", "train_evaluator": "matcher"}
MOMENTS = ("starting", "working", "storing")
VICTIMS = ("everything", "everything", "stage", "dvc", "ctrl-c")


def steps_done(user, stage):
    for path in (user.root / ".limbwise/checkpoints" / stage).glob("*.safetensors"):
        with safe_open(path, "np") as file:
            return json.loads(file.metadata()["progress"])["step"]
    return 0


def points(stages, user, chance):
    """(stage, moment) in the order that a run meets them. A moment is one of `MOMENTS`, or a step of a training."""
    params = load_params(user.root / "params.yaml")
    steps = [(stage, n) for stage in TRAININGS for n in chance.sample(range(1, getattr(params, stage).steps // 2), 2)]
    others = [(stage, moment) for stage in stages[:-1] for moment in MOMENTS]
    drawn = [*steps, (stages[-1], "working"), *chance.sample(others, KILLS - len(steps) - 1)]
    order = {"starting": -1, "working": 0, "storing": 10**9}
    return sorted(drawn, key=lambda point: (stages.index(point[0]), order.get(point[1], point[1])))


def reached(user, output, stages, stage, moment):
    """Whether the run has come to that point, or gone past it."""
    if not (ran := user.ran(output)) or stages.index(ran[-1]) != stages.index(stage):
        return bool(ran) and stages.index(ran[-1]) > stages.index(stage)
    if moment == "working":
        return flow_state(user) == (stage, "RUNNING")
    if moment == "storing":
        return flow_state(user) == (stage, "COMPLETED")
    return moment == "starting" or steps_done(user, stage) >= moment


def flow_state(user):
    with suppress(sqlite3.Error, IndexError):  # the server may not have made its tables yet
        return (user.root / ".limbwise/prefect/prefect.db").exists() and user.flow_runs()[-1]


def strike(user, dvc, victim):
    family = [psutil.Process(dvc.pid), *psutil.Process(dvc.pid).children(recursive=True)]
    chosen = {"everything": user.processes(), "stage": family[1:2] or family, "dvc": family[:1], "ctrl-c": family}
    for process in chosen[victim]:
        with suppress(psutil.NoSuchProcess, ProcessLookupError):
            if victim != "ctrl-c":
                process.kill()
            elif os.getpgid(process.pid) == os.getpgrp():  # as a terminal does
                process.send_signal(signal.SIGINT)


def test_killed_at_20_random_points_the_pipeline_ends_as_an_unbroken_run(smoke, tmp_path):
    user, chance = replace(smoke, root=tmp_path.resolve() / "killed"), random.Random(0)
    user.run("limbwise", "init", user.root, "--preset", "smoke", "--name", "smoke", cwd=tmp_path)
    user.set("compute", checkpoint_seconds=0)
    stages, lines = smoke.ran(smoke.first_output), []
    for stage, moment in points(stages, user, chance):
        victim, first = chance.choice(VICTIMS), len(lines)
        with user.start("dvc", "repro") as dvc:
            reader = threading.Thread(target=lambda: [lines.append(line) for line in dvc.stdout])
            reader.start()
            while dvc.poll() is None and not reached(user, "".join(lines[first:]), stages, stage, moment):
                time.sleep(0.02)
            time.sleep(chance.uniform(0, {"starting": 2, "working": 0.5, "storing": 0.3}.get(moment, 0.02)))
            assert dvc.poll() is None, "".join(lines[first:])  # the rerun neither failed nor finished
            strike(user, dvc, victim)
            reader.join()
        if (lock := user.root / ".dvc/tmp/rwlock").exists() and not lock.stat().st_size:
            lock.unlink()  # DVC was struck while it wrote its lock, and docs/limits.md gives this mend
        print(f"{victim} at {stage}, {moment}: in {user.ran(''.join(lines[first:]))[-1]}")
    output = "".join(lines) + user.run("dvc", "repro")

    for title in TRAININGS.values():
        assert f"{title}: resuming after step" in output
    for path in (
        *smoke.root.glob("data/model/*"),
        *smoke.root.glob("data/evaluator/*"),
        *smoke.root.glob("*/curves/*"),
    ):
        assert (user.root / path.relative_to(smoke.root)).read_bytes() == path.read_bytes(), path.name
    registry = user.registry()
    assert [(version.number, "champion" in version.aliases) for version in registry.versions()] == [(1, True)]
    runs = registry.tracking.client.search_runs([registry.tracking.experiment()])
    assert [run.info.run_name for run in runs if run.info.status == "RUNNING"] == []
    assert [run for run in user.flow_runs() if run[1] in ("PENDING", "RUNNING")] == []
    assert user.processes() == []
