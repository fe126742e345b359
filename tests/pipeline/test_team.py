"""A team's servers on loopback: MLflow on PostgreSQL and S3, a DVC remote on S3, and Prefect with a worker."""

import json
import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import boto3
import httpx
import pytest

from limbwise.privacy import SILENCE

POSTGRES = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)
TRAININGS = {"train_vqvae", "train_generator", "train_evaluator"}
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not POSTGRES, reason="needs Debian's postgresql"),
]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def answers(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
def database(installed):
    """The URI of an empty database. PostgreSQL will not run as root, nor can its own user enter pytest's folders."""
    owner, port = {"user": "postgres"} if os.geteuid() == 0 else {}, free_port()
    with tempfile.TemporaryDirectory() as folder:
        if owner:
            shutil.chown(folder, **owner)
        options = {"cwd": folder, "stdout": subprocess.DEVNULL, **owner}
        subprocess.run([POSTGRES / "initdb", "-D", folder, "-U", "mlflow", "--no-sync"], check=True, **options)
        command = [POSTGRES / "postgres", "-D", folder, "-h", "127.0.0.1", "-p", str(port), "-k", "", "-F"]
        with subprocess.Popen(command, **options) as server:
            try:
                ready = [POSTGRES / "pg_isready", "-h", "127.0.0.1", "-p", str(port)]
                installed.until(lambda: subprocess.run(ready, **options).returncode == 0, patience=120)
                yield f"postgresql+psycopg2://mlflow@127.0.0.1:{port}/postgres"
            finally:
                server.terminate()


def test_a_team_trains_once_and_every_clone_has_the_model(copied, database, tmp_path, monkeypatch):
    base = tmp_path.resolve()
    ports = {name: free_port() for name in ("s3", "mlflow", "prefect")}
    urls = {name: f"http://127.0.0.1:{port}" for name, port in ports.items()}
    environment = SILENCE | {
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": "dummy-secret",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_ENDPOINT_URL": urls["s3"],
        "MLFLOW_S3_ENDPOINT_URL": urls["s3"],
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        "PREFECT_HOME": str(base / "prefect"),
        "PREFECT_SERVER_UI_ENABLED": "false",
        "no_proxy": "127.0.0.1",
    }
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    user = copied
    admin = replace(user, root=base, environment={"PREFECT_API_URL": f"{urls['prefect']}/api"})
    commands = {
        "s3": ["moto_server", "--host=127.0.0.1", f"--port={ports['s3']}"],
        "prefect": ["prefect", "server", "start", "--host=127.0.0.1", f"--port={ports['prefect']}"],
        "mlflow": [
            *("mlflow", "server", "--host=127.0.0.1", f"--port={ports['mlflow']}", "--workers=1"),
            *(f"--backend-store-uri={database}", "--artifacts-destination=s3://mlflow"),
        ],
    }
    keys = {name.lower(): environment[name] for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")}
    store = boto3.client("s3", "us-east-1", endpoint_url=urls["s3"], **keys)

    # The library goes into DVC, and the servers into committed settings.
    shutil.copytree(user.root / "data/starter", user.root / "data/library", copy_function=shutil.copyfile)
    user.run("dvc", "add", "data/library")
    user.run("dvc", "remote", "add", "--default", "team", "s3://dvc/hero")
    user.run("dvc", "remote", "modify", "team", "endpointurl", urls["s3"])
    user.set("normalise", library="data/library")
    user.set("train_generator", learning_rate=2e-4)
    with_password = urls["mlflow"].replace("//", "//someone:hunter2@")
    user.set("register", preset="cpu", tracking_uri=with_password, prefect_url=f"{urls['prefect']}/api")
    user.run("git", "add", "--all")
    user.run("git", "commit", "--no-gpg-sign", "--message", "Join the team")
    admin.run("git", "clone", "--quiet", "--bare", user.root, "origin.git")
    user.run("git", "remote", "add", "origin", base / "origin.git")
    user.run("git", "push", "--set-upstream", "origin", "HEAD")

    def failure(words):
        output = user.run("limbwise", "retrain", "--sync", "--retries", "0", status=1)
        assert words in output[-1500:], output[-3000:]
        assert "Traceback" not in output
        assert "hunter2" not in output
        return set(user.ran(output))

    with ExitStack() as running, httpx.Client(base_url=f"{urls['prefect']}/api", trust_env=False, timeout=120) as api:

        def start(name):
            server = running.enter_context(admin.serving(base / f"{name}.log", *commands[name]))
            admin.until(lambda: server.poll() is not None or answers(ports[name]))
            assert server.poll() is None, (base / f"{name}.log").read_text()

        assert failure(f"The Prefect server at {urls['prefect']}") == set()
        start("prefect")
        start("s3")
        for bucket in ("mlflow", "dvc"):
            store.create_bucket(Bucket=bucket)
        assert failure(f"MLflow at {urls['mlflow']}") >= TRAININGS  # the takes are no longer the starter's own

        # Git refuses two pushes. The version is registered without training, and waits.
        start("mlflow")
        hook = base / "origin.git/hooks/pre-receive"
        hook.write_text('#!/bin/sh\necho >> refusals\n[ "$(wc -l < refusals)" -gt 2 ]\n')
        hook.chmod(0o755)
        assert failure("Check the git remote") == {"register"}
        registry = user.registry()
        assert registry.aliases() == {"challenger": 1}

        assert "no work pool `studio`" in user.run("limbwise", "retrain", "--pool", "studio", status=1)
        admin.run("prefect", "work-pool", "create", "--type", "process", "studio")
        user.run("limbwise", "retrain", "--sync", "--pool", "studio", "--cron", "0 2 29 2 *")
        deployment = api.get("/deployments/name/retrain/smoke").json()
        run = api.post(f"/deployments/{deployment['id']}/create_flow_run", json={"state": {"type": "SCHEDULED"}}).json()
        work = admin.run("prefect", "worker", "start", "--pool", "studio", "--run-once", "--install-policy", "never")
        assert api.get(f"/flow_runs/{run['id']}").json()["state_name"] == "Promoted", work[-3000:]
        assert "retry 1 of 3" in work
        assert user.ran(work) == []
        assert registry.aliases() == {"challenger": 1, "champion": 1}
        assert user.run("git", "status", "--porcelain") == ""
        stored = store.list_objects_v2(Bucket="mlflow")["Contents"]
        assert any(file["Key"].endswith("/generator.safetensors") for file in stored)
        pages = api.post("/artifacts/filter", json={"sort": "CREATED_DESC"}).json()
        pages = [page for page in pages if page["type"] == "markdown"]
        assert [page["description"] for page in pages] == ["Promoted", "Failed", "Failed"]
        assert "hunter2" not in json.dumps(pages)

        clone = replace(user, root=base / "clone")
        admin.run("git", "clone", "--quiet", "origin.git", clone.root)
        clone.run("dvc", "pull")
        for name, model in {"champion.bvh": "champion", "pulled.bvh": "./data/model"}.items():
            clone.run("limbwise", "generate", "a person waves", "--seed", "1", "--model", model, "-o", base / name)
        assert (base / "champion.bvh").read_bytes() == (base / "pulled.bvh").read_bytes()
        output = clone.run("limbwise", "retrain", "--sync")
        assert "Idle: " in output
        assert set(clone.ran(output)) <= {"locate", "fingerprint", "parent", "register"}
        assert clone.run("git", "rev-parse", "HEAD") == user.run("git", "rev-parse", "HEAD")
        assert len(registry.versions()) == 1
        assert not (clone.root / "mlflow.db").exists()
