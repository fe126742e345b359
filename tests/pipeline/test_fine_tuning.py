"""Starting from the smoke model. The quick tests call the stages' functions; the slow one goes through DVC."""

import json
import shutil
from dataclasses import replace

import pandas as pd
import pytest
import torch

import limbwise
from limbwise.atomic import write_json
from limbwise.errors import LimbwiseError
from limbwise.formats import read_rig
from limbwise.lineage import Lineage
from limbwise.motion.codecs import codec_to_dict
from limbwise.params.loading import load_params
from limbwise.registry.store import digest
from limbwise.tasks.dataset import Dataset
from limbwise.tasks.parent import parent
from limbwise.tasks.train_generator import train_generator
from limbwise.tasks.train_vqvae import train_vqvae
from limbwise.workspace import Workspace


def run(user, *stages):
    workspace = Workspace(user.root)
    for stage in stages:
        getattr(stage, "fn", stage)(workspace, load_params(workspace.params))
    return workspace


def first_loss(user, stage):
    return pd.read_csv(Workspace(user.root).curve(stage))["loss"][0]


def test_fine_tuning_starts_lower_with_the_parents_sizes_codebooks_and_takes(copied, smoke, tmp_path):
    folder = shutil.copytree(smoke.root / "data/model", tmp_path / "large")
    Lineage.read(folder).taught(["of another library"]).save(folder)
    copied.set("parent", model="../large")
    copied.set("train_vqvae", steps=2, width=8, codes=4)
    copied.set("train_generator", steps=2, width=8, max_tokens=4)
    workspace = run(copied, parent, train_vqvae, train_generator)

    for stage in ("train_vqvae", "train_generator"):
        assert first_loss(copied, stage) < 0.8 * first_loss(smoke, stage)
    old, new = limbwise.load(str(folder)), limbwise.load(str(workspace.model))
    assert new.generator.config.max_tokens == old.generator.config.max_tokens
    assert torch.equal(new.tokeniser.quantiser.codebooks, old.tokeniser.quantiser.codebooks)
    assert torch.equal(new.generator.text_mean, old.generator.text_mean)
    assert not torch.equal(new.tokeniser.to_features.weight, old.tokeniser.to_features.weight)
    takes = Dataset(workspace.normalised).digests(["train"]) | {"of another library"}
    assert Lineage.read(workspace.model) == Lineage(frozenset(takes), (digest(folder),))


def test_a_parent_of_short_motions_and_no_lineage_learns_longer_ones_on_its_own_tokeniser(copied, smoke, tmp_path):
    copied.set("train_generator", steps=1, max_tokens=5)
    folder = run(copied, train_generator).model.rename(tmp_path / "short")
    (folder / "lineage.json").unlink()
    copied.set("parent", model=str(folder))
    copied.set("train_vqvae", fine_tune_rate=0)
    copied.set("train_generator", max_tokens=9)
    model = run(copied, parent, train_vqvae, train_generator).model
    assert limbwise.load(str(model)).generator.config.max_tokens == 9
    assert (model / "tokeniser.safetensors").read_bytes() == (folder / "tokeniser.safetensors").read_bytes()
    assert not Lineage.read(model).complete


def test_what_dvc_watches_changes_when_a_link_to_the_parent_moves(copied, smoke, tmp_path):
    (current := tmp_path / "current").symlink_to(smoke.root / "data/model")
    copied.set("parent", model=str(current))
    watched = run(copied, parent).state / "parent"
    assert watched.is_file()
    current.unlink()
    current.symlink_to(smoke.root / "data/tokeniser")
    assert not watched.is_file()


def test_a_parent_that_cannot_fit_is_refused_with_the_mend(copied, smoke):
    workspace, codec = Workspace(copied.root), Dataset(smoke.root / "data/normalised").codec

    def refused(words, model, codec=codec, stages=(parent,)):
        write_json(workspace.normalised / "codec.json", codec_to_dict(codec))
        copied.set("parent", model=model)
        with pytest.raises(LimbwiseError, match=words):
            run(copied, *stages)

    folder = str(smoke.root / "data/model")
    refused("no version or alias `7`", 7)
    refused("no model folder here", "./absent")
    refused("not a whole model folder", "./reports")
    refused("which the pipeline replaces", "data/model")
    refused("runs at 20 fps. Set `normalise.fps`", folder, replace(codec, fps=30))
    refused("other joints .* `normalise.skeleton`", folder, replace(codec, rig=read_rig("smpl")))
    copied.set("train_vqvae", strides=[3], window=30)
    refused("sizes of `parent.model` .* must divide window", folder, stages=(parent, train_vqvae))
    copied.set("embed_text", words_alone=False)
    refused("words_alone: true", folder)
    copied.set("register", tracking_uri=f"sqlite:///{copied.root}/mlflow.db")
    refused("team's registry. Write the version that it now names: models:/smoke/1", "champion")


@pytest.mark.slow
def test_dvc_follows_an_alias_and_a_folder_but_not_the_promotion_of_its_own_result(copied):
    def parents():
        return Lineage.read(copied.root / "data/parent").parents

    first = digest(copied.root / "data/model")
    copied.set("train_generator", seed=1)
    copied.run("dvc", "repro")
    second = digest(copied.root / "data/model")
    copied.set("parent", model="champion")
    assert "Training starts from smoke version 2" in copied.run("dvc", "repro")
    assert Lineage.read(copied.root / "data/model").parents == (second,)
    copied.run("limbwise", "models", "export", "champion", "third")
    assert digest(copied.root / "third") == digest(copied.root / "data/model") != second
    assert copied.ran(copied.run("dvc", "repro")) == ["parent"]

    copied.run("limbwise", "models", "promote", "1")
    copied.run("dvc", "repro", "parent")
    assert parents() == (first,)
    assert {"train_vqvae", "train_generator"} <= json.loads(copied.run("dvc", "status", "--json")).keys()

    copied.set("parent", model="./third")
    copied.run("dvc", "repro", "parent")
    assert parents()[1:] == (second,)
    shutil.rmtree(copied.root / "third")
    assert ".limbwise/parent" in copied.run("dvc", "repro", "parent", status=255)
    copied.run("limbwise", "models", "export", "2", "third")
    copied.run("dvc", "repro", "parent")
    assert parents() == (second,)
    shutil.rmtree(copied.root / "third")
    copied.run("limbwise", "models", "export", "1", "third")
    copied.run("dvc", "repro", "parent")
    assert parents() == (first,)
