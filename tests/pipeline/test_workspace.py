"""`limbwise init`, and the files that tie a workspace to DVC."""

import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from click.testing import CliRunner
from dvc.repo import Repo
from ruamel.yaml import YAML

from limbwise.cli import cli
from limbwise.errors import LimbwiseError
from limbwise.fingerprints import PACKAGE, reachable
from limbwise.library_folder import check_watched
from limbwise.links import locate
from limbwise.params.library import NormaliseParams
from limbwise.params.loading import load_params, preset_params
from limbwise.scaffold import create_workspace, template, workspace_files
from limbwise.workspace import Workspace

CHECKOUT = Path(__file__).resolve().parents[2]
STAGES = YAML(typ="safe").load(template("pipeline.yaml"))["stages"]


def init(*arguments):
    return CliRunner().invoke(cli, ["init", *map(str, arguments)], catch_exceptions=False)


def git(folder, *arguments):
    return subprocess.run(["git", *arguments], cwd=folder, check=True, capture_output=True, text=True).stdout


@pytest.fixture
def library(tmp_path):
    folder = tmp_path / "my ${takes} 'a' #1"
    (folder / "walks").mkdir(parents=True)
    (folder / "walks/WALK.BVH").touch()
    return folder


def test_the_checkout_is_a_current_workspace():
    for path, text in workspace_files(preset_params("cpu")).items():
        assert (CHECKOUT / path).read_text() == text, f"{path} is stale: run `make workspace`"
    assert template("workspace.gitignore") in (CHECKOUT / ".gitignore").read_text()


def test_init_needs_no_git_identity_and_leaves_an_outer_repository_alone(tmp_path, library, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "none"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    git(tmp_path, "init")
    assert init(tmp_path / "hero", "--data", library, "--preset", "gpu").exit_code == 0
    params = load_params(tmp_path / "hero/params.yaml")
    assert (params.normalise.library, params.register.name) == (str(library), "hero")
    assert params.train_generator == preset_params("gpu").train_generator
    assert git(tmp_path / "hero", "status", "--porcelain") == ""
    assert "dvc.yaml" in git(tmp_path / "hero", "ls-tree", "HEAD")
    assert git(tmp_path, "ls-files") == ""


def test_init_keeps_what_the_folder_holds(tmp_path, library):
    (tmp_path / ".gitignore").write_text("*.blend")
    assert init(tmp_path, "--data", library).exit_code == 0
    assert (tmp_path / ".gitignore").read_text().startswith("*.blend\n")
    assert load_params(tmp_path / "params.yaml").normalise.library == library.name

    before = (tmp_path / "params.yaml").read_text()
    result = init(tmp_path, "--preset", "smoke")
    assert (result.exit_code, "nothing is overwritten" in result.output) == (1, True)
    assert (tmp_path / "params.yaml").read_text() == before


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--data", "missing"], "no such folder"),
        (["--data", "empty"], "no motion files"),
        (["--data", "closed"], "Export them as BVH"),
        (["--data", "."], "holds the workspace"),
        (["--preset", "smok"], "Did you mean `smoke`"),
        (["--skeleton", "rig.bvh"], "no such file"),
        (["--name", "a/b"], "none of / : @"),
    ],
)
def test_init_refuses_before_it_writes(tmp_path, monkeypatch, arguments, words):
    monkeypatch.chdir(tmp_path)
    Path("empty").mkdir()
    Path("closed").mkdir()
    Path("closed/walk.c3d").touch()
    result = init("new", *arguments)
    assert result.exit_code == 1
    assert words in result.output
    assert not Path("new").exists()


def test_the_joint_map_is_watched_through_a_link_that_survives_a_move(tmp_path):
    (tmp_path / "a").mkdir()
    (tmp_path / "a/joints.yaml").write_text("unit: cm")
    locate(Workspace(tmp_path / "a"), NormaliseParams(joint_map="joints.yaml"))
    (tmp_path / "a").rename(tmp_path / "b")
    (tmp_path / "b/joints.yaml").write_text("unit: mm")
    assert [link.read_text() for link in (tmp_path / "b/.limbwise/rig").glob("*.yaml")] == ["unit: mm"]


