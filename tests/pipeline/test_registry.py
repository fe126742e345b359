"""Versions, promotion and REFs, in a real MLflow database. The library is too small for the gate."""

import json
import os
import shutil
import signal
import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
import pytest
from click.testing import CliRunner

import limbwise
from limbwise.cli import cli
from limbwise.errors import LimbwiseError
from limbwise.git import git
from limbwise.params.loading import load_params, preset_params
from limbwise.privacy import SILENCE
from limbwise.registry import moves, resolve
from limbwise.registry.moves import History
from limbwise.registry.store import Registry, digest
from limbwise.registry.tracking import receipt
from limbwise.scaffold import create_workspace
from limbwise.tasks.normalise import normalise
from limbwise.tasks.promotion import DEFER, decide
from limbwise.tasks.register import register
from limbwise.tasks.starter import starter
from limbwise.workspace import Workspace

NAME = 'Zoë\'s "hero"'
KEPT = Path(__file__).parents[1] / "format/1/model"


def put_model(workspace, weights):
    """A small real model, which `weights` tells from the others."""
    shutil.copytree(KEPT, workspace.model, dirs_exist_ok=True)
    edit(workspace.model / "captions.json", lambda stored: stored["captions"].__setitem__(0, weights))


def edit(path, change):
    stored = json.loads(path.read_text())
    change(stored)
    path.write_text(json.dumps(stored))


def settings(workspace, preset="cpu"):
    params = load_params(workspace.params)
    return replace(params, register=replace(params.register, preset=preset))


def train(workspace, weights, preset="cpu"):
    put_model(workspace, weights)
    return run_register(workspace, preset)


def run_register(workspace, preset="cpu"):
    receipt(workspace).unlink(missing_ok=True)  # as DVC does
    return register.fn(workspace, settings(workspace, preset)).summary


def weights_of(ref, workspace):
    return json.loads((resolve(ref, workspace.root).folder / "captions.json").read_text())["captions"][0]


def models(workspace, *arguments):
    return CliRunner().invoke(cli, ["models", *map(str, arguments), "--workspace", str(workspace.root)])


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("registry").resolve())
    create_workspace(workspace.root, name=NAME)
    for stage in (starter, normalise):
        stage.fn(workspace, preset_params("cpu", {"starter": {"takes": 12}}))
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("MLFLOW_TRACKING_URI", raising=False)
        assert "It is now the champion" in train(workspace, "first")
        assert "limbwise models promote 2" in train(workspace, "second")
    return workspace


@pytest.fixture
def workspace(original, tmp_path):
    """With version 1 as the champion and version 2 waiting."""
    return Workspace(shutil.copytree(original.root, tmp_path.resolve() / "copy", symlinks=True))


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
    assert receipt(workspace).exists()
    (workspace.root / "mlflow.db").unlink()
    with pytest.raises(LimbwiseError, match="Run `dvc repro`"):
        resolve(None, workspace.root)
    assert not receipt(workspace).exists()


def test_the_same_weights_make_no_second_version(workspace):
    assert "already" in train(workspace, "first")
    edit(workspace.model / "generator.json", lambda stored: stored["config"].update(device="cpu"))
    edit(workspace.model / "lineage.json", lambda stored: stored["takes"].append("another"))
    assert "already" in run_register(workspace)
    assert [version.number for version in Registry.of(workspace).versions()] == [1, 2]


def test_a_smoke_model_is_promoted_except_in_an_experiment(workspace, monkeypatch):
    train(workspace, "third", "smoke")
    assert weights_of(None, workspace) == "third"
    monkeypatch.setenv("DVC_EXP_NAME", "trial")
    train(workspace, "fourth", "smoke")
    assert (weights_of(None, workspace), weights_of("challenger", workspace)) == ("third", "fourth")
    monkeypatch.delenv("DVC_EXP_NAME")  # a scheduled run finds the experiment's model in the workspace
    assert decide(workspace, settings(workspace, "smoke")).outcome == "held"


