"""Finding a library's motion files."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from limbwise.digests import digest_files
from limbwise.errors import LimbwiseError
from limbwise.formats import MOTION_SUFFIXES, REFUSED_SUFFIXES, companions, refusal
from limbwise.formats.limits import check_file

_FORMAT_FOLDER = re.compile(r"fbx|bvh|glb|gltf|npz|sources?|exports?|exported|converted")


@dataclass(frozen=True)
class Source:
    """A motion file."""

    name: str
    """Its POSIX path in the library, or its id in a published data set."""
    path: Path
    digest: str
    """Of its bytes and of those of the files that it needs; empty if they cannot be read."""
    refusal: str = ""
    """Why it is passed over, though nothing may be wrong with it."""

    @property
    def refused(self) -> bool:
        return bool(self.refusal)


def scan(library: Path) -> list[Source]:
    """The motion files under a folder, by name, with those of formats that must be exported first; or the one file."""
    if not library.exists():
        raise LimbwiseError("there is no such library; give the path of a folder of motion files", library)
    if not library.is_dir():
        return [describe(library.name, library)]
    sources = [
        describe(path.relative_to(library).as_posix(), path) for path in sorted(_walk(library), key=Path.as_posix)
    ]
    if not sources:
        kinds = ", ".join(sorted(MOTION_SUFFIXES))
        raise LimbwiseError(f"the library is empty; put motion files ({kinds}) in it, or give another folder", library)
    exports = {_take(source): source.name for source in sources if source.path.suffix.lower() not in REFUSED_SUFFIXES}
    return [
        replace(source, digest="", refusal=f"it is taken for the source of {export}, which is read instead.")
        if source.path.suffix.lower() == ".fbx" and (export := exports.get(_take(source)))
        else source
        for source in sources
    ]


def _take(source: Source) -> tuple[str, ...]:
    """The same for `fbx/anna/walk.fbx` and `bvh/anna/walk.bvh`."""
    name = PurePosixPath(source.name.casefold())
    return *(folder for folder in name.parent.parts if not _FORMAT_FOLDER.fullmatch(folder)), name.stem


def _walk(library: Path) -> Iterator[Path]:
    def fail(error: OSError) -> None:
        raise error

    seen = set()
    for folder, folders, files in os.walk(library, followlinks=True, onerror=fail):
        real = Path(folder).resolve()
        if real in seen:  # a link back up, or a second link to the same folder
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        for name in files:
            if not name.startswith(".") and Path(name).suffix.lower() in (*MOTION_SUFFIXES, *REFUSED_SUFFIXES):
                yield Path(folder, name)


def describe(name: str, path: Path) -> Source:
    name = name.encode(errors="backslashreplace").decode()  # a file's name need not be valid Unicode
    try:
        check_file(path)
        if reason := refusal(path):
            return Source(name, path, "", reason)
        return Source(name, path, digest_files([path, *companions(path)]))
    except (LimbwiseError, OSError):  # reading the file fails in the same way, and reports it
        return Source(name, path, "")