def test_dvc_sees_behind_a_linked_folder_and_a_later_link_is_refused(tmp_path, library):
    (mocap := tmp_path / "mocap").mkdir()
    (mocap / "Zoë's ${takes}").symlink_to(library)
    (mocap / "loop").symlink_to(mocap)
    create_workspace(root := tmp_path / "hero", data=mocap)
    check_watched(Workspace(root), mocap)

    def hashes():
        with Repo(str(root), config={"core": {"site_cache_dir": str(tmp_path / "dvc")}}) as repo:
            [stage] = repo.stage.collect(f"{root}/dvc.yaml:normalise")
            return [dependency.get_hash() for dependency in stage.deps if dependency.exists]

    before = hashes()
    (library / "walks/new.bvh").write_text("a take")
    assert hashes() != before

    (tmp_path / "more").mkdir()
    (mocap / "runs").symlink_to(tmp_path / "more")
    with pytest.raises(LimbwiseError, match=r'`normalise`: "\$\{normalise.library\}/runs"$'):
        check_watched(Workspace(root), mocap)


@pytest.mark.parametrize(("path", "words"), [("mocap\\walks", "backslash"), ("~/mocap", "~"), ("Mocap", "letter case")])
def test_a_path_that_dvc_cannot_follow_is_explained(tmp_path, path, words):
    with pytest.raises(LimbwiseError, match=words):
        locate(Workspace(tmp_path), NormaliseParams(library=path))


def users_of(file):
    tasks = [name for name in STAGES if (PACKAGE / f"tasks/{name}.py").exists()]
    return {name for name in tasks if Path(file) in reachable(Path(f"tasks/{name}.py"))}


def test_a_stage_depends_on_the_code_that_it_uses():
    assert {"train_generator", "evaluate"} <= users_of("model/generator.py")
    assert not users_of("model/generator.py") & {"normalise", "validate", "train_vqvae", "tokenise", "embed_text"}
    assert "normalise" in users_of("formats/bvh_reader.py")  # imported by name
    assert not users_of("formats/bvh_reader.py") & {"train_vqvae", "train_generator"}
    assert users_of("templates/base.html.j2") == {"validate", "evaluate"}
    assert users_of("cli/generate.py") == set()


@pytest.mark.parametrize("name", [name for name in STAGES if (PACKAGE / f"tasks/{name}.py").exists()])
def test_a_stage_declares_the_sections_that_it_reads(name):
    read = set(re.findall(r"(?<![.\w])params\.(\w+)", (PACKAGE / f"tasks/{name}.py").read_text())) - {"yaml"}
    declared = {key.partition(".")[0] for key in STAGES[name].get("params", [])}
    if "data/parent" in STAGES[name]["deps"]:  # which changes with the `parent` section
        declared.add("parent")
    assert read <= declared
    assert f".limbwise/code/{name}.json" in STAGES[name]["deps"]


def test_the_wheel_holds_every_file_of_the_package(tmp_path):
    junk = shutil.ignore_patterns("__pycache__", "*.egg-info", ".gitignore")
    for name in ("src", "model", "tasks", "flows"):
        shutil.copytree(CHECKOUT / name, tmp_path / name, symlinks=True, ignore=junk)
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(CHECKOUT / name, tmp_path)
    source = shutil.copytree(tmp_path / "src", tmp_path / "expected")
    build = "from setuptools.build_meta import build_wheel; build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=tmp_path, check=True, capture_output=True)
    with zipfile.ZipFile(next((tmp_path / "dist").glob("*.whl"))) as wheel:
        packed = {name for name in wheel.namelist() if ".dist-info/" not in name}
    assert packed == {path.relative_to(source).as_posix() for path in source.rglob("*") if path.is_file()}


def test_dvc_finds_a_library_that_is_added_under_data(tmp_path):
    create_workspace(tmp_path)
    (tmp_path / "data/library").mkdir(parents=True)
    (tmp_path / "data/library/walk.bvh").write_text("HIERARCHY")
    with Repo(str(tmp_path)) as repo:
        repo.add(str(tmp_path / "data/library"))
    with Repo(str(tmp_path)) as repo:
        assert "library.dvc" in [Path(stage.path).name for stage in repo.index.stages]


def test_help_imports_nothing_heavy():
    script = "import sys; from limbwise.cli import cli; cli(['--help'], standalone_mode=False); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], check=True, capture_output=True, text=True).stdout.split()
    assert "limbwise.cli.generate" in loaded
    assert not {"numpy", "torch", "pandas", "pydantic", "mlflow", "prefect"} & set(loaded)
