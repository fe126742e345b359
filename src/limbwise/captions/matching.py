"""From a file name as somebody typed it to a take."""

import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from limbwise.formats import REFUSED_SUFFIXES


def fold(name: str) -> str:
    """The same for names that Windows or macOS takes for the same."""
    return unicodedata.normalize("NFC", name.casefold())


def split_take(take: str) -> tuple[str, str]:
    """The file's path and the clip's name. A `#` that follows no extension is part of the path."""
    match = re.fullmatch(r"(.*?\.[A-Za-z][A-Za-z0-9]{2,3})#(.*)", take, re.DOTALL)
    return (match[1], match[2]) if match else (take, "")


class TakeIndex:
    def __init__(self, library: Path, takes: Sequence[str]) -> None:
        self._root = fold(library.resolve().as_posix())
        self._takes = set(takes)
        self._by_path: dict[str, list[str]] = defaultdict(list)
        self._by_tail: dict[str, list[str]] = defaultdict(list)
        for take in takes:
            file, clip = split_take(fold(take))
            stem = posixpath.splitext(file)[0]
            paths = {file, stem, *((f"{file}#{clip}", f"{stem}#{clip}") if clip else ())}
            tails = {path[slash.end() :] for path in paths for slash in re.finditer("/", path)}
            for path in paths:
                self._by_path[path].append(take)
            for tail in tails | ({clip} - {""}):
                self._by_tail[tail].append(take)

    def at(self, path: str) -> list[str]:
        """The takes at this path in the library, whatever its letter case, with or without its extension."""
        return [path] if path in self._takes else self._by_path.get(fold(path), [])

    def match(self, typed: str, folder: str) -> list[str]:
        """The takes that a table in `folder` may mean: one, if all is well."""
        name = posixpath.normpath(typed.replace("\\", "/"))
        parts = name.split("/")
        absolute = not parts[0] or parts[0].endswith(":")
        home = posixpath.normpath(f"{self._root}/{fold(folder)}")
        paths = [posixpath.normpath(posixpath.join(folder, name)), name]
        for cut in range(1, min(len(parts), 64)):
            # Other leading folders are not dropped: `anna/walk.bvh` is not `walk.bvh`.
            lead, rest = "/" + fold("/".join(parts[:cut])).removeprefix("../"), "/".join(parts[cut:])
            if absolute or home.endswith(lead):
                paths.append(posixpath.join(folder, rest))
            if absolute or self._root.endswith(lead):
                paths.append(rest)
        if found := next(filter(None, map(self.at, paths)), None):
            return found
        stem, suffix = posixpath.splitext(name)
        if suffix.lower() in REFUSED_SUFFIXES:  # the table was made for the files from which the takes were exported
            return [] if posixpath.splitext(stem)[1].lower() in REFUSED_SUFFIXES else self.match(stem, folder)
        file, clip = split_take(name)
        if clip:  # a file with a single clip may be one take, under its own name
            return [take for take in self.match(file, folder) if not split_take(take)[1]]
        return [take for take in self._by_tail.get(fold(name), []) if not folder or take.startswith(folder + "/")]
