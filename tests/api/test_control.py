import json
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

import limbwise
from limbwise.cli import cli
from limbwise.request import Request

pytestmark = pytest.mark.filterwarnings("ignore::limbwise.repertoire.UnfamiliarPromptWarning")


@pytest.mark.parametrize("options", [{}, {"loop": True}, {"loop": True, "in_place": True}, {"fps": 24}], ids=str)
@pytest.mark.parametrize(
    ("then", "seconds"), [((), 0.02), ((), 2.3), (["wave"], 0.01), (["wave", "run"], [1, 0.53, 11])]
)
def test_every_control_meets_its_seconds_to_the_frame(model, then, seconds, options):
    (motion,) = model.generate("walk", then=then, seconds=seconds, seed=0, **options)
    assert len(motion) == max(1, round(np.broadcast_to(seconds, 1 + len(then)).sum() * motion.fps))
    assert np.isfinite(motion.positions).all()


def test_a_timeline_is_the_same_alone_and_among_other_kinds_of_request(model, take):
    requests = [
        Request("walk", 1, 1.0, then=("wave", "run")),
        Request("run", 2),
        Request("wave", 3, start_from=limbwise.read(take), then=("walk",)),
        Request("run", 4, loop=True),
    ]
    for request, together in zip(requests, model.animate(requests), strict=True):
        np.testing.assert_allclose(next(model.animate([request])).positions, together.positions, atol=1e-3)


@pytest.mark.parametrize("frames", [slice(None), slice(20, 47), slice(30, 31)], ids=str)
def test_a_clip_to_start_from_is_kept_where_it_was_and_goes_on_with_no_jump(model, take, frames):
    clip = limbwise.read(take)[frames]
    clip.translations[:, 0] += (3, 0, -2)
    (motion,) = model.generate("wave", start_from=clip, seconds=1, seed=0)
    assert len(motion) == len(clip) + 30
    np.testing.assert_allclose(motion.positions[: len(clip)], clip.positions, atol=1e-9)
    assert np.abs(np.diff(motion.positions[max(len(clip) - 2, 0) : len(clip) + 1], 2, axis=0)).max(initial=0) < 0.03
    assert np.abs(motion.positions[len(clip)] - clip.positions[-1]).max() < 0.15


def test_in_place_removes_the_travel_and_nothing_else(model, take):
    moving, still = (model.generate("walk", start_from=take, seconds=2, seed=0, in_place=on)[0] for on in (False, True))
    assert np.ptp(moving.positions[:, 0, ::2], axis=0).max() > 0.5
    assert np.abs(still.positions[:, 0, ::2]).max() < 0.04
    np.testing.assert_allclose(still.positions[..., 1], moving.positions[..., 1], atol=0.02)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"then": ["run"], "seconds": [1, 2, 3]}, "3 times for 2 parts"),
        ({"then": [" "]}, "the prompt is empty"),
        ({"then": ["run " * 80]}, "CLIP reads 75"),
        ({"then": ["run"], "seconds": 2000}, "at most 3600 in all"),
        ({"then": ["run"] * 500}, "may have 500 parts"),
    ],
    ids=range(5),
)
def test_a_bad_timeline_is_refused(model, options, message):
    with pytest.raises(limbwise.LimbwiseError, match=message):
        model.generate("walk", **options)


def test_the_command_and_a_table_take_the_controls(folder, take, tmp_path):
    def run(*arguments):
        return CliRunner().invoke(cli, ["generate", "--model", str(folder), "--seed", "0", *map(str, arguments)])

    assert (
        run("walk", "--then", "run", "--seconds", 1, "--seconds", 2, "--loop", "-o", tmp_path / "a.bvh").exit_code == 0
    )
    (tmp_path / "rows.csv").write_text("name,prompt,Then,seconds,loop\nb,walk,run,1 | 2,yes\n")
    assert run("--prompts", tmp_path / "rows.csv", "-o", tmp_path).exit_code == 0
    assert (tmp_path / "a.bvh").read_text() == (tmp_path / "b.bvh").read_text()
    assert json.loads((tmp_path / "manifest.json").read_text())["motions"][0]["then"] == ["run"]

    before = take.read_bytes()
    assert "would be overwritten" in run("walk", "--start-from", take, "-o", take).output
    replace(limbwise.read(take), name="Walk").save(clips := take.with_suffix(".glb"))
    assert "would be overwritten" in run("walk", "--start-from", f"{clips}#Walk", "-o", clips).output
    assert take.read_bytes() == before
