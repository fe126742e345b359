"""Trained layers over the frozen text encoder, and a loss that teaches them directly."""

import torch
from torch import Tensor, nn

from limbwise.model.layers import Convolution, length_mask

QUARTERS = 4


class Adapter(nn.Module):
    """Relates a text's words to their neighbours, to their place in the text and to the sentence."""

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


class Outline(nn.Sequential):
    """Foretells from the text alone which indices each quarter of a motion holds. It is used only in training.

    Most indices follow from those before them, so predicting the next one leaves the text little to learn from.
    """

    def __init__(self, width: int, codes: int) -> None:
        super().__init__(nn.LayerNorm(width), nn.Linear(width, QUARTERS * codes))

    def loss(self, sentence: Tensor, indices: Tensor, lengths: Tensor) -> Tensor:
        """The cross-entropy of `indices` [batch, tokens]."""
        foretold: Tensor = self(sentence).float().view(len(indices), QUARTERS, -1).log_softmax(-1)
        rows, steps = length_mask(lengths, indices.shape[1]).nonzero(as_tuple=True)
        return -foretold[rows, QUARTERS * steps // lengths[rows], indices[rows, steps]].mean()
