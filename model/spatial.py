"""The masked spatial transformer: from the control points of a frame to a feature for each limb segment."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from limbwise.model.config import TokeniserConfig
from limbwise.model.layers import Block, attend
from limbwise.model.limb_mask import limb_mask

MOST_FRAMES = 4096
"""At once: it bounds memory on long takes."""
CACHED_VALUES = 3_200_000
"""Of the feed-forward layer, at once in training on a CPU: with more, the backward pass waits for memory."""


class SpatialTransformer(nn.Module):
    columns: Tensor
    used: Tensor
    mask: Tensor
    segment_mask: Tensor
    pooling: Tensor

    def __init__(self, config: TokeniserConfig, points: Sequence[Sequence[int]], holds: NDArray[np.bool_]) -> None:
        """`points` lists each point's feature columns; `holds` [segments, points] is `membership`."""
        super().__init__()
        width, most = config.spatial_width, max(map(len, points))
        root = np.arange(len(points)) == 0
        pooled = np.vstack([root, holds])  # the root is read out beside the segments
        segment_mask = np.where(np.vstack([np.ones_like(root), holds | root]), 0, -np.inf)
        for name, value in {
            "columns": torch.tensor([[*own, *[0] * (most - len(own))] for own in points]),
            "used": torch.tensor([[place < len(own) for place in range(most)] for own in points])[..., None],
            "mask": torch.from_numpy(limb_mask(holds)),
            "segment_mask": torch.from_numpy(segment_mask).float(),
            "pooling": torch.from_numpy(pooled / pooled.sum(1, keepdims=True)).float(),
        }.items():
            self.register_buffer(name, value, persistent=False)
        if not config.limb_mask:
            self.mask.zero_()
            self.segment_mask.zero_()
        self.segments_ask = config.segments_ask
        self.embedding = nn.Parameter(torch.randn(len(points), most, width) / most**0.5)
        self.identity = nn.Parameter(0.1 * torch.randn(len(points), 1, width))
        self.layers = nn.ModuleList(
            Block(width, config.spatial_heads, config.spatial_feed_forward) for _ in range(config.spatial_layers)
        )
        self.outputs = len(pooled) * width
        self.widest = len(points) * config.spatial_feed_forward

    def frames_at_once(self, device: torch.device) -> int:
        cached = self.training and device.type == "cpu"
        return min(MOST_FRAMES, max(1, CACHED_VALUES // self.widest)) if cached else MOST_FRAMES

    def embed(self, frames: Tensor) -> Tensor:
        """Features [frames, columns] to a token for each point: [frames, points, width]."""
        own = frames.T.contiguous()[self.columns].mT
        return torch.baddbmm(self.identity, own, self.embedding * self.used).transpose(0, 1).contiguous()

    def forward(self, frames: Tensor) -> Tensor:
        """[frames, columns] to [frames, 1 + segments, width], the root first."""
        points = self.embed(frames)
        *layers, last = self.layers
        assert isinstance(last, Block)
        for layer in layers:
            points = layer(points.float(), self.mask)  # a CPU sums and normalises float32 twice as fast
        if self.segments_ask:
            return last(self._pool(points), self.segment_mask, answers=last.answers(points))  # type: ignore[no-any-return]
        return last.respond(points, attend(*last.ask(points), self.mask, False), means=self.pooling)

    def _pool(self, points: Tensor) -> Tensor:
        return torch.einsum("sp,fpw->fsw", self.pooling, points)
