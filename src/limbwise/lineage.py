"""The takes that a model has learnt from, and the models that it descends from: a model folder's `lineage.json`."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from limbwise.atomic import write_json
from limbwise.errors import LimbwiseError

FILE_NAME = "lineage.json"


@dataclass(frozen=True)
class Lineage:
    takes: frozenset[str] = frozenset()
    """What the model or any ancestor trained on. A take's id is its `digest` in a data set's table of takes."""
    parents: tuple[str, ...] = ()
    """The digests of its ancestors' model folders, the nearest first."""
    complete: bool = True
    """False where the model or an ancestor came with no record, so that it may know more takes than these."""

    @classmethod
    def read(cls, folder: Path) -> Self:
        path = folder / FILE_NAME
        if not path.exists():
            return cls(complete=False)
        try:
            stored = json.loads(path.read_bytes())
            return cls(frozenset(_texts(stored["takes"])), _texts(stored["parents"]), stored["complete"] is True)
        except (ValueError, LookupError, TypeError, RecursionError) as error:
            raise LimbwiseError("the model's lineage is damaged; export or copy it again", path) from error

    def save(self, folder: Path) -> None:
        stored = {"takes": sorted(self.takes), "parents": self.parents, "complete": self.complete}
        write_json(folder / FILE_NAME, stored)

    def child(self, digest: str) -> "Lineage":
        """That of a model which starts from this one, whose folder has `digest`."""
        return Lineage(self.takes, (digest, *self.parents), self.complete)

    def taught(self, takes: Iterable[str]) -> "Lineage":
        return Lineage(self.takes.union(takes), self.parents, self.complete)


def _texts(stored: object) -> tuple[str, ...]:
    if not isinstance(stored, list) or not all(isinstance(each, str) for each in stored):
        raise TypeError("not a list of texts")
    return tuple(stored)
