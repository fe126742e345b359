"""The library's own matcher: texts and motions as points on one sphere. It judges the generator and never guides it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from limbwise.model.layers import Block, Convolution, ResidualStack, length_mask
from limbwise.model.text import Text, TextBank
from limbwise.model.training import by_length

STRIDE = 4
MAX_FRAMES = 256
"""The matcher reads no more of a clip."""
BATCH = 64


class Summary(nn.Module):
    """A sequence [batch, length, width] as one point: attention, then the mean and the maximum over its length."""

    def __init__(self, width: int, embedding: int) -> None:
        super().__init__()
        self.progress = nn.Linear(1, width)
        self.block = Block(width, 4, 2 * width)
        self.out = nn.Sequential(
            nn.LayerNorm(2 * width), nn.Linear(2 * width, width), nn.ReLU(), nn.Linear(width, embedding)
        )

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        # How far through the sequence each step is, or the order of two actions would be lost in the pooling.
        progress = (torch.arange(x.shape[1], device=x.device) + 0.5) / mask.sum(1, keepdim=True) - 0.5
        x, real = self.block(x + self.progress(progress[..., None]), mask[:, None, None]), mask[..., None]
        pooled = torch.cat([(x * real).sum(1) / real.sum(1), x.masked_fill(~real, -torch.inf).amax(1)], -1)
        return functional.normalize(self.out(pooled).float(), dim=-1)


class Matcher(nn.Module):
    mean: Tensor
    scale: Tensor
    word_mean: Tensor
    word_scale: Tensor

    def __init__(self, columns: int, text_width: int, width: int, embedding: int) -> None:
        super().__init__()
        self.sizes = {"columns": columns, "text_width": text_width, "width": width, "embedding": embedding}
        for prefix, size in (("", columns), ("word_", text_width)):
            self.register_buffer(f"{prefix}mean", torch.zeros(size))
            self.register_buffer(f"{prefix}scale", torch.ones(size))
        self.shorten = Convolution(columns, width, stride=STRIDE)
        self.stack = ResidualStack(width, blocks=2, growth=3)
        self.motion_summary = Summary(width, embedding)
        self.word = nn.Linear(text_width, width)
        self.text_summary = Summary(width, embedding)

    def motions(self, clips: Sequence[NDArray[Any]]) -> Tensor:
        """[clips, embedding] of raw features [frames, columns]."""
        tokens = [-(-min(len(clip), MAX_FRAMES) // STRIDE) for clip in clips]
        padded = np.empty((len(clips), max(tokens) * STRIDE, len(self.mean)), np.float32)
        for row, clip in zip(padded, clips, strict=True):
            row[: len(clip)], row[len(clip) :] = clip[:MAX_FRAMES], clip[-1]
        lengths = torch.tensor(tokens, device=self.mean.device)
        frames = torch.from_numpy(padded).to(self.mean.device).sub_(self.mean).div_(self.scale)
        x = self.stack(self.shorten(frames, lengths * STRIDE).relu(), lengths)
        points: Tensor = self.motion_summary(x, length_mask(lengths, x.shape[1]))
        return points

    def texts(self, text: Text) -> Tensor:
        """[texts, embedding], from the word features."""
        words, mask, _ = text.to(self.mean.device)
        return self.text_summary(self.word((words - self.word_mean) / self.word_scale), mask)  # type: ignore[no-any-return]

    @torch.no_grad()
    def embed_motions(self, clips: Sequence[NDArray[Any]]) -> NDArray[Any]:
        """`motions` of any number of clips."""
        points = np.empty((len(clips), self.sizes["embedding"]), np.float32)
        for rows in by_length([len(clip) for clip in clips], BATCH):
            points[rows] = self.motions([clips[row] for row in rows]).cpu().numpy()
        return points

    @torch.no_grad()
    def embed_texts(self, bank: TextBank, captions: Sequence[str]) -> NDArray[Any]:
        """`texts` of any number of the bank's captions."""
        points = np.empty((len(captions), self.sizes["embedding"]), np.float32)
        for rows in by_length([len(caption) for caption in captions], BATCH):
            points[rows] = self.texts(bank.batch([captions[row] for row in rows])).cpu().numpy()
        return points
