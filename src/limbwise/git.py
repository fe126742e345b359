"""Running git in a workspace."""

import os
import subprocess
from pathlib import Path

from limbwise.errors import LimbwiseError
from limbwise.privacy import without_credentials

PATIENCE = 600
"""Seconds. A remote that hangs must not hold up a schedule for ever."""


def git(root: Path, *arguments: str, check: bool = True) -> str:
    """What the command prints. Without `check`, a command that fails gives an empty text."""
    environment = {name: value for name, value in os.environ.items() if name not in ("GIT_DIR", "GIT_INDEX_FILE")}
    try:
        done = subprocess.run(
            ["git", *arguments],
            cwd=root,
            env=environment,
            capture_output=True,
            encoding="utf-8",
            errors="surrogateescape",
            timeout=PATIENCE,
        )
    except subprocess.TimeoutExpired as error:
        raise LimbwiseError(f"git did not finish within {PATIENCE} s.", root) from error
    if check and done.returncode:
        said = [line.strip() for line in done.stderr.splitlines() if line.strip() and not line.startswith("hint:")]
        raise LimbwiseError(f"git failed: {without_credentials(' '.join(said)).rstrip('.')}.", root)
    return "" if done.returncode else done.stdout.rstrip("\n")


def commit(root: Path, message: str, paths: list[str]) -> None:
    """Commit those paths and nothing else, under Limbwise's name where git has none."""
    git(root, "add", "--force", "--", *paths)
    identity = []
    for key, fallback in (("user.name", "Limbwise"), ("user.email", "limbwise@localhost")):
        if not git(root, "config", key, check=False):
            identity += ["-c", f"{key}={fallback}"]
    git(root, *identity, "commit", "--message", message, "--", *paths)
