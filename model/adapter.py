"""Trained layers over the frozen text encoder, which relate a text's words to each other."""

import torch
from torch import Tensor, nn

from limbwise.model.layers import Convolution


class Adapter(nn.Module):
    def __init__(self, width: int, layers: nn.ModuleList) -> None:
        super().__init__()
        self.neighbours = Convolution(width, width)
        self.progress = nn.Parameter(torch.randn(width))
        self.layers = layers

    def forward(self, sentence: Tensor, words: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """A new sentence [batch, width] and new words [batch, length, width]. `mask` is false for the padding."""
        lengths = mask.sum(1)
        progress = (torch.arange(mask.shape[1], device=mask.device) + 0.5) / lengths[:, None] - 0.5
        words = words + self.neighbours(words, lengths).relu() + progress[..., None] * self.progress
        joined = torch.cat([sentence[:, None], words], 1)
        visible = nn.functional.pad(mask, (1, 0), value=True)[:, None, None]
        for layer in self.layers:
            joined = layer(joined, visible)
        return joined[:, 0], joined[:, 1:]