def test_a_stage_never_promotes_in_a_teams_registry_and_nothing_promotes_a_smoke_model(
    workspace, tmp_path, monkeypatch
):
    shutil.copy(workspace.root / "mlflow.db", tmp_path / "team.db")  # saves creating the tables
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/team.db")
    monkeypatch.chdir(tmp_path)
    workspace.params.write_text("register: {name: shared}")
    train(workspace, "real")
    train(workspace, "toy", "smoke")
    with pytest.raises(LimbwiseError, match="no champion"):
        resolve(None, workspace.root)
    assert "smoke model" in models(workspace, "promote", 2).output
    assert decide(workspace, settings(workspace, "smoke")).outcome == "held"
    put_model(workspace, "real")
    assert decide(workspace, settings(workspace)).outcome == "promoted"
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
    assert weights_of(str(tmp_path / "out"), workspace) == "first"
    assert digest(tmp_path / "out") == Registry.of(workspace).find("1").tags["digest"]


def history(workspace):
    return [(row["kind"], row["from"], row["to"]) for row in json.loads(models(workspace, "history", "--json").output)]


def test_too_little_evidence_leaves_the_champion_and_says_so(workspace):
    assert [row["gate"] for row in json.loads(models(workspace, "list", "--json").output)] == [
        "promoted",
        "inconclusive",
    ]
    assert "20 or more validation takes" in models(workspace, "show", 2).output
    again = decide(workspace, settings(workspace))
    assert (again.outcome, again.repeated, again.champion) == ("inconclusive", True, 1)
    params = settings(workspace)
    assert not decide(workspace, replace(params, gate=replace(params.gate, seed=1))).repeated


def test_a_change_of_rig_needs_a_person(workspace):
    edit(workspace.model / "tokeniser.json", lambda stored: stored["codec"]["rig"]["skeleton"].update(unit=0.0254))
    assert "a change of rig" in run_register(workspace)
    assert (Registry.of(workspace).find("3").decision.outcome, weights_of(None, workspace)) == ("held", "first")


def test_a_deferred_decision_is_left_to_decide(workspace, monkeypatch):
    monkeypatch.setenv(DEFER, "1")
    train(workspace, "third", "smoke")
    registry = Registry.of(workspace)
    assert (registry.aliases(), registry.find("3").decision) == ({"champion": 1, "challenger": 3}, None)
    before = receipt(workspace).read_bytes()
    assert [decide(workspace, settings(workspace, "smoke")).outcome for _ in range(2)] == ["promoted", "champion"]
    assert receipt(workspace).read_bytes() == before


def test_rollback_repeats_holds_and_restores_the_motion_exactly(workspace):
    def motion():
        return limbwise.load(workspace=workspace.root).generate("slowly wave", seed=3, seconds=1)[0].rotations

    first = motion()
    models(workspace, "promote", 2)
    edit(workspace.model / "generator.json", lambda stored: stored["config"].update(guidance=20))
    run_register(workspace, "smoke")
    assert not np.array_equal(motion(), first)
    for expected in (2, 1):
        assert (
            json.loads(models(workspace, "rollback", "--json", "--reason", "feet\nslide").output)["champion"]
            == expected
        )
    assert np.array_equal(motion(), first)
    assert "no earlier champion" in models(workspace, "rollback").output

    assert "champion before" in run_register(workspace, "smoke")
    assert "holds until a person promotes" in train(workspace, "fourth", "smoke")
    assert "holds until" in models(workspace, "list").output
    models(workspace, "promote", "champion")
    assert "when this one already existed" in run_register(workspace, "smoke")
    assert "now the champion" in train(workspace, "fifth", "smoke")
    assert history(workspace)[3:] == [("rollback", 3, 2), ("rollback", 2, 1), ("promote", 1, 1), ("gate", 1, 5)]
    move = History.read(Registry.of(workspace)).moves[3]
    assert (move.why, move.who.endswith(f"@{socket.gethostname()}")) == ("feet slide", True)
    assert json.loads(models(workspace, "rollback", "--json").output)["champion"] == 1


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A team's MLflow server on loopback."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = free.getsockname()
    shutil.copy(tmp_path / "copy/mlflow.db", tmp_path / "team.db")  # saves creating the tables
    options = ["--backend-store-uri", "sqlite:///team.db", "--workers", "1", "--port", str(address[1])]
    environment = os.environ | SILENCE | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    process = psutil.Popen([sys.executable, "-m", "mlflow", "server", *options], cwd=tmp_path, env=environment)
    try:
        for _ in range(600):
            with suppress(OSError), socket.create_connection(address):
                break
            time.sleep(0.5)
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{address[1]}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield
    finally:
        for each in (family := [*process.children(recursive=True), process]):
            each.terminate()
        psutil.wait_procs(family, timeout=30)


