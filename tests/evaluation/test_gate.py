"""The gate's statistics, on synthetic scores whose true losses are known."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from limbwise.evaluation import gate
from limbwise.evaluation.gate import Evidence, Sheet
from limbwise.params.gate import GateParams
from limbwise.tasks.judging import unbeaten

PARAMS = GateParams()
SIZE = 8


def scores(rng, takes=150, each=3, top1=0.0, shift=0.0, slide=0.0, quirk=0.1):
    """A challenger with these true losses. Each model has a `quirk` of its own on each take, shared by its rows."""
    owners = np.arange(takes).repeat(each)
    ease, centres = rng.normal(0.7, 0.1, takes)[owners], rng.normal(0, 0.3, (takes, SIZE))[owners]

    def sheet(top1=0.0, shift=0.0, slide=0.0):
        hits = ease - top1 + rng.normal(0, quirk, takes)[owners] + rng.normal(0, 0.1, len(owners))
        points = centres + rng.normal(0, 0.05, centres.shape) + shift / np.sqrt(SIZE)
        return Sheet(hits, points, 0.05 + slide + rng.normal(0, 0.02, len(owners)))

    return Evidence(owners, sheet(), sheet(top1, shift, slide), {"the champion": sheet()})


def verdicts(trials, **losses):
    rng = np.random.default_rng(0)
    return Counter(gate.verdict(gate.checks(scores(rng, **losses), PARAMS)) for _ in range(trials))


def test_an_equal_model_passes():
    assert verdicts(10)["passed"] >= 9


@pytest.mark.parametrize(
    "loss",
    [{"top1": 2 * PARAMS.top1_margin}, {"shift": np.sqrt(2 * PARAMS.fid_margin)}, {"slide": 2 * PARAMS.slide_margin}],
)
def test_twice_the_margin_on_any_one_metric_is_rejected(loss):
    assert verdicts(10, takes=80, **loss)["failed"] >= 9


def test_a_loss_at_the_margin_passes_one_time_in_twenty_however_many_captions_a_take_has():
    rng, passed, naive = np.random.default_rng(0), 0, 0
    for _ in range(300):
        evidence = scores(rng, takes=30, each=8, top1=PARAMS.top1_margin)
        losses = evidence.rivals["the champion"].hits - evidence.challenger.hits
        bounds = evidence.bounds(lambda rows, losses=losses: losses[rows].mean(), PARAMS.confidence)
        passed += bounds.high <= PARAMS.top1_margin
        naive += losses.mean() + 1.645 * losses.std() / np.sqrt(len(losses)) <= PARAMS.top1_margin
    assert 6 <= passed <= 25
    assert naive > 40  # what counting each caption as evidence of its own would let through


def test_noisy_evidence_is_inconclusive_even_for_an_equal_model():
    assert verdicts(10, takes=25, quirk=0.5)["unclear"] >= 7


def test_too_few_takes_are_inconclusive_however_many_motions_they_give():
    found = gate.checks(scores(np.random.default_rng(0), takes=19, each=30, top1=-0.2), PARAMS)
    assert gate.verdict(found) == "unclear"
    assert "needs 20 or more validation takes, and has 19" in found[0].reason


def test_being_no_worse_than_a_useless_champion_is_not_enough():
    evidence = scores(np.random.default_rng(0), takes=40)
    useless = evidence.challenger._replace(hits=np.full(120, 0.03))
    found = gate.checks(replace(evidence, challenger=useless, rivals={"the champion": useless}), PARAMS)
    assert [check.reason for check in found if check.verdict == "failed"] == [
        "Its text match is 0.030 (0.030 to 0.030), and must be at least 0.1."
    ]


def test_a_matcher_that_fails_on_real_takes_promotes_nothing():
    evidence = scores(np.random.default_rng(0), takes=40, top1=-0.2)
    found = gate.checks(replace(evidence, real=evidence.real._replace(hits=np.full(120, 0.03))), PARAMS)
    [failed] = [check for check in found if check.verdict == "failed"]
    assert "check the captions" in failed.reason


def test_a_rig_without_feet_needs_no_foot_slide_and_broken_motion_fails():
    evidence, nothing = scores(np.random.default_rng(0)), np.full(450, np.nan)
    footless = replace(evidence, real=evidence.real._replace(slides=nothing))
    assert {check.metric for check in gate.checks(footless, PARAMS)} == {"top1", "fid"}
    broken = replace(evidence, challenger=Sheet(nothing, nothing[:, None], nothing))
    assert gate.verdict(gate.checks(broken, PARAMS)) == "failed"
    assert np.isfinite(list(broken.figures().values())).all()


def test_small_losses_do_not_add_up_even_after_a_gain():
    step = 0.6 * PARAMS.top1_margin
    evidence = scores(np.random.default_rng(0), takes=40)
    sheets = {
        number: evidence.challenger._replace(hits=evidence.challenger.hits + gain)
        for number, gain in enumerate([-0.3, 0, -step, -2 * step], 1)
    }
    champion, best, outcomes = 1, {}, []
    for number in (2, 3, 4):
        marks = {metric: best.get(metric, champion) for metric in gate.NAMES}
        names = {rival: f"version {rival}" for rival in {champion, *marks.values()}}
        rivals = {name: sheets[rival] for rival, name in names.items()}
        found = gate.checks(replace(evidence, challenger=sheets[number], rivals=rivals), PARAMS)
        outcomes.append([(check.metric, check.rival) for check in found if check.verdict != "passed"])
        champion, best = number, unbeaten(found, marks, names)
    assert outcomes == [[], [], [("top1", "version 2")]]
