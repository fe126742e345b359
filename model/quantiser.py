"""Codebooks that follow a moving average, each quantising what those before it left over."""

import torch
from torch import Tensor, nn

from limbwise.model import ranks
from limbwise.model.config import TokeniserConfig

DEAD = 0.03
"""An entry is reset when it is chosen less than this share of an even split's rate."""


class Quantiser(nn.Module):
    codebooks: Tensor
    """[codebooks, codes, width]"""
    usage: Tensor
    """[codebooks, codes]: the moving average of how often each entry is chosen, where 1 is an even split."""

    def __init__(self, config: TokeniserConfig) -> None:
        super().__init__()
        self.decay, self.dropout = config.codebook_decay, config.codebook_dropout
        self.frozen = False
        """Fine-tuning leaves the entries alone, so that each index keeps the meaning that the generator has learnt."""
        self.register_buffer("codebooks", torch.zeros(config.codebooks, config.codes, config.code_width))
        self.register_buffer("usage", torch.zeros(config.codebooks, config.codes))

    @torch.no_grad()
    def indices(self, vectors: Tensor) -> Tensor:
        """The nearest entry of each codebook: [..., width] to [..., codebooks]. In training the codebooks follow."""
        left = vectors.flatten(0, -2).float()
        chosen = []
        with torch.autocast(vectors.device.type, enabled=False):  # bfloat16 cannot tell near entries apart
            for codebook, usage in zip(self.codebooks, self.usage, strict=True):
                nearest = torch.addmm(codebook.square().sum(1), left, codebook.T, alpha=-2).min(1).indices
                remainder = left - codebook[nearest]
                if self.training and not self.frozen:
                    self._follow(codebook, usage, left, nearest)
                chosen.append(nearest)
                left = remainder
        return torch.stack(chosen, -1).view(*vectors.shape[:-1], -1)

    def look_up(self, indices: Tensor) -> Tensor:
        """[..., n] indices into the first n codebooks, to their entries [..., n, width]."""
        return self.codebooks[torch.arange(indices.shape[-1], device=indices.device), indices]

    def forward(self, vectors: Tensor) -> tuple[Tensor, Tensor]:
        """[batch, tokens, width] quantised, with the gradient passed straight through, and the commitment loss."""
        vectors = vectors.float()
        sums = self.look_up(self.indices(vectors)).cumsum(-2)
        batch, last = len(vectors), len(self.codebooks) - 1
        depth = torch.full((batch,), last, device=vectors.device)
        if self.training:
            dropped = torch.rand(batch, device=vectors.device) < self.dropout
            depth = torch.where(dropped, torch.randint_like(depth, last + 1), depth)
        quantised = sums[torch.arange(batch, device=vectors.device), :, depth]
        return vectors + (quantised - vectors).detach(), (vectors[..., None, :] - sums).square().mean()

    def _follow(self, codebook: Tensor, usage: Tensor, vectors: Tensor, nearest: Tensor) -> None:
        """Move entries towards the mean of their vectors, and restart dead ones on vectors of this batch."""
        weight = (1 - self.decay) * len(codebook) / len(vectors)
        total = (codebook * usage[:, None] * self.decay).index_add_(0, nearest, vectors, alpha=weight)
        used = (usage * self.decay).index_add_(0, nearest, torch.ones_like(vectors[:, 0]), alpha=weight)
        fresh = vectors[torch.randint(len(vectors), (len(codebook),), device=vectors.device)]
        # The mean of the ranks' averages is the whole batch's. They take turns at offering a fresh vector.
        offered = torch.zeros_like(fresh)
        offered[ranks.rank() :: ranks.count()] = ranks.count() * fresh[ranks.rank() :: ranks.count()]
        total, used, fresh = ranks.averaged(total, used, offered)
        dead = used < DEAD
        codebook.copy_(torch.where(dead[:, None], fresh, total / used.clamp_min(DEAD)[:, None]))
        usage.copy_(used.masked_fill(dead, 2 * DEAD))  # time to be chosen before it is reset again
