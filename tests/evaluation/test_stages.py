"""Both stages on a synthetic library of sliding figures, with a generator that has hardly been trained."""

import itertools
import json
import shutil
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

from limbwise.api import Model
from limbwise.atomic import write_json
from limbwise.errors import LimbwiseError
from limbwise.evaluation.assess import assess
from limbwise.evaluation.clips import clips_of, draw_pairs
from limbwise.evaluation.scoring import load_matcher, score_motions
from limbwise.model import metrics
from limbwise.model.config import GeneratorConfig, TokeniseConfig, TokeniserConfig
from limbwise.motion.codecs import codec_to_dict
from limbwise.motion.features import RotationCodec
from limbwise.motion.guo import GuoCodec
from limbwise.params import Params
from limbwise.params.evaluation import EvaluateParams, EvaluatorParams
from limbwise.tasks.dataset import CAPTIONS, FEATURES, TAKES, Dataset
from limbwise.tasks.embed_text import embed_text, load_text
from limbwise.tasks.evaluate import evaluate
from limbwise.tasks.protocol import check_protocol
from limbwise.tasks.tokenise import tokenise
from limbwise.tasks.train_evaluator import read_clips, train_evaluator
from limbwise.tasks.train_generator import train_generator
from limbwise.tasks.train_vqvae import train_vqvae
from limbwise.workspace import Workspace

SPEEDS = {"back": -1.0, "still": 0.0, "slow": 1.0, "fast": 2.0}
DRIFTS = {"left": 1.0, "straight": 0.0, "right": -1.0}
LIFTS = {"up": 1.0, "out": 0.0, "<down>": -1.0}
PARAMS = Params(
    train_vqvae=TokeniserConfig(steps=2, batch=4, window=8, width=8, blocks=1, codes=16, code_width=4, codebooks=2),
    tokenise=TokeniseConfig(shifts=1),
    train_generator=GeneratorConfig(steps=2, batch=4, width=8, feed_forward=8, max_tokens=4),
    train_evaluator=EvaluatorParams(steps=60, batch=36, width=32, embedding=8, learning_rate=0.01),
    evaluate=EvaluateParams(variety_prompts=2, variety_seeds=2, samples=1, suspects=1),
)


def write_library(workspace, codec, glide, splits):
    """Every combination of speed, drift and lift, once for each of `splits`."""
    rng = np.random.default_rng(0)
    rows = []
    for split, words in itertools.product(splits, itertools.product(SPEEDS, DRIFTS, LIFTS)):
        values = np.array([table[word] for table, word in zip((SPEEDS, DRIFTS, LIFTS), words, strict=True)])
        features = codec.encode(glide(*values + rng.normal(0, 0.05, 3)))
        name = f"{len(rows)}.bvh"
        take = {"take": name, "split": split, "digest": name, "frames": 40, "features": features.ravel()}
        caption = {"caption": " ".join(words), "tagged": " ".join(f"{word}/ADV" for word in words)}
        rows.append(take | caption | {"mirrored": False, "start": 0, "end": 40})
    folder = workspace.normalised
    (folder / "features").mkdir(parents=True)
    write_json(folder / "codec.json", codec_to_dict(codec))
    for name, schema in (("takes", TAKES), ("captions", CAPTIONS), ("features/0", FEATURES)):
        pq.write_table(pa.Table.from_pylist(rows, schema), folder / f"{name}.parquet")
    frames = np.concatenate(list(Dataset(folder).features(["train"]).values()))
    pd.DataFrame({"mean": frames.mean(0), "std": frames.std(0)}).to_parquet(folder / "statistics.parquet")


def with_settings(**settings):
    return replace(PARAMS, evaluate=replace(PARAMS.evaluate, **settings))


def figures(workspace, **settings):
    evaluate.fn(workspace, with_settings(**settings))
    return json.loads((workspace.reports / "metrics.json").read_text(), parse_constant=pytest.fail)


@pytest.fixture(scope="module")
def workspace(tmp_path_factory, rig, glide):
    """It has no validation takes."""
    workspace = Workspace(tmp_path_factory.mktemp("workspace"))
    write_library(workspace, GuoCodec(rig, 20.0), glide, ["train", "train", "test"])
    for stage in (train_vqvae, tokenise, embed_text, train_generator, train_evaluator):
        stage.fn(workspace, PARAMS)
    return workspace


