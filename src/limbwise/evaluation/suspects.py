"""Finds the captions that their own motion contradicts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from limbwise.evaluation.clips import Clip
from limbwise.motion.arrays import Floats

NEIGHBOURS = 7
CHUNK = 256


@dataclass(frozen=True)
class Suspect:
    clip: Clip
    doubt: float
    lookalike: Clip
    """The clip of similar motion whose captions fit this one best."""


def find_suspects(clips: Sequence[Clip], motions: Floats, texts: Floats, count: int) -> list[Suspect]:
    """The `count` most doubtful takes, from the embeddings [clips, size] of their motions and captions.

    A clip's doubt is how much better the captions of its nearest motions fit it than its own do.
    """
    _, takes = np.unique([clip.take for clip in clips], return_inverse=True)
    if len(clips) - np.bincount(takes).max() < NEIGHBOURS:
        return []
    found = []
    for start in range(0, len(clips), CHUNK):
        rows = np.arange(start, min(start + CHUNK, len(clips)))
        likeness = np.where(takes[rows, None] == takes, -np.inf, motions[rows] @ motions.T)
        near = np.argpartition(-likeness, NEIGHBOURS - 1, axis=1)[:, :NEIGHBOURS]
        theirs = np.einsum("cnd,cd->cn", texts[near], motions[rows])
        doubts = np.median(theirs, axis=1) - np.einsum("cd,cd->c", texts[rows], motions[rows])
        best = near[np.arange(len(rows)), theirs.argmax(axis=1)]
        found += [Suspect(clips[i], float(doubt), clips[j]) for i, doubt, j in zip(rows, doubts, best, strict=True)]
    worst: dict[str, Suspect] = {}
    for suspect in sorted(found, key=lambda suspect: -suspect.doubt):
        worst.setdefault(suspect.clip.take, suspect)
    return [suspect for suspect in worst.values() if suspect.doubt > 0][:count]
