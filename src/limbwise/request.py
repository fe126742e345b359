"""One motion to generate, checked before any work is done."""

import math
import secrets
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from itertools import accumulate, pairwise, zip_longest
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from limbwise.errors import LimbwiseError

if TYPE_CHECKING:
    from limbwise.motion.motion import Motion

MAX_SECONDS = 3600
MAX_PARTS = 500
MAX_COUNT = 10_000
MAX_CHARACTERS = 2000
"""Far more than the text encoder reads: longer text is refused before it is even split into tokens."""


class Part(NamedTuple):
    """One prompt of a timeline."""

    prompt: str
    frames: int | None
    entropy: tuple[int, ...]


@dataclass(frozen=True)
class Request:
    prompt: str
    seed: int
    seconds: float | Sequence[float] | None = None
    """Each part's length: one for all, or one for each."""
    greedy: bool = False
    guidance: float | None = None
    then: Sequence[str] = ()
    start_from: "Motion | None" = None
    loop: bool = False
    in_place: bool = False

    def __post_init__(self) -> None:
        if len(self.prompts) > MAX_PARTS:
            raise LimbwiseError(f"a timeline may have {MAX_PARTS} parts, not {len(self.prompts)}")
        for prompt in self.prompts:
            if not any(character.isalnum() for character in prompt):
                raise LimbwiseError('the prompt is empty; describe a motion, such as "a person walks forward"')
            if len(prompt) > MAX_CHARACTERS:
                raise LimbwiseError(f"the prompt is too long ({len(prompt)} characters); keep it to about 60 words")
        if self.seed < 0:
            raise LimbwiseError(f"the seed must be 0 or more, not {self.seed}")
        if len(self.lengths) not in (0, len(self.prompts)):
            raise LimbwiseError(
                f"seconds is given {len(self.lengths)} times for {len(self.prompts)} "
                f"part{'s' * bool(self.then)}; give it once, or once for each"
            )
        for seconds in self.lengths and (*self.lengths, sum(self.lengths)):
            if not 0 < seconds <= MAX_SECONDS:
                raise LimbwiseError(f"seconds must be more than 0 and at most {MAX_SECONDS} in all, not {seconds:g}")
        if self.start_from is not None and not 0 < self.start_from.seconds <= MAX_SECONDS:
            raise LimbwiseError(f"the clip to start from must have frames, and last at most {MAX_SECONDS} s")
        if self.guidance is not None and not 0 <= self.guidance <= 100:
            raise LimbwiseError(f"guidance must be from 0 to 100, not {self.guidance:g}")

    @property
    def prompts(self) -> tuple[str, ...]:
        return self.prompt, *([self.then] if isinstance(self.then, str) else self.then)

    @property
    def title(self) -> str:
        return ", then ".join(self.prompts)

    @property
    def lengths(self) -> tuple[float, ...]:
        """Each part's seconds; none where the model decides."""
        if self.seconds is None:
            return ()
        given = tuple(self.seconds) if isinstance(self.seconds, Iterable) else (self.seconds,)
        return given * len(self.prompts) if len(given) == 1 else given

    @property
    def length(self) -> float | None:
        return sum(self.lengths) or None

    @property
    def free_cycle(self) -> bool:
        """Whether a loop may start and end wherever it closes best: there are no parts or clip to keep whole."""
        return self.loop and not self.then and self.start_from is None

    def frames(self, fps: float) -> int | None:
        return None if self.length is None else max(1, _nearest(self.length * fps))

    def parts(self, fps: float, spare: int) -> list[Part]:
        """Their ends are rounded to frames, not their lengths, so that no error adds up. The last has `spare` more.

        With the wording mixed into `entropy`, one seed does not give every prompt of a batch the same luck.
        """
        ends = [_nearest(end * fps) for end in accumulate(self.lengths, initial=0.0)]
        ends[-1] += spare
        frames = [max(1, end - start) for start, end in pairwise(ends)]
        return [
            Part(
                prompt, own, (self.seed, zlib.crc32(" ".join(prompt.lower().split()).encode(errors="replace")) + place)
            )
            for place, (prompt, own) in enumerate(zip_longest(self.prompts, frames))
        ]

    def described(self) -> dict[str, Any]:
        """Its options as JSON."""
        options = {field.name: getattr(self, field.name) for field in fields(self)}
        return options | {"start_from": None if self.start_from is None else self.start_from.name}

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


def _nearest(frames: float) -> int:
    return math.floor(frames + 0.5)
