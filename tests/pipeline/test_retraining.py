"""The parts of `limbwise retrain`, with real git and DVC on a pipeline that only copies files."""

import json
import os
import subprocess
import sys
from contextlib import chdir

import pytest
from click.testing import CliRunner
from dvc.repo import Repo

from limbwise.cli import cli
from limbwise.errors import LimbwiseError
from limbwise.flows import faults, sync
from limbwise.flows.faults import PassingError, passes, retrying
from limbwise.flows.repository import BusyError, exclusive, reproduce
from limbwise.flows.server import listen, origin
from limbwise.flows.summary import plain
from limbwise.git import commit, git
from limbwise.workspace import Workspace

PIPELINE = """\
stages:
  train:
    cmd: cat takes/* > model && echo {} | tee library.lock.json reports/metrics.json && echo >> ../trainings
    deps: [takes]
    outs: [model]
"""


@pytest.fixture
def clones(tmp_path, monkeypatch):
    """Two clones, whose library of one take is in the DVC remote, and has not been trained on."""
    monkeypatch.setenv("DVC_SITE_CACHE_DIR", str(tmp_path / "site"))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "none"))
    git(tmp_path, "init", "--bare", "origin")
    git(tmp_path, "clone", "origin", "a")
    a = Workspace(tmp_path / "a")
    for name, text in {"dvc.yaml": PIPELINE, "reports/.gitignore": "", ".gitignore": "/model\n.limbwise\n"}.items():
        (a.root / name).parent.mkdir(exist_ok=True)
        (a.root / name).write_text(text)
    with Repo.init(str(a.root)) as repo, repo.config.edit() as config:
        config["remote"]["team"] = {"url": str(tmp_path / "remote")}
        config["core"] |= {"remote": "team", "analytics": False, "check_update": False}
    (a.root / "takes").mkdir()
    share(a, "walk")
    git(tmp_path, "clone", "origin", "b")
    return a, Workspace(tmp_path / "b")


def share(workspace, take):
    (workspace.root / "takes" / take).write_text(f"{take}\n")
    with chdir(workspace.root), Repo() as repo:
        repo.add("takes")
        repo.push("takes.dvc")
    git(workspace.root, "add", "--all")
    commit(workspace.root, f"Add {take}", ["takes.dvc", ".gitignore", "dvc.yaml", ".dvc/config", "reports"])
    git(workspace.root, "push", "--set-upstream", "origin", "HEAD")


def run(workspace, *steps):
    with chdir(workspace.root), exclusive(workspace):
        for step in steps or (sync.pull, reproduce, sync.push):
            step(workspace)
    return (workspace.root / "model").read_text().split()


def trainings(workspace):
    return len((workspace.root.parent / "trainings").read_text())


def test_clones_share_takes_and_results(clones):
    a, b = clones
    assert run(b) == run(a) == ["walk"]
    share(a, "wave")
    assert run(b) == run(a) == ["walk", "wave"]
    assert trainings(a) == 2
    assert git(a.root, "log", "--format=%s").splitlines() == ["Retrain", "Add wave", "Retrain", "Add walk"]


def test_a_push_that_comes_second_is_tried_again_without_training(clones):
    a, b = clones
    git(b.root, "config", "user.name", "Other")  # or the two commits could be one and the same
    run(b, sync.pull, reproduce)
    run(a)
    with pytest.raises(PassingError):
        run(b, sync.push)
    assert run(b) == ["walk"]
    assert trainings(b) == 2  # once in each clone
    assert git(b.root, "rev-parse", "HEAD") == git(a.root, "rev-parse", "HEAD")
    assert git(b.root, "status", "--porcelain", "--untracked-files=no") == ""


@pytest.mark.parametrize(
    ("name", "words"), [("takes/jump", "dvc add"), ("takes/walk", "dvc add"), ("params.yaml", "not committed")]
)
def test_a_pull_overwrites_nothing_of_the_users(clones, name, words):
    a, _ = clones
    (a.root / name).write_text("mine: 1")
    with pytest.raises(LimbwiseError, match=words) as refusal:
        run(a)
    assert not passes(refusal.value)
    assert (a.root / name).read_text() == "mine: 1"


def test_only_a_living_holder_of_a_lock_is_in_the_way(clones):
    a, _ = clones
    locks = a.root / ".dvc/tmp/rwlock"
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE, stderr=subprocess.DEVNULL) as other:
        locks.write_text(json.dumps({"write": {str(a.root / "model"): {"pid": other.pid, "cmd": "dvc repro"}}}))
        with pytest.raises(BusyError):
            run(a, reproduce)
        os.utime(locks, (1, 1))  # from before that process began, so its id is an earlier one's
        assert run(a, reproduce) == ["walk"]
    locks.write_text('{"write": {"/')
    assert run(a, reproduce) == ["walk"]


def test_a_server_that_is_down_is_tried_again_and_bad_data_is_not(monkeypatch):
    import httpx

    monkeypatch.setattr(faults, "FIRST_DELAY", 0)
    with listen() as listener:
        closed = origin(listener)
    attempts = []

    def attempt(action):
        attempts.append(action)
        return action()

    def bad_data():
        raise LimbwiseError("too many takes are set aside")

    with pytest.raises(PassingError, match="does not answer"):
        retrying(lambda: attempt(lambda: httpx.get(closed, trust_env=False)), retries=2)
    assert len(attempts) == 3
    with pytest.raises(LimbwiseError, match="set aside"):
        retrying(lambda: attempt(bad_data), retries=2)
    assert len(attempts) == 4


def test_a_name_stays_text_in_the_page():
    from markdown_it import MarkdownIt

    name = "![x](http://127.0.0.1/x) <b>a|b</b> *walk* `run` \\ &amp;"
    [text] = MarkdownIt().parseInline(plain(f"{name}\n# next"))[0].children
    assert (text.type, text.content) == ("text", f"{name} # next")


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["--timezone", "UTC"], 2, "Add --cron"),
        (["--cron", " "], 2, "is empty"),
        (["--cron", "* * * * *", "--timezone", "Mars/Olympus"], 1, "no time zone"),
        (["--pool", "studio"], 1, "register.prefect_url"),
    ],
)
def test_a_wrong_schedule_is_refused(tmp_path, arguments, status, words):
    assert CliRunner().invoke(cli, ["init", str(tmp_path / "hero")]).exit_code == 0
    result = CliRunner().invoke(cli, ["retrain", "--workspace", str(tmp_path / "hero"), *arguments])
    assert (result.exit_code, words in result.output) == (status, True)
