"""The pipeline through real DVC, Prefect and MLflow."""

import json
import shutil
from dataclasses import replace

import httpx
import psutil
import pytest

import limbwise

STAGES = [
    "starter",
    "normalise",
    "validate",
    "limb_mask",
    "train_vqvae",
    "tokenise",
    "embed_text",
    "train_generator",
    "train_evaluator",
    "evaluate",
    "register",
]


def aliases(user):
    return {version.number: version.aliases for version in user.registry().versions()}


def recorded(user):
    """Each pipeline run in MLflow, oldest first, with its children by name."""
    tracking = user.registry().tracking
    runs = tracking.client.search_runs([tracking.experiment()], order_by=["start_time"])
    parents = {run.info.run_id: (run, {}) for run in runs if "mlflow.parentRunId" not in run.data.tags}
    for run in runs:
        if parent := run.data.tags.get("mlflow.parentRunId"):
            parents[parent][1][run.info.run_name] = run
    return list(parents.values())


def test_a_run_leaves_nothing_to_do(smoke):
    assert sorted(smoke.ran(smoke.first_output)) == sorted(["locate", "fingerprint", "parent", *STAGES])
    assert "Traceback" not in smoke.first_output
    assert json.loads(smoke.run("dvc", "status", "--json")) == {}
    assert smoke.ran(smoke.run("dvc", "repro")) == []
    assert smoke.run("git", "status", "--porcelain") == ""
    assert str(smoke.package.parent) not in (smoke.root / "dvc.lock").read_text()
    assert (smoke.root / "reports/evaluation/sample.gif").stat().st_size > 0


def test_a_handful_of_validation_takes_chooses_no_checkpoint(smoke):
    assert smoke.first_output.count("too few validation takes, so the last checkpoint is kept") == 3


def test_prefect_has_a_flow_run_for_each_stage(smoke):
    assert sorted(smoke.flow_runs()) == sorted((stage, "COMPLETED") for stage in STAGES)


def test_mlflow_has_one_run_with_a_child_for_each_stage(smoke):
    [(parent, children)] = recorded(smoke)
    client = smoke.registry().tracking.client
    assert sorted(children) == sorted(STAGES)
    assert {run.info.status for run in (parent, *children.values())} == {"FINISHED"}
    assert parent.data.tags["mlflow.source.git.commit"] == smoke.run("git", "rev-parse", "HEAD~").strip()
    assert parent.data.tags["dvc.md5.library"] in (smoke.root / "dvc.lock").read_text()

    generator = children["train_generator"]
    assert generator.data.params["steps"] == parent.data.params["train_generator.steps"]
    assert generator.data.tags["dvc.md5.data/model"] == parent.data.tags["dvc.md5.data/model"]
    history = client.get_metric_history(generator.info.run_id, "loss")
    assert len(history) > 1
    assert max(point.step for point in history) == int(generator.data.params["steps"])

    metrics = json.loads((smoke.root / "reports/metrics.json").read_text())
    assert parent.data.metrics == {key: value for key, value in metrics.items() if not isinstance(value, str)}
    assert "sample.gif" in [file.path for file in client.list_artifacts(children["evaluate"].info.run_id)]
    assert aliases(smoke) == {1: ("challenger", "champion")}


def test_the_champion_generates_from_a_subfolder_and_once_exported(smoke, tmp_path):
    arguments = ["generate", "a person waves", "--seed", "1", "-o"]
    assert "version 1" in smoke.run("limbwise", *arguments, tmp_path / "a.bvh", cwd=smoke.root / "reports")
    smoke.run("limbwise", "models", "export", "champion", tmp_path / "model")
    smoke.run("limbwise", *arguments, "b.bvh", "--model", "./model", cwd=tmp_path)
    assert (tmp_path / "a.bvh").read_bytes() == (tmp_path / "b.bvh").read_bytes()
    assert len(limbwise.read(tmp_path / "a.bvh").positions) > 1


