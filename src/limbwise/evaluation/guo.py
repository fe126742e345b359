"""The protocol of Guo et al. (CVPR 2022), whose figures compare with the papers on HumanML3D and KIT-ML."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from tqdm import trange

from limbwise.evaluation.clips import Clip
from limbwise.evaluation.table import Table
from limbwise.model import metrics
from limbwise.model.guo_matcher import UNIT, GuoMatcher
from limbwise.motion.arrays import Floats

if TYPE_CHECKING:  # `validate` uses this module too, and must not depend on the generator
    from limbwise.api import Model

SHORTEST = {263: 40, 251: 24}
"""Frames, by the width of the features: HumanML3D's and KIT-ML's."""
LONGEST = 199
DIVERSITY_PAIRS = 300
VARIETY_PROMPTS, VARIETY_SEEDS, VARIETY_PAIRS = 100, 30, 10
CHUNK = 256
"""Motions held at once."""


def eligible(clips: Sequence[Clip], frames: Mapping[str, int], width: int) -> list[Clip]:
    """The clips that the protocol scores, given each take's length. A caption of part of a take stands alone."""
    lengths = range(SHORTEST[width], LONGEST + 1)
    kept = []
    for clip in clips:
        if frames[clip.take] not in lengths or clip.end - clip.start not in lengths:
            continue
        if clip.end - clip.start == frames[clip.take]:
            kept.append(clip)
        else:
            texts = zip(clip.captions, clip.tagged, strict=True)
            kept += [replace(clip, captions=(caption,), tagged=(tagged,)) for caption, tagged in texts]
    return kept


def crop(features: Floats, rng: np.random.Generator) -> Floats:
    """A random stretch of a whole number of units; one time in three, a unit shorter than it could be."""
    length = (len(features) // UNIT - (rng.integers(3) == 0)) * UNIT
    start = rng.integers(len(features) - length + 1)
    return features[start : start + length]


def run_protocol(
    model: "Model", matcher: GuoMatcher, clips: Sequence[tuple[Clip, Floats]], repeats: int, seed: int
) -> Table:
    """Score raw generated features, with no clean-up and no allowance for equal captions, on 32 clips or more."""
    rng = np.random.default_rng(seed)
    results: dict[tuple[str, str], list[float]] = defaultdict(list)
    table = Table(f"The protocol of Guo et al., with the official matcher, repeated {repeats} times", "guo_")

    def measure(source: str, metric: str, how: Callable[..., float], *args: object) -> None:
        try:
            results[source, metric].append(how(*args))
            table.cells[source, metric] = metrics.repeated(results[source, metric])
        except metrics.TooFewError as lack:
            table.cells[source, metric] = str(lack)

    for _ in trange(repeats, desc="Official protocol", leave=False, disable=None):
        reference = _real(matcher, _draw(clips, rng), rng)
        for source in ("real", "reconstruction", "generated"):
            drawn = _draw(clips, rng)
            texts = matcher.embed_texts([tagged for _, tagged, _ in drawn])
            if source == "generated":
                motions = _generated(model, matcher, [caption for caption, _, _ in drawn], rng)
                measure(source, "mmodality", _mmodality, model, matcher, drawn, rng)
            else:
                motions = _real(matcher, drawn, rng, model if source == "reconstruction" else None)
            for top, share in zip(metrics.TOPS, metrics.grouped_r_precision(texts, motions), strict=True):
                measure(source, f"top{top}", float, share)
            measure(source, "mm_dist", float, metrics.paired_distance(texts, motions).mean())
            measure(source, "fid", metrics.fid, reference, motions)
            measure(source, "diversity", metrics.sampled_spread, motions, DIVERSITY_PAIRS, rng)
    return table


Drawn = Sequence[tuple[str, str, Floats]]
"""A caption, its tagged form and its real features."""


def _draw(clips: Sequence[tuple[Clip, Floats]], rng: np.random.Generator) -> Drawn:
    """The clips in a new order with a random caption each, less those that do not fill a group."""
    drawn = []
    for index in rng.permutation(len(clips))[: len(clips) // metrics.GROUP * metrics.GROUP]:
        clip, features = clips[index]
        choice = rng.integers(len(clip.captions))
        drawn.append((clip.captions[choice], clip.tagged[choice], features))
    return drawn


def _real(matcher: GuoMatcher, drawn: Drawn, rng: np.random.Generator, through: "Model | None" = None) -> Floats:
    """Embeddings [clips, size] of a crop of each clip, after a round trip `through` a model's tokeniser if given."""
    embeddings = []
    for start in range(0, len(drawn), CHUNK):
        crops = [crop(features, rng) for _, _, features in drawn[start : start + CHUNK]]
        embeddings.append(matcher.embed_motions(through.round_trip(crops) if through else crops))
    return np.concatenate(embeddings)


def _generated(model: "Model", matcher: GuoMatcher, prompts: Sequence[str], rng: np.random.Generator) -> Floats:
    embeddings = []
    for start in range(0, len(prompts), CHUNK):
        chunk = prompts[start : start + CHUNK]
        embeddings.append(matcher.embed_motions(model.sample(chunk, rng.integers(2**31, size=len(chunk)).tolist())))
    return np.concatenate(embeddings)


def _mmodality(model: "Model", matcher: GuoMatcher, drawn: Drawn, rng: np.random.Generator) -> float:
    metrics.require(len(drawn), VARIETY_PROMPTS + 1, "clips")
    prompts = [caption for caption, _, _ in drawn[:VARIETY_PROMPTS] for _ in range(VARIETY_SEEDS)]
    motions = _generated(model, matcher, prompts, rng).reshape(VARIETY_PROMPTS, VARIETY_SEEDS, -1)
    return metrics.sampled_spread(motions, VARIETY_PAIRS, rng)