@pytest.fixture(scope="module")
def judged(workspace):
    dataset = Dataset(workspace.normalised)
    held_out = [clip for clip in clips_of(dataset.captions) if clip.split == "test"]
    pairs = draw_pairs(held_out, partial(read_clips, dataset), 100, seed=0)
    return load_matcher(workspace.evaluator), load_text(workspace), pairs


def test_real_motion_beats_an_untrained_model_in_both_protocols(workspace, guo_folder):
    found = figures(workspace, protocol="guo", guo_folder=str(guo_folder), guo_repeats=2)
    assert found["real.top1"] > 0.7 > 0.2 > found["generated.top1"]
    assert found["real.shuffled_top1"] == pytest.approx(1 / 32, abs=0.02)
    assert found["generated.fid"] > 3 * found["training.fid"]
    assert found["generated.nearest_take_mm"] > found["real.nearest_take_mm"] > 0
    assert found["reconstruction.bits_per_second"] == 2 * 4 * 5
    assert found["generated.seconds"] <= 0.8 < found["real.seconds"]
    assert "never saw, and has 0" in found["generated.unseen_top1_missing"]
    assert found["guo_generated.fid"] > found["guo_real.fid"]
    assert "301 or more" in found["guo_real.diversity_missing"]

    page = (workspace.reports / "evaluation/index.html").read_text()
    assert page.count("data:image/webp") >= 4
    assert "<polyline" in page
    assert "<down>" not in page
    assert "http" not in page.replace("http-equiv", "")
    assert pd.read_csv(workspace.reports / "evaluation/r_precision.csv")["top"].tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("settings", "lack"), [({"split": "val"}, "val split, which has none"), ({"max_pairs": 3}, "and has 3")]
)
def test_too_few_takes_give_a_reason_and_a_sample_but_no_number(workspace, settings, lack):
    found = figures(workspace, **settings)
    for metric in ("top1", "fid", "mm_dist", "diversity", "mmodality"):
        assert f"generated.{metric}" not in found
        assert lack in found[f"generated.{metric}_missing"]
    assert lack in (workspace.reports / "evaluation/index.html").read_text()
    with Image.open(workspace.reports / "evaluation/sample.gif") as sample:
        assert sample.format == "GIF"


def test_noise_scores_a_bad_fid(workspace, judged):
    matcher, bank, pairs = judged
    dataset = Dataset(workspace.normalised)
    mean, std = dataset.statistics
    noise = list(np.random.default_rng(0).normal(mean, std, (len(pairs), 40, len(mean))))
    real = score_motions(matcher, bank, pairs, pairs.real).motions
    training = matcher.embed_motions(list(dataset.features(["train"]).values())[: len(pairs)])
    assert metrics.fid(real, matcher.embed_motions(noise)) > 10 * metrics.fid(real, training)


def test_generation_repeats_with_its_seed_and_is_never_told_the_true_length(workspace, judged):
    matcher, bank, _ = judged
    model, dataset = Model.from_folder(workspace.model), Dataset(workspace.normalised)

    def distances(frames, seed):
        clips = [replace(clip, end=frames) for clip in clips_of(dataset.captions)]
        settings = replace(PARAMS.evaluate, max_pairs=8, seed=seed)
        return assess(model, matcher, bank, clips, partial(read_clips, dataset), settings).generated.distances

    np.testing.assert_array_equal(distances(40, 0), distances(8, 0))
    assert (distances(40, 1) != distances(40, 0)).any()


def test_the_matcher_learns_nothing_from_the_test_split(workspace, rig, glide, tmp_path):
    other = Workspace(tmp_path)
    write_library(other, GuoCodec(rig, 20.0), glide, ["train", "train"])
    shutil.copytree(workspace.text, other.text)
    train_evaluator.fn(other, PARAMS)
    assert len({(place.evaluator / "matcher.safetensors").read_bytes() for place in (workspace, other)}) == 1


def test_the_official_protocol_is_checked_without_a_model(workspace, rig, glide, guo_folder, tmp_path):
    with pytest.raises(LimbwiseError, match=r"lacks .*finest\.tar"):
        check_protocol(workspace, with_settings(protocol="guo", guo_folder="nowhere"))
    with pytest.raises(LimbwiseError, match="needs 32 val clips"):
        check_protocol(workspace, with_settings(protocol="guo", guo_folder=str(guo_folder), split="val"))
    other = Workspace(tmp_path)
    write_library(other, RotationCodec(rig, 20.0), glide, ["train"])
    with pytest.raises(LimbwiseError, match="only HumanML3D and KIT-ML"):
        check_protocol(other, with_settings(protocol="guo", guo_folder=str(guo_folder)))
