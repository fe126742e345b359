"""A week in the life of a workspace, at a tick a minute, on synthetic takes."""

import csv
import json
import random
import shutil
from contextlib import ExitStack, suppress
from itertools import islice

import numpy as np
import pytest

import limbwise
from limbwise.flows.repository import BusyError, exclusive
from limbwise.starter.takes import takes
from limbwise.workspace import Workspace

SPLITS = ["val"] * 56 + ["train"] * 100
SETTINGS = {
    "train_vqvae": {"steps": 150, "batch": 16},
    "train_generator": {"steps": 320, "batch": 16},
    "train_evaluator": {"steps": 150, "batch": 32, "embedding": 8, "width": 48},
    # Models this small differ by more than the default margins. Text match keeps its own margin and floor.
    "gate": {"fid_margin": 1, "slide_margin": 1, "most_slide": 5, "motions": 168},
    "register": {"preset": "cpu"},
}


def read_captions(library):
    with (library / "captions.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def write_captions(library, rows):
    with (library / "captions.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, ["file", "caption", "split"])
        writer.writeheader()
        writer.writerows(rows)


def add_takes(library):
    rows = read_captions(library)
    for split, take in zip(SPLITS, islice(takes(1), len(SPLITS)), strict=True):
        take.motion.save(library / f"new_{take.name}.bvh")
        rows += [{"file": f"new_{take.name}.bvh", "caption": caption, "split": split} for caption in take.captions]
    write_captions(library, rows)


def shuffle_captions(library):
    """Those of the validation takes stay true."""
    rows = read_captions(library)
    others = [row for row in rows if row["split"] != "val"]
    for row, caption in zip(others, random.Random(0).sample([r["caption"] for r in others], len(others)), strict=True):
        row["caption"] = caption
    write_captions(library, rows)


def corrupt(library):
    for take in sorted(library.glob("*.bvh"))[::8]:
        take.write_bytes(take.read_bytes()[:-2000])


def between_ticks(user):
    """The workspace to oneself, so that no tick sees half of a change."""

    def take():
        with suppress(BusyError):
            held = ExitStack()
            held.enter_context(exclusive(Workspace(user.root)))
            return held

    return user.until(take)


@pytest.mark.slow
def test_a_schedule_promotes_what_is_good_and_nothing_else(copied, tmp_path):
    user = copied
    library = shutil.copytree(user.root / "data/starter", tmp_path / "library", copy_function=shutil.copyfile)
    user.set("normalise", library=str(library))
    user.run("dvc", "repro")

    def motion():
        return limbwise.load(workspace=user.root).generate(["a person waves"], seed=1)[0].positions

    first, answers, registry, seen = motion(), [], user.registry(), set()

    def next_page(outcome):
        """The page of the next run that ends so. Meanwhile the champion must answer."""

        def found():
            answers.append(motion())
            query = "SELECT id, description, data FROM artifact WHERE type = 'markdown' ORDER BY created"
            new = [page for page in user.prefect(query) if page[0] not in seen]
            seen.update(page[0] for page in new)
            assert schedule.poll() is None, log.read_text()[-3000:]
            assert {page[1] for page in new} <= {outcome, "Idle", "Busy"}, log.read_text()[-3000:]
            return [json.loads(page[2]).replace("\\", "") for page in new if page[1] == outcome]

        return user.until(found, patience=1800, pause=20)[0]

    command = "limbwise", "retrain", "--cron", "* * * * *", "--timezone", "Asia/Kathmandu"
    with user.serving(log := tmp_path / "schedule.log", *command) as schedule:
        assert "Stages that ran" not in next_page("Idle")
        [(name, timing)] = user.prefect(
            "SELECT name, schedule FROM deployment JOIN deployment_schedule ON deployment.id = deployment_id"
        )
        assert (name, json.loads(timing)["timezone"]) == ("smoke", "Asia/Kathmandu")
        assert "already has a schedule" in user.run(*command, status=1)

        with between_ticks(user):
            add_takes(library)
            for section, values in SETTINGS.items():  # the real gate, and enough training to pass it
                user.set(section, **values)
        page = next_page("Promoted")
        assert f"- Added: {len(SPLITS)} (" in page
        for part in ("Drift from the library of the champion, version 1", "| top1 |", "Metrics of version 2"):
            assert part in page
        assert registry.aliases() == {"champion": 2, "challenger": 2}
        second = motion()
        assert not np.array_equal(first, second)

        with between_ticks(user):
            shuffle_captions(library)
        page = next_page("Rejected")
        assert "Changed captions" in page
        assert "check the captions" in page
        assert registry.aliases() == {"champion": 2, "challenger": 3}
        assert "Version 3 is still rejected" in next_page("Idle")

        with between_ticks(user):
            corrupt(library)
        page = next_page("Failed")
        assert "The stage `validate` stopped" in page
        assert "Removed or set aside" in page
    assert "Trying again" not in log.read_text()
    assert "Traceback" not in log.read_text()
    user.until(lambda: not user.processes(), patience=120)
    states = {state for name, state in user.flow_runs() if name == "retrain"}
    assert {"COMPLETED", "FAILED"} <= states <= {"COMPLETED", "FAILED", "CANCELLED", "CRASHED"}

    assert len(registry.versions()) == 3
    assert all(np.array_equal(answer, first) or np.array_equal(answer, second) for answer in answers)
    assert np.array_equal(motion(), second)
    user.run("limbwise", "models", "rollback")
    assert np.array_equal(motion(), first)
