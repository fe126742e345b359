"""setup.py's unpacking of npm packages."""

import base64
import hashlib
import shutil
import subprocess
import sys
import tarfile
import zipfile

import pytest

from limbwise.errors import LimbwiseError
from limbwise.studio.app import LIBRARIES, check_libraries
from tests.studio.conftest import script

setup = script("setup.py")


@pytest.fixture
def package(tmp_path, monkeypatch):
    """A package of two files, in a folder that stands in for the registry."""
    tarball = tmp_path / "registry/tiny/-/tiny-1.0.0.tgz"
    tarball.parent.mkdir(parents=True)
    with tarfile.open(tarball, "w:gz") as archive:
        for name in ("lib/wanted.js", "other.js"):
            archive.add(__file__, f"package/{name}")
    monkeypatch.delenv("npm_config_registry", raising=False)
    monkeypatch.setenv("NPM_CONFIG_REGISTRY", f"{(tmp_path / 'registry').as_uri()}/")
    integrity = f"sha512-{base64.b64encode(hashlib.sha512(tarball.read_bytes()).digest()).decode()}"
    return setup.Package("tiny", "1.0.0", integrity, ("lib/wanted.js",))


def test_only_the_named_files_are_unpacked_and_only_once(package, tmp_path, capsys):
    setup.unpack(package, tmp_path / "vendor")
    shutil.rmtree(tmp_path / "registry")
    setup.unpack(package, tmp_path / "vendor")
    assert {path.name for path in (tmp_path / "vendor").rglob("*.*")} == {"wanted.js", "integrity.txt"}
    assert not capsys.readouterr().err


def test_another_hash_stops_the_build(package, tmp_path):
    with pytest.raises(SystemExit, match="pinned hash"):
        setup.unpack(package._replace(integrity="sha512-AAAA"), tmp_path / "vendor")
    assert not (tmp_path / "vendor").exists()


def test_without_the_registry_only_the_studio_is_lost(package, tmp_path, capsys):
    setup.unpack(package._replace(version="2.0.0"), tmp_path / "vendor")
    assert "will not start" in capsys.readouterr().err
    with pytest.raises(LimbwiseError, match="--reinstall-package"):
        check_libraries(tmp_path)
    assert tuple(each.name for each in setup.PACKAGES) == LIBRARIES


def test_npmrc_names_the_registry(tmp_path, monkeypatch):
    for name in ("npm_config_registry", "NPM_CONFIG_REGISTRY", "npm_config_userconfig"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("NPM_CONFIG_USERCONFIG", str(tmp_path / "npmrc"))
    (tmp_path / "npmrc").write_text(
        '@team:registry=https://a.example\nregistry = "https://b.example/npm/"\n;registry=c'
    )
    assert setup.registry() == "https://b.example/npm"


@pytest.mark.slow
def test_a_wheel_of_a_fresh_copy_holds_the_libraries(tmp_path):
    root = setup.ROOT
    for name in ("src", "model", "tasks", "flows"):
        shutil.copytree(
            root / name, tmp_path / name, symlinks=True, ignore=shutil.ignore_patterns("vendor", "*.egg-info")
        )
    for name in ("setup.py", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(root / name, tmp_path)
    build = "from setuptools.build_meta import build_wheel; build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=tmp_path, check=True, capture_output=True)
    (wheel,) = (tmp_path / "dist").glob("*.whl")
    wanted = {f"vendor/{each.name}/{name}" for each in setup.PACKAGES for name in (*each.files, "integrity.txt")}
    with zipfile.ZipFile(wheel) as archive:
        assert {f"limbwise/studio/static/{name}" for name in {*wanted, "index.html", "main.js"}} <= {
            *archive.namelist()
        }
