"""Unpacks the studio's JavaScript libraries from their npm packages. The rest of the build is in pyproject.toml."""

import base64
import hashlib
import io
import os
import re
import shutil
import sys
import tarfile
from http.client import HTTPException
from pathlib import Path
from typing import NamedTuple
from urllib.request import urlopen

ROOT = Path(__file__).resolve().parent


class Package(NamedTuple):
    name: str
    version: str
    integrity: str
    """As `npm view NAME@VERSION dist.integrity` prints it."""
    files: tuple[str, ...]


PACKAGES = (
    Package(
        "three",
        "0.188.0",
        "sha512-GaivmqgAanchd5Jcw3qV2BY6HwWjkJsYDIuG7MHFNAiVFqrJJjgUtZR+wfCNNIfoWb7pFGcI5nywzfeyvCamYg==",
        (
            "LICENSE",
            "build/three.core.js",
            "build/three.module.js",
            "examples/jsm/controls/OrbitControls.js",
            "examples/jsm/libs/meshopt_decoder.module.js",
            "examples/jsm/loaders/GLTFLoader.js",
            "examples/jsm/utils/BufferGeometryUtils.js",
            "examples/jsm/utils/SkeletonUtils.js",
        ),
    ),
    Package(
        "swagger-ui-dist",
        "5.36.0",
        "sha512-Lt6/Kb0gXmLdiabLhvso4VdJP9V7qJWB0zh0gzeXUV3+CMOTzMmvpJRSXN7EAjfwixwmoi9ezDbLHiexC7lA9A==",
        ("LICENSE", "NOTICE", "swagger-ui-bundle.js", "swagger-ui-bundle.js.LICENSE.txt", "swagger-ui.css"),
    ),
)


def registry() -> str:
    """As npm chooses it: the environment, then the project's .npmrc, then the user's."""
    settings = {name.lower(): value for name, value in os.environ.items()}
    chosen = [settings.get("npm_config_registry", "")]
    for file in (ROOT / ".npmrc", Path(settings.get("npm_config_userconfig") or Path.home() / ".npmrc")):
        if file.is_file():
            lines = re.findall(r"^\s*registry\s*=\s*[\"']?([^\s\"']+)", file.read_text(errors="replace"), re.MULTILINE)
            chosen += map(os.path.expandvars, reversed(lines))
    return next(filter(None, chosen), "https://registry.npmjs.org").rstrip("/")


def unpack(package: Package, vendor: Path) -> None:
    """Without a network the build goes on, since only the studio needs these files; it says what is missing."""
    folder = vendor / package.name
    stamp = folder / "integrity.txt"
    whole = all((folder / name).is_file() for name in (*package.files, stamp.name))
    if whole and stamp.read_text() == package.integrity:
        return
    tarball = f"{package.name}-{package.version}.tgz"
    try:
        with urlopen(f"{registry()}/{package.name}/-/{tarball}", timeout=60) as response:
            data = response.read()
    except (OSError, ValueError, HTTPException) as error:
        cause = getattr(error, "code", type(error).__name__)  # its message may hold the registry's password
        print(f"warning: npm's registry gave no {tarball} ({cause}); `limbwise studio` will not start", file=sys.stderr)
        return
    if f"sha512-{base64.b64encode(hashlib.sha512(data).digest()).decode()}" != package.integrity:
        raise SystemExit(f"error: {tarball} does not match its pinned hash. Check npm's `registry` setting.")
    shutil.rmtree(folder, ignore_errors=True)
    with tarfile.open(fileobj=io.BytesIO(data)) as archive:
        for name in package.files:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(archive.extractfile(f"package/{name}").read())
    stamp.write_text(package.integrity)  # last, so that an interrupted build starts again


if __name__ == "__main__":
    from setuptools import setup

    # Not in a build command: an editable install swallows those commands' errors, and an sdist runs none of them.
    for each in PACKAGES:
        unpack(each, ROOT / "src/limbwise/studio/static/vendor")
    setup()
