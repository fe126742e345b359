"""Files to and from clients. Each passes through a scratch folder under a name of ours, which no message shows."""

import io
import re
import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from limbwise.character import UPLOAD_SUFFIXES, Character
from limbwise.errors import LimbwiseError
from limbwise.formats import WRITTEN_SUFFIXES
from limbwise.motion.motion import Motion
from limbwise.studio.schema import LIMITS

FORMATS = sorted(suffix[1:] for suffix in WRITTEN_SUFFIXES)
SLOW_FORMATS = ("fbx", "gif", "mp4")
"""Seconds each, where the others take milliseconds."""
CHARACTER_FORMATS = [suffix[1:] for suffix in UPLOAD_SUFFIXES]


class Take(NamedTuple):
    motion: Motion
    seed: int

    @property
    def stem(self) -> str:
        """Plain ASCII, which is safe in a header and on any disk."""
        words = "-".join(re.findall(r"[a-z0-9]+", self.motion.name.lower()))[:60].rstrip("-")
        return f"{words or 'motion'}_{self.seed}"


class File(NamedTuple):
    name: str
    data: bytes


def export(takes: Sequence[Take], format: str, character: Character | None) -> File:
    """One take as its file, and several as a ZIP of them."""
    files: list[File] = []
    for take in takes:
        files.append(File(f"{take.stem}.{format}", _saved(take.motion, format, character)))
        if sum(len(file.data) for file in files) > LIMITS.download_bytes:  # each holds the whole character
            raise LimbwiseError(f"the files are over the limit of {LIMITS.download_bytes >> 20} MB; ask for fewer")
    if len(files) == 1:
        return files[0]
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for file in files:
            archive.writestr(file.name, file.data)
    return File(f"{takes[0].stem}.zip", buffer.getvalue())


def read_character(data: bytes, format: str) -> Character:
    with _scratch(f"character.{format}") as path:
        path.write_bytes(data)
        return Character.read(path, self_contained=True)


def _saved(motion: Motion, format: str, character: Character | None) -> bytes:
    if character is not None and len(motion) > (most := LIMITS.poses // len(character.skeleton)):
        raise LimbwiseError(f"a character with so many joints has a limit of {most:,} frames; lower seconds or fps")
    motion = replace(motion)  # a copy, so that what it caches does not stay with the stored one
    with _scratch(f"motion.{format}") as path:
        (motion if character is None else character.perform(motion)).save(path)
        return path.read_bytes()


@contextmanager
def _scratch(name: str) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="limbwise-") as folder:
        try:
            yield Path(folder, name)
        except LimbwiseError as error:
            raise LimbwiseError(error.reason.replace(folder, "."), line=error.line) from error