def test_an_experiment_reruns_the_generator_and_never_promotes(copied, smoke):
    output = copied.run("dvc", "exp", "run", "--name", "longer", "-S", "train_generator.learning_rate=2e-4")
    assert copied.ran(output) == ["train_generator", "evaluate", "register"]
    assert copied.processes() == []
    assert aliases(copied) == {1: ("champion",), 2: ("challenger",)}
    parent, children = recorded(copied)[-1]
    assert list(children) == ["train_generator", "evaluate", "register"]
    assert parent.data.params["train_generator.learning_rate"] == "0.0002"
    assert parent.data.tags["dvc.experiment"] == "longer"
    assert [name for name, _ in copied.flow_runs()[len(STAGES) :]] == list(children)
    assert len(list((smoke.root / "mlruns").glob("*/artifacts/model"))) == 1  # the copy wrote nothing to its origin

    assert json.loads(copied.run("dvc", "metrics", "diff", "--json"))["reports/metrics.json"]
    plots = json.loads(copied.run("dvc", "plots", "show", "--json"))
    assert "errors" not in plots
    assert {"Tokeniser", "Generator", "Evaluator"} <= set(plots["data"])


def test_a_change_of_code_reruns_only_its_users(copied, tmp_path):
    # The package is also reinstalled elsewhere, as on a second machine, and has lost a module.
    user = replace(copied, package=shutil.copytree(copied.package, tmp_path / "site/limbwise"))
    (user.root / ".limbwise/package").unlink()
    (user.root / ".limbwise/package").symlink_to(tmp_path / "gone")
    (user.package / "cli/convert.py").unlink()
    with (user.package / "model/generator_training.py").open("a") as file:
        file.write("# changed\n")
    # The weights come out the same, so nothing after the generator has to run.
    assert user.ran(user.run("dvc", "repro")) == ["locate", "fingerprint", "train_generator"]

    with (user.package / "cli/generate.py").open("a") as file:
        file.write("# changed\n")
    assert json.loads(user.run("dvc", "status", "--json")) == {}
    psutil.wait_procs(user.processes(), timeout=60)
    assert user.processes() == []
    assert recorded(user)[-1][0].info.status == "FINISHED"


def test_a_second_clone_registers_without_training(smoke, tmp_path):
    clone = replace(smoke, root=tmp_path.resolve() / "clone")
    smoke.run("git", "clone", "--quiet", ".", clone.root)
    shutil.copytree(smoke.root / ".dvc/cache", clone.root / ".dvc/cache")  # as `dvc pull` would fetch it
    assert clone.ran(clone.run("dvc", "repro")) == ["locate", "fingerprint", "parent", "register"]
    assert aliases(clone) == {1: ("challenger", "champion")}
    assert clone.run("git", "status", "--porcelain") == ""


def test_a_lost_registry_is_filled_again_without_training(copied):
    (copied.root / "mlflow.db").unlink()
    shutil.rmtree(copied.root / "mlruns")
    assert copied.ran(copied.run("dvc", "repro")) == ["register"]
    assert json.loads(copied.run("dvc", "status", "--json")) == {}
    assert aliases(copied) == {1: ("challenger", "champion")}


def test_bad_data_stops_at_validation_and_leaves_the_champion(copied, tmp_path):
    library = shutil.copytree(copied.root / "data/starter", tmp_path / "my $takes 'new'", copy_function=shutil.copyfile)
    for take in sorted(library.rglob("*.bvh"))[::3]:
        take.write_bytes(take.read_bytes()[:-2000])
    copied.set("normalise", library=str(library))
    output = copied.run("dvc", "repro", status=255)
    assert copied.ran(output) == ["locate", "starter", "normalise", "validate"]
    assert "Traceback" not in output
    assert copied.processes() == []
    assert (copied.root / "reports/validation/index.html").is_file()
    parent, children = recorded(copied)[-1]
    assert (parent.info.status, children["validate"].info.status) == ("FAILED", "FAILED")
    assert copied.flow_runs()[-1] == ("validate", "FAILED")
    assert "pickle" not in str(copied.prefect("SELECT data FROM artifact"))
    assert aliases(copied) == {1: ("challenger", "champion")}


@pytest.mark.slow
def test_retraining_notices_a_new_link_that_dvc_does_not(copied, tmp_path):
    (more := tmp_path / "more").mkdir()
    (copied.root / "data/starter/more").symlink_to(more)
    assert json.loads(copied.run("dvc", "status", "--json")) == {}
    assert "${normalise.library}/more" in copied.run("limbwise", "retrain", status=1)


