import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

import limbwise
from limbwise.repertoire import UnfamiliarPromptWarning


def test_a_motion_is_on_the_librarys_own_rig_units_and_rate(model, take, tmp_path):
    (motion,) = model.generate(["a person waves"], seed=0)
    motion.save(tmp_path / "wave.bvh")
    assert (tmp_path / "wave.bvh").read_text().split("MOTION")[0] == take.read_text().split("MOTION")[0]
    back = limbwise.read(tmp_path / "wave.bvh")
    assert back.fps == limbwise.read(take).fps
    np.testing.assert_allclose(back.positions, motion.positions, atol=1e-4)


def test_a_seed_repeats_its_motion_whatever_else_is_in_the_batch(model):
    _, _, first, second = model.generate(["someone jumps very high", "a person waves"], seed=5, count=2, seconds=2)
    for seed, together in ((5, first), (6, second)):
        (alone,) = model.generate("a person waves", seed=seed, seconds=2)
        np.testing.assert_allclose(alone.positions, together.positions, atol=1e-4)
    assert np.abs(first.positions - second.positions).max() > 0.01


def test_a_repeated_prompt_and_a_missing_seed_each_give_another_motion(model):
    for first, second in (
        model.generate(["walk"] * 2, seed=0, seconds=2),
        [model.generate("walk", seconds=2)[0] for _ in "12"],
    ):
        assert np.abs(first.positions - second.positions).max() > 0.01


@pytest.mark.parametrize(("seconds", "fps", "frames"), [(0.01, None, 1), (2.5, None, 75), (3, 120, 360), (25, 24, 600)])
def test_seconds_are_met_to_the_frame(model, seconds, fps, frames):
    assert len(model.generate("walk", seed=0, seconds=seconds, fps=fps)[0]) == frames


@pytest.mark.parametrize(
    ("prompt", "options", "message"),
    [
        (" ", {}, "the prompt is empty"),
        ("walk " * 76, {}, "76 tokens, and CLIP reads 75"),
        ("x" * 10**6, {}, "too long"),
        ("walk", {"seconds": float("nan")}, "seconds must be"),
        ("walk", {"seed": -1}, "seed must be"),
        ("walk", {"count": 0}, "count must be"),
        ("walk", {"fps": 0}, "fps must be"),
    ],
    ids=range(7),
)
def test_a_bad_request_is_refused(model, prompt, options, message):
    with pytest.raises(limbwise.LimbwiseError, match=message):
        model.generate([prompt], **options)


def test_a_newer_a_damaged_and_an_incomplete_model_are_refused(folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "copy")
    weights = copy / "generator.safetensors"
    weights.write_bytes(weights.read_bytes()[:-100])
    with pytest.raises(limbwise.LimbwiseError, match="generator files are damaged"):
        limbwise.load(copy)
    weights.unlink()
    with pytest.raises(limbwise.LimbwiseError, match="not a whole model folder"):
        limbwise.load(copy)
    (copy / "tokeniser.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(limbwise.LimbwiseError, match="format 99; upgrade Limbwise"):
        limbwise.load(copy)


def test_generating_from_a_folder_imports_no_pipeline_tool_and_nothing_for_images(folder):
    program = (
        "import sys, limbwise; limbwise.load(sys.argv[1]).generate('walk');"
        "heavy = {'prefect', 'mlflow', 'dvc', 'great_expectations', 'timm', 'torchvision', 'torch._dynamo', 'torch'};"
        "print(sorted(heavy & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", program, folder], text=True).strip() == "['torch']"


def test_only_a_prompt_far_from_the_library_gets_a_warning_with_the_nearest_captions(model):
    with pytest.warns(UnfamiliarPromptWarning) as caught:
        model.generate(["someone is jumping high", "a horse leaps over a very high fence"], seconds=0.2)
    (warning,) = [each.message for each in caught]
    assert (warning.prompt[:7], warning.nearest[0]) == ("a horse", "someone jumps very high")


def test_whoever_may_read_a_models_description_may_read_its_weights(folder):
    assert len({path.stat().st_mode for path in folder.iterdir()}) == 1
