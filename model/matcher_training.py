"""Contrastive training of the matcher: in a batch, each text must pick its motion and each motion its text."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from limbwise.model import metrics
from limbwise.model.checkpoint import Checkpoint, Curve
from limbwise.model.config import Training
from limbwise.model.matcher import Matcher
from limbwise.model.text import TextBank
from limbwise.model.training import Losses, fit, like_lengths

TEMPERATURE = 0.1
SHORTEST_CROP = 0.75
"""Training sees at least this share of a clip, so that a take is not known by its length or its first pose."""
TEXT_NOISE = 0.2
"""In standard deviations of the word features."""
TEXTS_FOR_STATISTICS = 2048


@dataclass(frozen=True, eq=False)
class Example:
    features: NDArray[Any]
    """[frames, columns], as recorded."""
    captions: Sequence[str]
    mirror: Callable[[NDArray[Any]], NDArray[Any]] | None = None
    """Given where the captions describe the mirror image."""


class Crop(NamedTuple):
    """An example as one step sees it."""

    example: Example
    caption: str
    frames: slice

    @property
    def features(self) -> NDArray[Any]:
        features = self.example.features[self.frames]
        return self.example.mirror(features) if self.example.mirror else features


def contrastive_loss(texts: Tensor, motions: Tensor, unlike: NDArray[np.bool_]) -> Tensor:
    """Row `i` of each is a pair. Only pairs that are `unlike` [pairs, pairs] count as each other's wrong answers."""
    counted = torch.from_numpy(unlike | np.eye(len(unlike), dtype=bool)).to(texts.device)
    with torch.autocast(texts.device.type, enabled=False):
        logits = (texts @ motions.T / TEMPERATURE).masked_fill(~counted, -torch.inf)
    own = torch.arange(len(logits), device=logits.device)
    return (functional.cross_entropy(logits, own) + functional.cross_entropy(logits.T, own)) / 2


def train_matcher(
    matcher: Matcher,
    config: Training,
    training: Sequence[Example],
    validation: Sequence[Example],
    bank: TextBank,
    statistics: tuple[NDArray[Any], NDArray[Any]],
    checkpoint: Checkpoint | None = None,
) -> Curve:
    """Fit `matcher`, given the mean and deviation of each feature. With no `validation` it keeps its last weights."""
    random = np.random.default_rng(config.seed)
    _standardise(matcher, [training[index] for index in random.permutation(len(training))], bank, statistics)
    word_noise = TEXT_NOISE * matcher.word_scale.cpu()

    def losses(batch: Sequence[Crop]) -> Losses:
        text = bank.batch([crop.caption for crop in batch])
        # One draw for all the words of a text: what tells one wording from another runs through them all.
        text = text._replace(words=text.words + word_noise * torch.randn(len(batch), 1, len(word_noise)))
        motions = matcher.motions([crop.features for crop in batch])
        unlike = metrics.unlike([crop.example.captions for crop in batch])
        return {"loss": contrastive_loss(matcher.texts(text), motions, unlike)}

    def validate() -> float:
        scores = []
        for rows in np.array_split(np.arange(len(validation)), math.ceil(len(validation) / config.batch)):
            batch = [validation[row] for row in rows]
            texts = matcher.texts(bank.batch([example.captions[0] for example in batch]))
            motions = matcher.motions([example.features for example in batch])
            scores.append(contrastive_loss(texts, motions, metrics.unlike([example.captions for example in batch])))
        return torch.stack(scores).mean().item()

    steps, batches = config.steps_for(len(training)), _crops(training, config.batch, random)
    return fit(matcher, config, steps, batches, losses, validate if validation else None, "matcher", checkpoint)


def _standardise(
    matcher: Matcher, shuffled: Sequence[Example], bank: TextBank, statistics: tuple[NDArray[Any], NDArray[Any]]
) -> None:
    mean, std = map(torch.tensor, statistics)
    text = bank.batch([example.captions[0] for example in shuffled[:TEXTS_FOR_STATISTICS]])
    words = text.words[text.mask]
    matcher.mean.copy_(mean)
    matcher.word_mean.copy_(words.mean(0))
    for scale, deviation in ((matcher.scale, std), (matcher.word_scale, words.std(0, correction=0))):
        # Without a floor, the faintest noise in a column that hardly moves would drown the rest.
        scale.copy_(deviation.clamp(min=0.05 * deviation.median().item() + 1e-4))


def _crops(examples: Sequence[Example], batch: int, random: np.random.Generator) -> Iterator[list[Crop]]:
    def span(frames: int) -> slice:
        length = math.ceil(frames * random.uniform(SHORTEST_CROP, 1))
        start = random.integers(frames - length + 1)
        return slice(start, start + length)

    for rows in like_lengths(np.array([len(example.features) for example in examples]), batch, random):
        chosen = [examples[row] for row in rows]
        captions = [example.captions[random.integers(len(example.captions))] for example in chosen]
        yield [Crop(each, caption, span(len(each.features))) for each, caption in zip(chosen, captions, strict=True)]
