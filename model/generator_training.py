"""Training T1, T2 and T3 together on action pairs."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from limbwise.model.checkpoint import Checkpoint, Curve
from limbwise.model.generator import Generator, centred
from limbwise.model.layers import length_mask
from limbwise.model.quantiser import Quantiser
from limbwise.model.rewording import chance, reworded
from limbwise.model.text import TextBank
from limbwise.model.training import Losses, by_length, fit, like_lengths

IGNORED = -100
VALIDATION_PAIRS = 512


class ActionPair(NamedTuple):
    caption: str
    indices: NDArray[Any]
    """[tokens, codebooks]"""
    ends: bool = True
    """False for a window after which the motion goes on."""


class Lessons(NamedTuple):
    """What gives an action pair's indices and caption their meaning."""

    quantiser: Quantiser
    bank: TextBank
    everyday: Tensor
    """Features [words, width] of common words that have nothing to do with the library."""


def in_windows(pairs: Sequence[ActionPair], tokens: int) -> list[ActionPair]:
    """A pair that is longer than `tokens` becomes overlapping windows that cover all of it."""
    windows = []
    for caption, indices, _ in pairs:
        spare = max(len(indices) - tokens, 0)
        for start in np.linspace(0, spare, math.ceil(len(indices) / tokens)).astype(int):
            windows.append(ActionPair(caption, indices[start : start + tokens], start == spare))
    return windows


def generator_losses(generator: Generator, lessons: Lessons, pairs: Sequence[ActionPair]) -> Losses:
    config, device = generator.config, generator.codebook.device
    quantiser, bank, everyday = lessons
    indices = pad_sequence([torch.tensor(pair.indices) for pair in pairs], batch_first=True).to(device, torch.long)
    lengths = torch.tensor([len(pair.indices) for pair in pairs], device=device)
    ends = torch.tensor([bool(pair.ends) for pair in pairs], device=device)
    first, real = indices[..., 0], length_mask(lengths, indices.shape[1])
    targets = functional.pad(first.masked_fill(~real, IGNORED), (0, 1), value=IGNORED)
    targets[ends, lengths[ends]] = generator.end

    text = generator.standardise(bank.batch([pair.caption for pair in pairs]).to(device))
    inputs, told = first, torch.zeros_like(lengths)
    if generator.training:
        text = reworded(text, centred(everyday, generator.text_mean[1]), config)
        inputs = torch.where(chance(first, config.corruption), torch.randint_like(first, generator.end), first)
        told = lengths * (ends & chance(lengths, config.duration_share))
    condition = generator.read(text)
    logits = generator(condition, inputs, told, real=real).flatten(0, 1).float()
    losses = {"indices": functional.cross_entropy(logits, targets.flatten(), ignore_index=IGNORED)}
    if generator.residual is not None:
        entries = quantiser.look_up(indices)
        further = entries[:, :, 1:].sum(2)
        losses["residual"] = generator.residual.loss(entries[:, :, 0], condition.sentence, lengths, further)
    if generator.outline is not None:
        losses["outline"] = config.outline_weight * generator.outline.loss(condition.sentence, first, lengths)
    return {"loss": torch.stack(list(losses.values())).sum()} | losses


def train_generator(
    generator: Generator,
    lessons: Lessons,
    train: Sequence[ActionPair],
    validation: Sequence[ActionPair],
    checkpoint: Checkpoint | None = None,
) -> Curve:
    config = generator.config
    random = np.random.default_rng(config.seed)
    train, validation = in_windows(train, config.max_tokens), in_windows(validation, config.max_tokens)
    validation = [validation[index] for index in random.permutation(len(validation))[:VALIDATION_PAIRS]]
    if not generator.text_mean.any():  # a generator that is being fine-tuned goes on reading text as it has learnt to
        captions = lessons.bank.rows(sorted({pair.caption for pair in train}))
        generator.text_mean[0] = lessons.bank.sentences[captions].float().mean(0)
        generator.text_mean[1] = lessons.everyday.mean(0)
    losses = partial(generator_losses, generator, lessons)

    def validate() -> float:
        held_out = by_length([len(pair.indices) for pair in validation], 64)
        total = sum(len(rows) * losses([validation[row] for row in rows])["loss"].item() for rows in held_out)
        return total / len(validation)

    drawn = like_lengths(np.array([len(pair.indices) for pair in train]), config.batch, random)
    batches = ([train[row] for row in rows] for rows in drawn)
    steps = config.steps_for(len(train))
    return fit(generator, config, steps, batches, losses, validate if validation else None, "generator", checkpoint)