@pytest.mark.parametrize("team", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_of_those_who_saw_the_same_champion_only_one_moves_it(workspace, team, request):
    if team:
        request.getfixturevalue("server")
        workspace.params.write_text("register: {name: shared}")
        for weights in ("first", "second"):
            train(workspace, weights)
        assert weights_of("2", workspace) == "second"
    train(workspace, "third")
    registry = Registry.of(workspace)
    for _ in range(3):
        seen, versions = History.settled(registry), registry.versions()
        with ThreadPoolExecutor(3) as pool:
            made = list(pool.map(lambda version, seen=seen: seen.move("gate", version, "at once"), versions))
        [winner] = filter(None, made)
        assert History.read(registry).moves == (*seen.moves, winner)
        assert registry.aliases()["champion"] == winner.version


def test_a_gate_that_was_overtaken_looks_again(workspace, monkeypatch):
    claim, registry = History._claim, Registry.of(workspace)

    def overtaken(history, move):
        monkeypatch.setattr(History, "_claim", claim)
        moves.promote(registry, registry.find("2"), "from another machine")
        return claim(history, move)

    monkeypatch.setattr(History, "_claim", overtaken)
    assert "version 2 stays the champion" in train(workspace, "third", "smoke")
    assert history(workspace) == [("gate", None, 1), ("promote", 1, 2)]


def test_a_move_that_was_cut_off_is_finished_and_one_made_in_mlflow_is_recorded(workspace, monkeypatch):
    registry = Registry.of(workspace)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(History, "_finish", lambda _: signal.raise_signal(signal.SIGINT))
        moves.promote(registry, registry.find("2"), "")
    assert weights_of(None, workspace) == "first"
    assert decide(workspace, settings(workspace)).outcome == "champion"
    registry.tracking.client.set_registered_model_alias(NAME, "champion", "1")
    registry.tracking.client.delete_run(History.read(registry).run)  # as in a clear-out of old runs
    assert models(workspace, "rollback").exit_code == 0
    assert history(workspace)[1:] == [("promote", 1, 2), ("promote", 2, 1), ("rollback", 1, 2)]


def test_a_version_carries_its_card_and_lineage_and_no_password(workspace):
    workspace.params.write_text(
        workspace.params.read_text().replace("prefect_url: null", "prefect_url: http://me:secret@x")
    )
    (workspace.root / "dvc.lock").write_text("stages: {normalise: {cmd: a}, register: {params: 'me:secret@x'}}")
    train(workspace, "` <img src=x> `")
    folder = resolve("3", workspace.root).folder
    origin, card = json.loads((folder / "origin.json").read_text()), (folder / "card.md").read_text()
    assert (origin["commit"], origin["params_committed"]) == (git(workspace.root, "rev-parse", "HEAD"), False)
    assert len(origin["text_encoder"]["revision"]) == 40
    assert origin["params"]["train_generator"]["steps"] == settings(workspace).train_generator.steps
    assert "normalise" in (folder / "dvc.lock").read_text()
    assert (folder / "lineage.json").read_bytes() == (KEPT / "lineage.json").read_bytes()
    assert "- `' <img src=x> '`" in card
    assert Registry.of(workspace).tracking.client.get_model_version(NAME, "3").description == card
    assert not [path for path in folder.iterdir() if b"secret" in path.read_bytes()]


def test_mlflow_loads_the_champion_by_its_uri(workspace, monkeypatch):
    assert Registry.of(workspace).aliases()["champion"] == 1  # which also follows the copy
    import mlflow.pyfunc

    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{workspace.root}/mlflow.db")
    table = mlflow.pyfunc.load_model(f"models:/{NAME}@champion").predict({"prompt": "wave"}, {"seconds": 1, "fps": 10})
    assert "Frames: 10\n" in table["bvh"][0]


def test_a_promotion_leaves_dvc_nothing_to_do(copied):
    assert models(Workspace(copied.root), "promote", 1).exit_code == 0
    assert json.loads(copied.run("dvc", "status", "--json")) == {}
    shutil.rmtree(copied.root / "mlruns")
    assert list(json.loads(copied.run("dvc", "status", "--json"))) == ["register"]
