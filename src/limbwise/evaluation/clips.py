"""The library as evaluation sees it: captioned stretches of takes, and pairs of one stretch with one caption."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from limbwise.lineage import Lineage
from limbwise.model.metrics import unlike
from limbwise.motion.arrays import Floats
from limbwise.request import MAX_CHARACTERS

FEWEST_CLIPS = 10
"""On fewer held-out clips than this, the matcher's distances say nothing."""


@dataclass(frozen=True)
class Clip:
    """The frames of a take that one or more captions describe: usually all of them."""

    take: str
    split: str
    start: int
    end: int
    mirrored: bool
    captions: tuple[str, ...]
    tagged: tuple[str, ...]
    """Each caption as `word/POS` tokens; empty strings where the library has none."""


Reader = Callable[[Iterable[Clip]], Iterator[tuple[Clip, Floats]]]
"""Streams clips with their features [frames, width], in any order."""


def clips_of(captions: pd.DataFrame) -> list[Clip]:
    """Gather the rows of the normalised library's caption table by the frames that they describe."""
    columns = ["take", "split", "start", "end", "mirrored", "caption", "tagged"]
    rows: dict[Any, list[tuple[str, str]]] = defaultdict(list)
    for *place, caption, tagged in zip(*(captions[column].tolist() for column in columns), strict=True):
        rows[tuple(place)].append((caption, tagged if isinstance(tagged, str) else ""))
    return [
        Clip(take, split, start, end, mirrored, tuple(text for text, _ in texts), tuple(tags for _, tags in texts))
        for (take, split, start, end, mirrored), texts in rows.items()
    ]


def learnt(takes: pd.DataFrame, models: Iterable[Path]) -> set[str]:
    """Those of a data set's takes that any of these model folders, or an ancestor, trained on: no test of them."""
    digests = {digest for folder in models for digest in Lineage.read(folder).takes}
    return set(takes.loc[takes["digest"].isin(digests), "take"])


@dataclass(frozen=True, eq=False)
class Pairs:
    """Captions to generate from. Pair `i` is of clip `i`; any pairs after those are further captions of the clips."""

    clips: Sequence[Clip]
    features: Sequence[Floats]
    """The real motion of each clip."""
    captions: Sequence[str]
    owners: NDArray[np.intp]
    """Each pair's clip."""

    def __len__(self) -> int:
        return len(self.captions)

    @property
    def prompts(self) -> list[str]:
        """The captions as a model takes them. The text encoder reads far less than is kept here."""
        return [caption[:MAX_CHARACTERS] for caption in self.captions]

    @property
    def real(self) -> list[Floats]:
        """Each pair's real motion."""
        return [self.features[owner] for owner in self.owners]

    @cached_property
    def takes(self) -> NDArray[np.str_]:
        """Each pair's take."""
        return np.array([self.clips[owner].take for owner in self.owners], dtype=str)

    @cached_property
    def unlike(self) -> NDArray[np.bool_]:
        """[pairs, clips]: true where a clip shares no caption with the pair's own, so that picking it is a miss."""
        return unlike([clip.captions for clip in self.clips])[self.owners]


def draw_pairs(clips: Sequence[Clip], read: Reader, limit: int, seed: int) -> Pairs:
    """At most `limit` pairs: a random caption of every clip, then a second of every clip, and so on."""
    rng = np.random.default_rng(seed)
    chosen = [clips[index] for index in rng.permutation(len(clips))[:limit]]
    queue = sorted(
        (turn, owner, clip.captions[index])
        for owner, clip in enumerate(chosen)
        for turn, index in enumerate(rng.permutation(len(clip.captions)))
    )[:limit]
    features = {clip: values.copy() for clip, values in read(chosen)}  # a view would keep its whole shard in memory
    owners = np.array([owner for _, owner, _ in queue], dtype=np.intp)
    return Pairs(chosen, [features[clip] for clip in chosen], [caption for *_, caption in queue], owners)
