"""The light head that fills in what the further codebooks would add to the first one's entries."""

import torch
from torch import Tensor, nn

from limbwise.model.layers import Convolution, ResidualStack, length_mask


class ResidualHead(nn.Module):
    """Draws the sum of the further codebooks' entries by flow matching: from noise, in a few passes.

    The first pass alone gives their mean, which averages small movements away, such as the sweep of a waving hand.
    """

    def __init__(self, codebooks: Tensor, sentence_width: int, width: int, blocks: int) -> None:
        super().__init__()
        code_width = codebooks.shape[-1]
        self.entry_scale, self.scale = (float(codebook.std().clamp_min(1e-6)) for codebook in codebooks[:2])
        self.read_codes = Convolution(2 * code_width + 1, width)
        self.read_sentence = nn.Sequential(nn.LayerNorm(sentence_width), nn.Linear(sentence_width, width))
        self.stack = ResidualStack(width, blocks, 2)
        self.out = nn.Linear(width, code_width)

    def forward(self, entries: Tensor, sentence: Tensor, lengths: Tensor, draft: Tensor, progress: Tensor) -> Tensor:
        """The scaled residual [batch, tokens, code width] that `draft` is `progress` [batch, 1, 1] of the way to."""
        inputs = torch.cat([entries / self.entry_scale, draft * progress, progress.expand(-1, draft.shape[1], 1)], -1)
        x = self.read_codes(inputs, lengths) + self.read_sentence(sentence)[:, None]
        guess: Tensor = self.out(self.stack(x, lengths))
        return guess + draft * progress**2  # a nearly finished draft is its own best guess

    def loss(self, entries: Tensor, sentence: Tensor, lengths: Tensor, residual: Tensor) -> Tensor:
        target = residual / self.scale
        if self.training:
            progress = torch.rand(len(target), 1, 1, device=target.device) ** 2  # the early passes decide the most
        else:  # validation scores the first pass, which needs no random draw
            progress = target.new_zeros(len(target), 1, 1)
        draft = torch.lerp(torch.randn_like(target), target, progress)
        error: Tensor = self(entries, sentence, lengths, draft, progress) - target
        return error[length_mask(lengths, target.shape[1])].square().mean()

    def draw(self, entries: Tensor, sentence: Tensor, lengths: Tensor, noise: Tensor, passes: int) -> Tensor:
        """A residual for `entries` [batch, tokens, code width], from standard normal `noise` of that shape."""
        draft = noise
        for done in range(passes):
            progress = noise.new_full((len(noise), 1, 1), done / passes)
            draft = torch.lerp(draft, self(entries, sentence, lengths, draft, progress), 1 / (passes - done))
        return draft * self.scale
