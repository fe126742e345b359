import os
import re
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import psutil
import pytest
from ruamel.yaml import YAML

from limbwise.fingerprints import PACKAGE
from limbwise.registry.store import Registry
from limbwise.workspace import Workspace

BIN = Path(sys.executable).parent
TEAM_SETTINGS = ("MLFLOW_TRACKING_URI", "PREFECT_API_URL")


@pytest.fixture(autouse=True)
def no_team_servers(monkeypatch):
    for name in TEAM_SETTINGS:
        monkeypatch.delenv(name, raising=False)


@dataclass(frozen=True)
class User:
    """Someone at a shell in a workspace, with an installed package whose environment is not active."""

    root: Path
    package: Path
    first_output: str = ""
    environment: dict = field(default_factory=dict)

    def start(self, program, *arguments, cwd=None, output=subprocess.PIPE):
        environment = {k: v for k, v in os.environ.items() if k not in (*TEAM_SETTINGS, "PYTHONDONTWRITEBYTECODE")}
        environment["PYTHONPATH"] = str(self.package.parent)
        environment["DVC_SITE_CACHE_DIR"] = str(self.package.parent / "dvc")
        if Path("/proc/self").exists():  # elsewhere the environment has to be on PATH
            environment["PATH"] = os.pathsep.join(p for p in os.get_exec_path() if Path(p) != BIN)
        command = [BIN / program if (BIN / program).exists() else program, *arguments]
        streams = {"stdout": output, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen(command, cwd=cwd or self.root, env=environment | self.environment, **streams)

    def run(self, *command, status=0, cwd=None):
        with self.start(*command, cwd=cwd) as process:
            output = process.communicate()[0]
        assert process.returncode == status, output[-4000:]
        return output

    @contextmanager
    def serving(self, log, *command, cwd=None):
        """A command in the background, writing to the file `log`. Nothing of it outlives the block."""
        with log.open("a") as output, self.start(*command, cwd=cwd, output=output) as process:
            try:
                yield process
            finally:
                with suppress(psutil.NoSuchProcess):
                    family = [root := psutil.Process(process.pid), *root.children(recursive=True)]
                    root.terminate()
                    with suppress(subprocess.TimeoutExpired):
                        process.wait(60)
                    for member in family:
                        with suppress(psutil.NoSuchProcess):
                            member.kill()

    @staticmethod
    def until(found, patience=900, pause=0.5):
        """What `found` gives, once that is anything."""
        deadline = time.monotonic() + patience
        while not (result := found()):
            assert time.monotonic() < deadline, "it never happened"
            time.sleep(pause)
        return result

    def registry(self):
        return Registry.of(Workspace(self.root))

    def set(self, section, **values):
        yaml = YAML()
        params = yaml.load(self.root / "params.yaml")
        params[section].update(values)
        yaml.dump(params, self.root / "params.yaml")

    def prefect(self, query):
        with closing(sqlite3.connect(self.root / ".limbwise/prefect/prefect.db", timeout=60)) as database:
            return database.execute(query).fetchall()

    def flow_runs(self):
        return self.prefect(
            "SELECT flow.name, state_type FROM flow_run JOIN flow ON flow.id = flow_id ORDER BY flow_run.created"
        )

    def processes(self):
        """Those at work in the workspace."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.cwd() and Path(process.cwd()).is_relative_to(self.root):
                    found.append(process)
        return found

    @staticmethod
    def ran(output):
        return re.findall(r"^Running stage '(\w+)'", output, re.MULTILINE)


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    """A user who has the package and no workspace yet."""
    base = tmp_path_factory.mktemp("pipeline").resolve()
    return User(base, shutil.copytree(PACKAGE, base / "site/limbwise", ignore=shutil.ignore_patterns("__pycache__")))


@pytest.fixture(scope="session")
def smoke(installed):
    """A workspace after one run of the `smoke` preset, with the results committed. Tests leave it as it is."""
    base = installed.root
    user = replace(installed, root=base / "Zoë's $rig 100%25")
    user.run("limbwise", "init", user.root, "--preset", "smoke", "--name", "smoke", cwd=base)
    user.run("git", "config", "user.name", "Test")
    user.run("git", "config", "user.email", "test@example.com")
    output = user.run("dvc", "repro")
    assert user.processes() == []
    user.run("git", "add", "--all")
    user.run("git", "commit", "--no-gpg-sign", "--message", "Train")
    return replace(user, first_output=output)


@pytest.fixture
def copied(smoke, tmp_path):
    """A copy of that workspace, for a test to change."""
    return replace(smoke, root=shutil.copytree(smoke.root, tmp_path.resolve() / "copy", symlinks=True))
