"""Finds the captions that their own motion contradicts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from limbwise.evaluation.clips import Clip
from limbwise.motion.arrays import Floats

NEIGHBOURS = 9
CHUNK = 256
MOST_COMPARED = 8192
"""In a larger library, neighbours are sought among this many clips, so that the time grows only with its size."""


@dataclass(frozen=True)
class Suspect:
    clip: Clip
    doubt: float
    lookalike: Clip
    """A clip of similar motion, whose captions are typical of those and unlike this one's."""


def find_suspects(clips: Sequence[Clip], motions: Floats, texts: Floats, count: int) -> list[Suspect]:
    """The `count` most doubtful takes, from the embeddings [clips, size] of their motions and captions.

    A clip's doubt is how much better the captions of its nearest motions agree with each other than with its own.
    The clip's fit to its own caption is no guide, for the matcher may have learnt that very pair by heart.
    """
    _, takes = np.unique([clip.take for clip in clips], return_inverse=True)
    pool = np.sort(np.random.default_rng(0).permutation(len(clips))[:MOST_COMPARED])
    if len(pool) - np.bincount(takes[pool]).max() < NEIGHBOURS:
        return []
    texts = texts / np.linalg.norm(texts, axis=1, keepdims=True)
    found = []
    for start in range(0, len(clips), CHUNK):
        rows = np.arange(start, min(start + CHUNK, len(clips)))
        likeness = np.where(takes[rows, None] == takes[pool], -np.inf, motions[rows] @ motions[pool].T)
        near = pool[np.argpartition(-likeness, NEIGHBOURS - 1, axis=1)[:, :NEIGHBOURS]]
        theirs = texts[near]
        mutual, with_own = theirs @ theirs.mT, theirs @ texts[rows, :, None]
        doubts = np.median(mutual, axis=(1, 2)) - np.median(with_own, axis=(1, 2))
        best = near[np.arange(len(rows)), (mutual - with_own).sum(axis=2).argmax(axis=1)].tolist()
        ranked = zip(clips[start : start + CHUNK], doubts.tolist(), best, strict=True)
        found += [Suspect(clip, doubt, clips[other]) for clip, doubt, other in ranked]
    worst: dict[str, Suspect] = {}
    for suspect in sorted(found, key=lambda suspect: -suspect.doubt):
        worst.setdefault(suspect.clip.take, suspect)
    return [suspect for suspect in worst.values() if suspect.doubt > 0][:count]
