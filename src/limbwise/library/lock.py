"""What a workspace remembers of its library: the rig that it chose, and each take's split."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

from limbwise.atomic import write_text
from limbwise.captions.records import SPLITS
from limbwise.errors import LimbwiseError
from limbwise.library.fingerprint import EVEN, ODD
from limbwise.library.scan import Source
from limbwise.motion.rig import Rig

FILE_NAME = "library.lock.json"
VERSION = 1
DIGEST_LENGTH = 10


class Known(NamedTuple):
    """A take that the workspace has seen."""

    split: str
    digest: str
    """The start of its file's."""
    fingerprint: list[int]


@dataclass(frozen=True)
class Lock:
    library: str = ""
    """As the settings give it."""
    choice: str = ""
    """A digest of the settings that the rig was chosen under."""
    rig: Rig | None = None
    takes: dict[str, Known] = field(default_factory=dict)

    @classmethod
    def read(cls, path: Path) -> Self:
        """An empty lock where there is no file."""
        if not path.exists():
            return cls()
        try:
            stored = json.loads(path.read_bytes())
            if stored["version"] != VERSION:
                raise ValueError("it is of another version of Limbwise")
            takes = {take: Known(*known) for take, known in stored["takes"].items()}
            for take, known in takes.items():
                if known.split not in SPLITS or len(known.fingerprint) != EVEN + ODD:
                    raise ValueError(f"the line of {take} is damaged")
            return cls(stored["library"], stored["choice"], stored["rig"] and Rig.from_dict(stored["rig"]), takes)
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise LimbwiseError(
                f"this record of the rig and the splits cannot be read ({error}); "
                "restore it from git, or delete it to choose them anew",
                path,
            ) from error

    def write(self, path: Path) -> None:
        """A take to a line, so that git shows and merges changes well."""
        rig = self.rig and self.rig.to_dict()
        head = _lines({"version": VERSION, "library": self.library, "choice": self.choice, "rig": rig})
        write_text(path, f'{{\n{head},\n"takes":{{\n{_lines(dict(sorted(self.takes.items())))}\n}}\n}}\n')

    def describes(self, library: str, sources: Sequence[Source]) -> bool:
        """Whether this is the same library: in its place with any of its files left, or moved with most of them."""
        digests = {known.digest for known in self.takes.values()}
        unchanged = sum(source.digest[:DIGEST_LENGTH] in digests for source in sources)
        if library != self.library:
            return 2 * unchanged > len(sources)
        files = {take.rpartition("#")[0] for take in self.takes} | self.takes.keys()
        return unchanged > 0 or any(source.name in files for source in sources)


def _lines(entries: dict[str, Any]) -> str:
    pairs = (json.dumps({key: value}, separators=(",", ":"), ensure_ascii=False) for key, value in entries.items())
    return ",\n".join(pair[1:-1] for pair in pairs)
