"""Versions, promotion and REFs, in a real MLflow database. The model folders hold stand-in bytes."""

import json
import shutil
import socket
from dataclasses import replace

import pytest
from click.testing import CliRunner

from limbwise.cli import cli
from limbwise.errors import LimbwiseError
from limbwise.params.loading import load_params
from limbwise.registry import resolve
from limbwise.registry.store import Registry
from limbwise.registry.tracking import receipt
from limbwise.scaffold import create_workspace
from limbwise.tasks.register import register
from limbwise.workspace import Workspace

NAME = 'Zoë\'s "hero"'


def train(workspace, weights, preset="cpu"):
    workspace.model.mkdir(parents=True, exist_ok=True)
    (workspace.model / "weights.safetensors").write_text(weights)
    params = load_params(workspace.params)
    return register.fn(workspace, replace(params, register=replace(params.register, preset=preset))).summary


def weights_of(ref, workspace):
    return (resolve(ref, workspace.root).folder / "weights.safetensors").read_text()


def models(workspace, *arguments):
    return CliRunner().invoke(cli, ["models", *map(str, arguments), "--workspace", str(workspace.root)])


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("registry").resolve())
    create_workspace(workspace.root, name=NAME)
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("MLFLOW_TRACKING_URI", raising=False)
        assert "It is now the champion" in train(workspace, "first")
        assert "limbwise models promote 2" in train(workspace, "second")
    return workspace


@pytest.fixture
def workspace(original, tmp_path):
    """With version 1 as the champion and version 2 waiting."""
    return Workspace(shutil.copytree(original.root, tmp_path.resolve() / "copy"))


def test_every_kind_of_ref(workspace):
    for ref in (None, "champion", "1", "v1", f"models:/{NAME}/1", f"models:/{NAME}@champion"):
        assert weights_of(ref, workspace) == "first"
    for ref in ("challenger", "2", "latest", str(workspace.model)):
        assert weights_of(ref, workspace) == "second"
    assert resolve(None, workspace.root).folder.is_relative_to(workspace.root)  # not the place it was copied from
    assert "version 1 (champion); the newer version 2 waits" in resolve(None, workspace.model).description


@pytest.mark.parametrize(
    ("ref", "words"),
    [
        ("7", "no version or alias `7`"),
        ("models:/other/1", "no model `other`"),
        ("models:/", "not a model's URI"),
        ("./nowhere", "no model folder"),
        ("data", r"write \./data"),
    ],
)
def test_a_missing_model_is_explained(workspace, monkeypatch, ref, words):
    monkeypatch.chdir(workspace.root)
    with pytest.raises(LimbwiseError, match=words):
        resolve(ref)


def test_outside_a_workspace(tmp_path):
    with pytest.raises(LimbwiseError, match="not in a Limbwise workspace"):
        resolve(None, tmp_path)


def test_a_lost_registry_makes_dvc_register_again(workspace):
    (workspace.root / "mlflow.db").unlink()
    with pytest.raises(LimbwiseError, match="Run `dvc repro`"):
        resolve(None, workspace.root)
    assert not receipt(workspace).exists()


def test_the_same_weights_make_no_second_version(workspace):
    assert "already" in train(workspace, "first")
    assert [version.number for version in Registry.of(workspace).versions()] == [1, 2]


def test_a_smoke_model_is_promoted_except_in_an_experiment(workspace, monkeypatch):
    train(workspace, "third", "smoke")
    assert weights_of(None, workspace) == "third"
    monkeypatch.setenv("DVC_EXP_NAME", "trial")
    train(workspace, "fourth", "smoke")
    assert (weights_of(None, workspace), weights_of("challenger", workspace)) == ("third", "fourth")


def test_only_a_person_promotes_in_a_teams_registry(workspace, tmp_path, monkeypatch):
    shutil.copy(workspace.root / "mlflow.db", tmp_path / "team.db")  # saves creating the tables
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/team.db")
    monkeypatch.chdir(tmp_path)
    workspace.params.write_text("register: {name: shared}")
    train(workspace, "real")
    train(workspace, "toy", "smoke")
    with pytest.raises(LimbwiseError, match="no champion"):
        resolve(None, workspace.root)
    assert "smoke model" in models(workspace, "promote", 2).output
    assert models(workspace, "promote", 1).exit_code == 0
    assert weights_of(None, workspace) == "real"


def test_a_server_that_is_down_is_named_without_its_password(workspace, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # bound and not listening, so connections are refused
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://me:secret@{address}")
        monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        result = models(workspace, "list")
    assert result.exit_code == 1
    assert address in result.output
    assert "secret" not in result.output


def test_list_and_promote(workspace):
    assert models(workspace, "promote", 2).exit_code == 0
    rows = json.loads(models(workspace, "list", "--json").output)
    assert [(row["version"], row["aliases"]) for row in rows] == [(1, []), (2, ["challenger", "champion"])]
    assert "challenger, champion" in models(workspace, "list").output


def test_export_overwrites_nothing(workspace, tmp_path):
    assert models(workspace, "export", 1, tmp_path / "out").exit_code == 0
    result = models(workspace, "export", 2, tmp_path / "out")
    assert (result.exit_code, "nothing is overwritten" in result.output) == (1, True)
    assert (tmp_path / "out/weights.safetensors").read_text() == "first"
