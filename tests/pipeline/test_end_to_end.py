"""The pipeline through real DVC, Prefect and MLflow."""

import json
import shutil
import signal
from dataclasses import replace

import psutil
import pytest

import limbwise
from limbwise.registry.store import Registry
from limbwise.workspace import Workspace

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


def registry(user):
    return Registry.of(Workspace(user.root))


def aliases(user):
    return {version.number: version.aliases for version in registry(user).versions()}


def recorded(user):
    """Each pipeline run in MLflow, oldest first, with its children by name."""
    tracking = registry(user).tracking
    runs = tracking.client.search_runs([tracking.experiment()], order_by=["start_time"])
    parents = {run.info.run_id: (run, {}) for run in runs if "mlflow.parentRunId" not in run.data.tags}
    for run in runs:
        if parent := run.data.tags.get("mlflow.parentRunId"):
            parents[parent][1][run.info.run_name] = run
    return list(parents.values())


def test_a_run_leaves_nothing_to_do(smoke):
    assert sorted(smoke.ran(smoke.first_output)) == sorted(["locate", "fingerprint", *STAGES])
    assert "Traceback" not in smoke.first_output
    assert json.loads(smoke.run("dvc", "status", "--json")) == {}
    assert smoke.ran(smoke.run("dvc", "repro")) == []
    assert smoke.run("git", "status", "--porcelain") == ""
    assert str(smoke.package.parent) not in (smoke.root / "dvc.lock").read_text()
    assert (smoke.root / "reports/evaluation/sample.gif").stat().st_size > 0


def test_prefect_has_a_flow_run_for_each_stage(smoke):
    assert sorted(smoke.flow_runs()) == sorted((stage, "COMPLETED") for stage in STAGES)


def test_mlflow_has_one_run_with_a_child_for_each_stage(smoke):
    [(parent, children)] = recorded(smoke)
    client = registry(smoke).tracking.client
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
    assert clone.ran(clone.run("dvc", "repro")) == ["locate", "fingerprint", "register"]
    assert aliases(clone) == {1: ("challenger", "champion")}
    assert clone.run("git", "status", "--porcelain").split() == ["M", "dvc.lock"]  # the hash of its own registry


def test_a_lost_registry_is_filled_again_without_training(copied):
    (copied.root / "mlflow.db").unlink()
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
    assert aliases(copied) == {1: ("challenger", "champion")}


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs SIGKILL")
def test_killing_dvc_ends_the_stage_and_closes_its_records(copied):
    copied.set("train_vqvae", steps=1_000_000)
    with copied.start("dvc", "repro") as dvc:
        assert any("/1000000" in line for line in dvc.stdout)  # the progress bar
        dvc.kill()
        _, left = psutil.wait_procs(copied.processes(), timeout=60)
    left = [process for process in left if process in copied.processes()]  # not those that only wait to be reaped
    for process in left:
        process.kill()
    assert left == []
    parent, children = recorded(copied)[-1]
    assert (parent.info.status, children["train_vqvae"].info.status) == ("KILLED", "KILLED")
    assert copied.flow_runs()[-1] == ("train_vqvae", "CRASHED")
