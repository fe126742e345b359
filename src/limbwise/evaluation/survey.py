"""One pass over the whole library, a few clips at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
from tqdm import tqdm

from limbwise.evaluation.clips import Clip, Reader
from limbwise.evaluation.physical import nearest, outline
from limbwise.model.matcher import Matcher
from limbwise.model.text import TextBank
from limbwise.motion.arrays import Floats
from limbwise.motion.codec import Codec
from limbwise.motion.features import RotationCodec

CHUNK = 128


@dataclass(frozen=True, eq=False)
class Survey:
    clips: Sequence[Clip]
    """Every clip as it was recorded, so no mirror images."""
    motions: Floats
    texts: Floats
    """Embeddings [clips, size]; of the texts, the mean over a clip's captions."""
    nearest: Floats
    """[queries]: mm to the nearest clip that training saw, mirror images included."""


def survey(
    clips: Sequence[Clip], read: Reader, codec: Codec, matcher: Matcher, bank: TextBank, queries: Sequence[Floats]
) -> Survey:
    """Embed every clip, and find how near the features in `queries` come to a training clip."""
    mirrored = {clip.take for clip in clips if clip.mirrored}
    recorded = [clip for clip in clips if not clip.mirrored]
    outlines = np.array([outline(codec, features) for features in queries])
    distances = np.full(len(queries), np.inf)
    order: list[Clip] = []
    motions, texts = [], []
    stream = iter(tqdm(read(recorded), "Surveying the library", len(recorded), leave=False, disable=None))
    while chunk := list(islice(stream, CHUNK)):
        order += [clip for clip, _ in chunk]
        motions.append(matcher.embed_motions([features for _, features in chunk]))
        counts = np.array([len(clip.captions) for clip, _ in chunk])
        captions = matcher.embed_texts(bank, [caption for clip, _ in chunk for caption in clip.captions])
        texts.append(np.add.reduceat(captions, counts.cumsum() - counts) / counts[:, None])

        seen = [features for clip, features in chunk if clip.split == "train"]
        if isinstance(codec, RotationCodec):
            seen += [codec.mirror(features) for clip, features in chunk if clip.take in mirrored]
        if seen and len(queries):
            distances = np.minimum(distances, nearest(outlines, np.array([outline(codec, each) for each in seen])))
    return Survey(order, np.concatenate(motions), np.concatenate(texts), distances)
