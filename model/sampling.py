"""From text to indices: batched, with a key-value cache, and with each row's result its own."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from limbwise.model.generator import Generator, without_text
from limbwise.model.text import Text


@dataclass(frozen=True)
class Choice:
    """How one row picks its indices."""

    seed: tuple[int, ...]
    tokens: int = 0
    """How many to make; with 0 the end token decides."""
    guidance: float = 1.0
    greedy: bool = False
    past: tuple[int, ...] = ()
    """Indices of earlier motion to go on from. They lead the result, and do not count towards `tokens`."""
    opening: tuple[int, ...] = ()
    """The first of the new indices, where they are given."""


@torch.inference_mode()
def sample(generator: Generator, text: Text, choices: Sequence[Choice]) -> tuple[Tensor, Tensor]:
    """Indices [batch, longest] and each row's length, for standardised text. Every row gets at least one index."""
    config, device = generator.config, text.words.device
    asked = torch.tensor([choice.tokens and len(choice.past) + choice.tokens for choice in choices], device=device)
    lengths = torch.where(asked > 0, asked, config.max_tokens)
    longest = int(lengths.max())
    draws = torch.tensor(np.stack([np.random.default_rng(c.seed).random(longest) for c in choices]), device=device)
    guidance = torch.tensor([float(choice.guidance) for choice in choices], device=device)
    greedy = torch.tensor([choice.greedy for choice in choices], device=device)

    copies = 2 if (guidance != 1).any() else 1  # a second copy of each row goes without its text
    blank = torch.arange(copies * len(choices), device=device) >= len(choices)
    condition = generator.read(without_text(Text(*(torch.cat([part] * copies) for part in text)), blank))
    given = [choice.past + choice.opening for choice in choices]
    indices = torch.tensor([[*own, *[0] * (longest - len(own))] for own in given], device=device)
    forced = torch.tensor([len(own) for own in given], device=device)
    # A past that looks like the end of a take must not end the new motion before it has begun.
    least = torch.tensor([1 + 2 * len(choice.past) for choice in choices], device=device)
    rows = torch.arange(len(choices), device=device)
    caches, origin = generator.caches(), 0
    for step in range(longest):
        if step - origin == config.max_tokens:  # past the trained length, carry on from the latest indices
            caches, origin = generator.caches(), step - config.max_tokens // 3
        fed = indices[rows, step - 1 if caches[0].length else origin : step]
        wanted = (asked[rows] - origin).clamp_min(0)
        logits = generator(condition, fed.repeat(copies, 1), wanted.repeat(copies), caches)[:, -1].float()
        logits, without = logits[: len(rows)], logits[-len(rows) :]
        guided = logits + (guidance[rows, None] - 1) * (logits - without)
        logits[:, generator.end].masked_fill_((asked[rows] > 0) | (step < least[rows]), -torch.inf)
        # Guidance may only choose among plausible indices, or it favours any that is unheard of without the text.
        odds = (logits - logits.amax(-1, keepdim=True)).exp()
        logits = guided.masked_fill((odds < config.min_p) | (odds == 0), -torch.inf)
        chosen = _draw(logits / config.temperature, draws[rows, step])
        chosen = torch.where(greedy[rows], logits.argmax(-1), chosen)
        chosen = torch.where(step < forced[rows], indices[rows, step], chosen)

        ended = chosen == generator.end
        indices[rows, step] = chosen * ~ended
        lengths[rows[ended]] = step
        going = lengths[rows] > step + 1
        if not going.any():
            break
        if not going.all():  # finished rows leave the batch
            rows, kept = rows[going], going.repeat(copies)
            condition = condition.rows(kept)
            for cache in caches:
                cache.keep(kept)
    return indices[:, : int(lengths.max())], lengths


@torch.inference_mode()
def sample_vectors(generator: Generator, text: Text, choices: Sequence[Choice]) -> list[Tensor]:
    """What the tokeniser decodes, [tokens, code width] for each row: the entries of `sample`, and their residual."""
    indices, lengths = sample(generator, text, choices)
    vectors, sizes = generator.codebook[indices], lengths.tolist()
    if generator.residual is not None:
        noise = np.zeros(vectors.shape, np.float32)
        for row, size, choice in zip(noise, sizes, choices, strict=True):
            random = np.random.default_rng(0 if choice.greedy else (*choice.seed, 1))
            random.standard_normal(dtype=np.float32, out=row[:size])
        sentence, passes = generator.read(text).sentence, generator.config.residual_passes
        vectors += generator.residual.draw(vectors, sentence, lengths, torch.from_numpy(noise).to(vectors), passes)
    return [row[:size] for row, size in zip(vectors, sizes, strict=True)]


def _draw(logits: Tensor, uniform: Tensor) -> Tensor:
    """An index for each row, from that row's own random number in [0, 1)."""
    total = logits.double().softmax(-1).cumsum(-1)
    return (total <= uniform[:, None] * total[:, -1:]).sum(-1)