def test_killing_dvc_ends_the_stage_and_closes_its_records(copied):
    copied.set("train_vqvae", steps=1_000_000, max_epochs=None)
    with copied.start("dvc", "repro") as dvc:
        assert any("/1000000" in line for line in dvc.stdout)  # the progress bar
        try:
            assert "is at work here" in copied.run("limbwise", "retrain", status=4)
        finally:
            dvc.kill()
        copied.until(lambda: not copied.processes(), patience=120)
    parent, children = recorded(copied)[-1]
    assert (parent.info.status, children["train_vqvae"].info.status) == ("KILLED", "KILLED")
    assert copied.flow_runs()[-2:] == [("train_vqvae", "CRASHED"), ("retrain", "CANCELLED")]


@pytest.mark.slow
def test_after_a_power_cut_the_next_run_closes_the_records_and_finds_no_lock(copied):
    copied.set("train_vqvae", steps=1_000_000, max_epochs=None)
    with copied.start("limbwise", "retrain") as retrain:
        assert any("/1000000" in line for line in retrain.stdout)
        family = [root := psutil.Process(retrain.pid), *root.children(recursive=True)]
        try:
            assert "limbwise retrain" in copied.run("dvc", "repro", status=255)  # it names what is in its way
            copied.run("limbwise", "retrain", status=4)
        finally:
            for act in (psutil.Process.suspend, psutil.Process.kill):  # so that none sees another go
                for process in family:
                    act(process)
    assert recorded(copied)[-1][0].info.status == "RUNNING"

    copied.run("git", "restore", "params.yaml")
    assert "train_vqvae" not in copied.ran(copied.run("limbwise", "retrain"))
    assert [parent.info.status for parent, _ in recorded(copied)][:2] == ["FINISHED", "KILLED"]
    assert recorded(copied)[1][1]["train_vqvae"].info.status == "KILLED"
    assert copied.flow_runs()[len(STAGES) :][:3] == [
        ("retrain", "CRASHED"),
        ("train_vqvae", "CRASHED"),
        ("retrain", "CANCELLED"),
    ]
    assert "RUNNING" not in {state for _, state in copied.flow_runs()}
    assert copied.processes() == []


def test_with_nothing_changed_retraining_does_nothing(copied, tmp_path):
    output = copied.run("limbwise", "retrain", "--json", "--workspace", copied.root, cwd=tmp_path)
    assert json.loads(output.splitlines()[-1])["outcome"] == "idle"
    assert copied.ran(output) == []
    assert len(recorded(copied)) == 1
    assert copied.run("git", "status", "--porcelain") == ""
    assert copied.prefect("SELECT description FROM artifact") == [("Idle",)]


@pytest.mark.slow
def test_a_moved_workspace_shows_its_dashboards_and_leaves_its_old_place_alone(copied, tmp_path):
    assert aliases(copied)  # MLflow has now seen it in its old place
    moved = replace(copied, root=copied.root.rename(tmp_path.resolve() / "moved 100%25"))
    with moved.serving(log := tmp_path / "ui.log", "limbwise", "ui", "--no-browser", "--json") as ui:
        moved.until(lambda: ui.poll() is not None or log.read_text().endswith("}\n"))
        addresses = json.loads(log.read_text())
        mlflow, prefect = addresses["MLflow"].partition("/#")[0], addresses["Prefect"]
        listening = [each for process in moved.processes() for each in process.net_connections() if not each.raddr]
        assert {each.laddr.ip for each in listening} == {"127.0.0.1"}
        with httpx.Client(trust_env=False, follow_redirects=True, timeout=120) as web:
            for page in (mlflow, f"{prefect}/v2/"):
                assert "<script" in web.get(page).text
            report = web.get(f"{mlflow}/model-versions/get-artifact?name=smoke&version=1&path=tokeniser.json")
            assert report.content == (moved.root / "data/model/tokeniser.json").read_bytes()
            assert web.post(f"{prefect}/api/flow_runs/count", json={}).json() == len(STAGES)
            foreign = web.get(f"{prefect}/api/health", headers={"Origin": "https://example.com"})
            assert "access-control-allow-origin" not in foreign.headers
            assert web.get(f"{prefect}/api/health", headers={"Host": "example.com"}).status_code == 400
        ui.terminate()
        assert ui.wait(120) == 0
        moved.until(lambda: not moved.processes(), patience=30)
    assert json.loads(moved.run("dvc", "status", "--json")) == {}

    moved.set("train_generator", learning_rate=2e-4)
    assert "Promoted: Version 2" in moved.run("limbwise", "retrain")
    assert "version 1" in moved.run("limbwise", "generate", "a wave", "--model", "1", "-o", tmp_path / "wave.bvh")
    assert not copied.root.exists()
