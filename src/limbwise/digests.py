"""Knowing files by their content."""

import hashlib
from collections.abc import Iterable
from pathlib import Path


def digest_file(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def digest_files(paths: Iterable[Path]) -> str:
    return hashlib.sha256(b"".join(map(digest_file, paths))).hexdigest()
