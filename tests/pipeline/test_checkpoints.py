"""Which checkpoint a stage finds, and a model's record of its takes."""

import os
import shutil
from dataclasses import replace

import pytest

from limbwise import fingerprints
from limbwise.errors import LimbwiseError
from limbwise.lineage import Lineage
from limbwise.params import Params
from limbwise.params.training import ComputeParams, ParentParams
from limbwise.tasks.checkpoints import checkpoint_for
from limbwise.workspace import Workspace


def with_seed(seed):
    return Params(train_vqvae=replace(Params().train_vqvae, seed=seed))


def test_a_checkpoint_belongs_to_its_settings_data_and_code(tmp_path, monkeypatch):
    workspace, package = Workspace(tmp_path), tmp_path / "limbwise"
    shutil.copytree(fingerprints.PACKAGE, package, ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.setattr(fingerprints, "PACKAGE", package)
    data = workspace.normalised / "features/0.parquet"
    data.parent.mkdir(parents=True)
    data.write_text("takes")

    def path(params=None):
        return checkpoint_for("train_vqvae", workspace, params or Params(), workspace.normalised).path

    def append(file):
        file.write_text(file.read_text() + "# changed\n")

    first = path()
    append(package / "formats/bvh.py")
    assert path(Params(compute=ComputeParams(processes=2, checkpoint_seconds=1))) == first
    assert path(with_seed(1)) != first
    assert path(Params(parent=ParentParams(model=1))) != first
    append(package / "model/quantiser.py")
    second = path()
    append(data)
    assert len({first, second, path()}) == 3


def test_the_last_other_checkpoint_is_kept_and_older_ones_and_drafts_are_not(tmp_path):
    paths = []
    for seed in range(4):
        paths.append(checkpoint_for("train_vqvae", Workspace(tmp_path), with_seed(seed)).path)
        (paths[-1].parent / f".partial-{seed}").mkdir(parents=True)
        paths[-1].touch()
        os.utime(paths[-1], (seed, seed))
    checkpoint_for("train_vqvae", Workspace(tmp_path), with_seed(2))
    assert set(paths[0].parent.iterdir()) == set(paths[2:])


def test_a_lineage_holds_its_ancestors_takes_and_says_when_one_left_no_record(tmp_path):
    Lineage.read(tmp_path).child("old").taught(["a"]).child("new").taught(["b"]).save(tmp_path)
    assert Lineage.read(tmp_path) == Lineage(frozenset("ab"), ("new", "old"), complete=False)


@pytest.mark.parametrize("text", ["", "[]", '{"takes": "ab", "parents": [], "complete": true}', "[" * 10**5], ids=len)
def test_a_damaged_lineage_is_refused(tmp_path, text):
    (tmp_path / "lineage.json").write_text(text)
    with pytest.raises(LimbwiseError, match="damaged"):
        Lineage.read(tmp_path)
