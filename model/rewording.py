"""Captions disturbed in training, so that wording which no caption has still lands near the caption that it means."""

import torch
from torch import Tensor

from limbwise.model.config import GeneratorConfig
from limbwise.model.generator import without_text
from limbwise.model.text import Text


def chance(like: Tensor, share: float) -> Tensor:
    """True with the probability `share`, in the shape of `like`."""
    return torch.rand(like.shape, device=like.device) < share


def reworded(text: Text, everyday: Tensor, config: GeneratorConfig) -> Text:
    """`text` and the unrelated words `everyday` [words, width] are both standardised."""
    words, mask, sentence = text
    device = words.device

    def unrelated(count: int) -> Tensor:
        return everyday[torch.randint(len(everyday), (len(words), count), device=device)]

    kept = mask & ~chance(mask, config.word_dropout)
    mask = torch.where(kept.any(1, keepdim=True), kept, mask)
    if config.word_blur:
        own = 1 - config.word_blur * torch.rand(*mask.shape, 1, device=device)
        words = own * words + (1 - own**2).sqrt() * unrelated(mask.shape[1])
    places = torch.arange(mask.shape[1], device=device).expand_as(mask).float()
    if config.stray_words:
        strays = unrelated(config.stray_words)
        anywhere = torch.rand(strays.shape[:2], device=device) * (text.mask.sum(1, keepdim=True) + 1) - 1
        places, words = torch.cat([places, anywhere], 1), torch.cat([words, strays], 1)
        mask = torch.cat([mask, chance(anywhere, 0.5)], 1)
    order = places.masked_fill(~mask, torch.inf).argsort(1)[:, : int(mask.sum(1).max())]  # no gaps between words
    words, mask = words.take_along_dim(order[..., None], 1), mask.take_along_dim(order, 1)
    if config.word_noise:
        words = words + config.word_noise * torch.randn_like(words)
    if config.sentence_noise:
        sentence = sentence + config.sentence_noise * torch.randn_like(sentence)
    return without_text(Text(words, mask, sentence), chance(mask[:, 0], config.text_dropout))
