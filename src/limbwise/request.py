"""One motion to generate, checked before any work is done."""

import math
import secrets
import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from limbwise.errors import LimbwiseError

MAX_SECONDS = 3600
MAX_COUNT = 10_000
MAX_CHARACTERS = 2000
"""Far more than the text encoder reads: longer text is refused before it is even split into tokens."""


@dataclass(frozen=True)
class Request:
    prompt: str
    seed: int
    seconds: float | None = None
    greedy: bool = False
    guidance: float | None = None

    def __post_init__(self) -> None:
        if not any(character.isalnum() for character in self.prompt):
            raise LimbwiseError('the prompt is empty; describe a motion, such as "a person walks forward"')
        if len(self.prompt) > MAX_CHARACTERS:
            raise LimbwiseError(f"the prompt is too long ({len(self.prompt)} characters); keep it to about 60 words")
        if self.seed < 0:
            raise LimbwiseError(f"the seed must be 0 or more, not {self.seed}")
        if self.seconds is not None and not 0 < self.seconds <= MAX_SECONDS:
            raise LimbwiseError(f"seconds must be more than 0 and at most {MAX_SECONDS}, not {self.seconds:g}")
        if self.guidance is not None and not 0 <= self.guidance <= 100:
            raise LimbwiseError(f"guidance must be from 0 to 100, not {self.guidance:g}")

    @property
    def entropy(self) -> tuple[int, int]:
        """With the wording mixed in, one seed does not give every prompt of a batch the same luck."""
        return self.seed, zlib.crc32(" ".join(self.prompt.lower().split()).encode(errors="replace"))

    def frames(self, fps: float) -> int | None:
        return None if self.seconds is None else max(1, math.floor(self.seconds * fps + 0.5))

    def variations(self, count: int) -> list[Self]:
        """This request with `count` seeds in a row."""
        if not 1 <= count <= MAX_COUNT:
            raise LimbwiseError(f"count must be from 1 to {MAX_COUNT}, not {count}")
        return [replace(self, seed=self.seed + index) for index in range(count)]


def seeds_for(prompts: Sequence[str], seed: int | None, count: int = 1) -> list[int]:
    """Each prompt's first seed: `seed` (by default a random one), and `count` more each time that it is repeated."""
    first = secrets.randbelow(1_000_000) if seed is None else seed
    seen: Counter[str] = Counter()
    seeds = []
    for prompt in prompts:
        seeds.append(first + seen[prompt])
        seen[prompt] += count
    return seeds
