"""The gate on small models that are really trained, on the synthetic starter library."""

import json
import shutil
from importlib import import_module

import numpy as np
import pandas as pd
import pytest

from limbwise.lineage import Lineage
from limbwise.params.loading import preset_params
from limbwise.registry.moves import History
from limbwise.tasks.dataset import Dataset
from limbwise.tasks.parent import parent
from limbwise.tasks.promotion import decide, registry_of
from limbwise.workspace import Workspace

pytestmark = pytest.mark.slow

PARAMS = preset_params(
    "smoke",
    {
        "starter": {"takes": 240},
        "normalise": {"mirror": False},
        "train_vqvae": {"steps": 500, "batch": 16},
        "train_generator": {"steps": 600, "batch": 16, "min_steps": 600},
        "train_evaluator": {"steps": 300, "batch": 32, "width": 48},
        "register": {"preset": "cpu"},
        "gate": {"motions": 240},
    },
)
AFTER_CAPTIONS = ("tokenise", "embed_text", "train_generator")


def run(workspace, *stages):
    for name in stages:
        getattr(import_module(f"limbwise.tasks.{name}"), name).fn(workspace, PARAMS)


def retune(workspace, **changes):
    """Another version, which differs in how it is sampled."""
    path = workspace.model / "generator.json"
    stored = json.loads(path.read_text())
    path.write_text(json.dumps(stored | {"config": stored["config"] | changes}))


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("gate").resolve())
    run(workspace, "starter")
    captions = pd.read_csv(workspace.starter / "captions.csv")
    captions["split"] = np.where(pd.factorize(captions["file"])[0] % 7 < 2, "val", "train")
    captions.to_csv(workspace.starter / "captions.csv", index=False)
    parent(workspace, PARAMS)
    run(workspace, "normalise", "limb_mask", "train_vqvae", *AFTER_CAPTIONS, "train_evaluator")
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("MLFLOW_TRACKING_URI", raising=False)
        first = decide(workspace, PARAMS)
    assert (first.outcome, first.metrics["challenger.top1"] > 0.1) == ("promoted", True), first
    return workspace


@pytest.fixture
def workspace(trained, tmp_path):
    return Workspace(shutil.copytree(trained.root, tmp_path.resolve() / "copy", symlinks=True))


def test_a_challenger_trained_on_shuffled_captions_is_rejected(workspace, trained):
    captions = pd.read_csv(workspace.starter / "captions.csv")
    files = captions["file"].unique()
    captions["file"] = captions["file"].map(dict(zip(files, np.random.default_rng(0).permutation(files), strict=True)))
    splits = pd.read_csv(trained.starter / "captions.csv").groupby("file")["split"].first()
    captions.assign(split=captions["file"].map(splits)).to_csv(workspace.starter / "captions.csv", index=False)
    run(workspace, "normalise", *AFTER_CAPTIONS, "train_evaluator")
    spoilt = decide(workspace, PARAMS)  # as the pipeline has it: the matcher has learnt the same wrong captions
    assert spoilt.outcome == "rejected", spoilt
    assert "check the captions" in str(spoilt)

    for part in ("normalised", "text", "evaluator"):
        shutil.copytree(getattr(trained, part), getattr(workspace, part), dirs_exist_ok=True)
    sound = decide(workspace, PARAMS)
    assert (sound.outcome, sound.repeated) == ("rejected", False)
    assert sound.metrics["challenger.top1"] < sound.metrics["champion.top1"] - PARAMS.gate.top1_margin
    registry = registry_of(workspace, PARAMS)
    assert (registry.aliases(), registry.find("2").decision) == ({"champion": 1, "challenger": 2}, sound)


def test_equal_models_are_promoted_and_still_meet_the_earlier_champion(workspace):
    retune(workspace, guidance=3.001)
    second = decide(workspace, PARAMS)
    assert second.outcome == "promoted", second
    retune(workspace, guidance=3.002)
    third = decide(workspace, PARAMS)
    assert third.outcome == "promoted", third
    assert third.metrics["champion.top1"] == second.metrics["challenger.top1"]
    assert third.metrics["version_1.top1"] == second.metrics["champion.top1"]
    assert [move.version for move in History.read(registry_of(workspace, PARAMS)).moves] == [1, 2, 3]


def test_takes_that_the_champion_trained_on_are_no_evidence(workspace):
    registry = registry_of(workspace, PARAMS)
    folder, held_out = registry.folder(registry.find("1")), sorted(Dataset(workspace.normalised).digests(["val"]))
    Lineage.read(folder).taught(held_out[5:]).save(folder)
    retune(workspace, guidance=3.001)
    decision = decide(workspace, PARAMS)
    assert (decision.outcome, decision.reasons[0].endswith("and has 5.")) == ("inconclusive", True)
