import csv
import re
import runpy
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import pytest

from limbwise.captions import mirror_caption
from limbwise.formats import read
from limbwise.motion.motion import Motion
from limbwise.motion.rotations import from_vectors, to_vectors
from limbwise.params import Params
from limbwise.params.starter import StarterParams
from limbwise.starter.actions import CHOICES, Action, variants
from limbwise.starter.figure import pair, skeleton
from limbwise.starter.takes import act, takes
from limbwise.starter.wording import captions
from limbwise.tasks.starter import starter
from limbwise.workspace import Workspace

GEOMETRY = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/geometry.py"))
observe, verdict = GEOMETRY["observe"], GEOMETRY["verdict"]
EVERY_ACTION = [action for kind in CHOICES for action in variants(kind)]


@pytest.fixture(scope="module")
def library():
    return list(islice(takes(0), 120))


def perform(*actions):
    return act(actions, np.random.default_rng(5))


def test_stage_writes_a_library_that_reads_back_and_repeats(tmp_path, library):
    params = Params(starter=StarterParams(takes=21))
    first, second = Workspace(tmp_path / "a"), Workspace(tmp_path / "b")
    for workspace in (first, second):
        starter.fn(workspace, params)
    assert {path.name: path.read_bytes() for path in first.starter.iterdir()} == {
        path.name: path.read_bytes() for path in second.starter.iterdir()
    }
    rows = list(csv.DictReader((first.starter / "captions.csv").read_text().splitlines()))
    assert [(row["file"], row["caption"]) for row in rows] == [
        (f"{take.name}.bvh", caption) for take in library[:21] for caption in take.captions
    ]
    assert {take.actions[0].kind for take in library[:21] if len(take.actions) == 1} == set(CHOICES)
    for take in library[:21]:
        motion = read(first.starter / f"{take.name}.bvh")
        assert (motion.skeleton.unit, round(motion.fps)) == (0.01, 30)
        np.testing.assert_allclose(motion.positions, take.motion.positions, atol=1e-3)


def test_takes_are_short_smooth_and_above_the_floor(library):
    assert sum(len(take.actions) == 2 for take in library) == len(library) // 2
    for take in library:
        motion = take.motion
        assert motion.seconds <= 9.5
        assert motion.positions[..., 1].min() > 0.015, take.name
        assert np.linalg.norm(np.diff(motion.positions, 2, axis=0), axis=-1).max() < 0.12, take.name


def test_a_foot_on_the_floor_does_not_slide(library):
    for take in library:
        toes = take.motion.positions[:, pair("ToeBase")]
        down = toes[..., 1] < 0.0202
        assert down.any(axis=1).mean() > 0.35
        assert np.linalg.norm(np.diff(toes, axis=0), axis=-1)[down[1:] & down[:-1]].max() < 0.004, take.name


def test_geometry_names_every_action_and_no_other_of_its_kind():
    for action in EVERY_ACTION:
        assert [seen.action for seen in observe(perform(action))] == [action]


def test_geometry_follows_the_library_even_through_noise(library):
    assert all(verdict(take.actions, take.motion)["all"] for take in library)
    rng = np.random.default_rng(0)

    def shaken(motion):
        phases = rng.uniform(0, 7, (len(skeleton()), 3))
        wobble = 0.025 * np.sin(np.arange(len(motion))[:, None, None] * rng.uniform(0.1, 0.5, phases.shape) + phases)
        return replace(motion, rotations=motion.rotations @ from_vectors(wobble))

    assert np.mean([verdict(take.actions, shaken(take.motion))["all"] for take in library]) > 0.95


def test_geometry_says_what_was_not_followed():
    wave, kick = Action("wave", "right", "quick"), Action("kick", "left", direction="forward", count=2)
    motion = perform(wave, kick)

    def missed(*asked):
        return {name for name, followed in verdict(asked, motion).items() if not followed} - {"all"}

    assert missed(wave, kick) == set()
    assert missed(kick, wave) == {"order"}
    assert missed(wave) == {"action"}
    assert missed(replace(wave, side="left"), kick) == {"side"}
    assert missed(replace(wave, speed="slow"), kick) == {"speed"}
    assert missed(wave, replace(kick, count=3, direction="sideways")) == {"count", "direction"}


def test_a_clockwise_circle_turns_right_and_closes():
    circle = Action("circle", direction="clockwise")
    motion = perform(circle)
    path = motion.positions[:, 0]
    assert path[:, 0].min() < -1.5  # the figure's right is -X
    assert np.linalg.norm(path[-1] - path[0]) < 0.01
    for part in (motion[: len(motion) * 2 // 3], motion[: len(motion) // 3]):
        assert [seen.action.kind for seen in observe(part)] == ["arc"]


def test_a_mirrored_take_does_what_its_mirrored_caption_says():
    names, flip = skeleton().names, np.array([-1, 1, 1])
    twins = [names.index(re.sub("Left|Right", lambda m: "Left" if m[0] == "Right" else "Right", n)) for n in names]
    rng = np.random.default_rng(0)
    for action in EVERY_ACTION:
        motion = perform(action)
        rotations = from_vectors(to_vectors(motion.rotations[:, twins]) * -flip)
        (seen,) = observe(Motion.rigid(skeleton(), rotations, motion.translations[:, 0] * flip, motion.fps))
        for caption in captions([action], rng):
            words = set(re.findall(r"\b(left|right|anticlockwise|clockwise)\b", _one_spelling(mirror_caption(caption))))
            assert words == {seen.action.side, seen.action.direction} & {"left", "right", "clockwise", "anticlockwise"}


def _one_spelling(caption):
    return re.sub("counter-?|anti-", "anti", caption)


def test_captions_are_clean_and_tell_actions_apart_without_the_showcase_prompts():
    rng, meanings = np.random.default_rng(0), {}
    for action in [*EVERY_ACTION * 5, *[*GEOMETRY["SHOWCASE"].values(), Action("wave", "left", "quick")] * 400]:
        for caption in captions([action], rng):
            assert re.fullmatch(r"[a-z0-9-]+(,? [a-z0-9-]+)*", caption)
            assert meanings.setdefault(caption, action) == action
    assert not set(GEOMETRY["SHOWCASE"]) & {*meanings, *map(mirror_caption, meanings)}
