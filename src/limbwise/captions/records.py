"""Captions, and what is wrong with them."""

import re
import unicodedata
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

Origin = Literal["table", "sidecar", "names", "humanml3d"]
Kind = Literal[
    "caption_without_take", "bad_caption", "bad_time_range", "nan_time", "bad_split", "split_leak", "unused_table"
]

SPLITS = ("train", "val", "test")
"""From the least held out to the most."""


@dataclass(frozen=True)
class Caption:
    take: str
    text: str
    start: float | None = None
    """Seconds; None is the take's start."""
    end: float | None = None
    """Seconds; None is the take's end."""
    split: str | None = None
    group: str | None = None
    tagged: str | None = None
    """HumanML3D's `word/POS` tokens."""
    path: Path | None = None
    line: int | None = None


@dataclass(frozen=True)
class Problem:
    kind: Kind
    reason: str
    """The cause and the mend."""
    path: Path | None = None
    line: int | None = None
    take: str | None = None


@dataclass
class Found:
    captions: list[Caption] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    origin: Origin = "table"
    assignments: dict[str, tuple[str | None, str | None]] = field(default_factory=dict)
    """The split and the group of each take for which the library states either."""

    def assign(self, take: str, split: str | None, group: str | None, path: Path, line: int | None) -> None:
        """Record a take's split and group. A take that is put in two splits stays in the more held-out one."""
        old_split, old_group = self.assignments.get(take, (None, None))
        if split and old_split and split != old_split:
            reason = f"the take is in both the {old_split} and the {split} split; give it one"
            self.problems.append(Problem("split_leak", reason, path, line, take))
            split = max(split, old_split, key=SPLITS.index)
        if group and old_group and group != old_group:
            reason = f"the take is in both the groups {old_group!r} and {group!r}; give it one"
            self.problems.append(Problem("bad_split", reason, path, line, take))
        if split or group:
            self.assignments[take] = split or old_split, old_group or group


def tidy(text: str) -> str:
    """One line with single spaces, composed accents and no control characters."""
    text = re.sub(r"[\x00-\x1f\x7f\ufeff]", " ", text)
    return " ".join(unicodedata.normalize("NFC", text).split())
