"""The VQ-VAE: features to codebook indices, and back."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from limbwise.model.config import TokeniserConfig
from limbwise.model.layers import Convolution, ResidualStack
from limbwise.model.quantiser import Quantiser
from limbwise.model.spatial import SpatialTransformer


class Tokeniser(nn.Module):
    mean: Tensor
    scale: Tensor

    def __init__(self, config: TokeniserConfig, points: Sequence[Sequence[int]], holds: NDArray[np.bool_]) -> None:
        super().__init__()
        self.config = config
        columns, width, strides = sum(map(len, points)), config.width, config.strides
        self.register_buffer("mean", torch.zeros(columns))
        self.register_buffer("scale", torch.ones(columns))

        def stacks() -> nn.ModuleList:
            return nn.ModuleList(ResidualStack(width, config.blocks, config.dilation_growth) for _ in strides)

        self.spatial = SpatialTransformer(config, points, holds)
        inputs = [self.spatial.outputs, *[width] * (len(strides) - 1)]
        self.shorten = nn.ModuleList(
            Convolution(size, width, stride=stride) for size, stride in zip(inputs, strides, strict=True)
        )
        self.encoder = stacks()
        self.to_code = Convolution(width, config.code_width)
        self.quantiser = Quantiser(config)
        self.from_code = Convolution(config.code_width, width)
        self.decoder = stacks()
        self.lengthen = nn.ModuleList(Convolution(width, width * stride) for stride in strides[:0:-1])
        self.to_features = nn.Linear(width, columns * strides[0])

    def encode(self, features: Tensor, lengths: Tensor | None = None) -> Tensor:
        """Features [batch, frames, columns] to vectors [batch, tokens, code width], before quantisation."""
        frames = ((features - self.mean) / self.scale).flatten(0, 1)
        at_once = self.spatial.frames_at_once(frames.device)
        x = torch.cat([self.spatial(part) for part in frames.split(at_once)]).reshape(*features.shape[:2], -1)
        for shorten, stack, stride in zip(self.shorten, self.encoder, self.config.strides, strict=True):
            x = shorten(x, lengths)
            lengths = None if lengths is None else lengths // stride
            x = stack(x, lengths)
        return self.to_code(x, lengths)  # type: ignore[no-any-return]

    def decode(self, vectors: Tensor, lengths: Tensor | None = None) -> Tensor:
        """Vectors [batch, tokens, code width] to features [batch, frames, columns]."""
        x: Tensor = self.from_code(vectors, lengths)
        *stacks, last = self.decoder
        for stack, lengthen, stride in zip(stacks, self.lengthen, self.config.strides[:0:-1], strict=True):
            x = lengthen(stack(x, lengths), lengths).reshape(len(x), -1, self.config.width)
            lengths = None if lengths is None else lengths * stride
        x = self.to_features(last(x, lengths)).reshape(len(x), -1, len(self.mean))
        return torch.addcmul(self.mean, x.float(), self.scale)

    @torch.no_grad()
    def tokenise(self, takes: Sequence[Tensor]) -> list[Tensor]:
        """Each take [frames, columns] to indices [tokens, codebooks]; its last frame fills up the last token."""
        step = self.config.frames_per_token
        whole = [torch.cat([take, take[-1:].expand(-len(take) % step, -1)]) for take in takes]
        features, lengths = self._padded(whole)
        indices = self.quantiser.indices(self.encode(features, lengths))
        return [row[: len(take) // step] for row, take in zip(indices, whole, strict=True)]

    @torch.no_grad()
    def render(self, sequences: Sequence[Tensor]) -> list[Tensor]:
        """Each sequence of vectors [tokens, code width] to features [frames, columns]."""
        features = self.decode(*self._padded(sequences))
        step = self.config.frames_per_token
        rows = [row[: len(vectors) * step] for row, vectors in zip(features, sequences, strict=True)]
        return [_smoothed(row) for row in rows] if self.config.smooth else rows

    def round_trip(self, takes: Sequence[Tensor]) -> list[Tensor]:
        """Features as they come back from their indices."""
        rebuilt = self.render([self.quantiser.look_up(indices).sum(-2) for indices in self.tokenise(takes)])
        return [features[: len(take)] for features, take in zip(rebuilt, takes, strict=True)]

    def _padded(self, sequences: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        lengths = torch.tensor([len(sequence) for sequence in sequences], device=self.mean.device)
        return pad_sequence(list(sequences), batch_first=True).to(self.mean.device), lengths


def _smoothed(features: Tensor) -> Tensor:
    """[frames, columns] through a five-frame Savitzky-Golay filter, which leaves peaks their height."""
    padded = features[torch.arange(-2, len(features) + 2, device=features.device).clamp(0, len(features) - 1)]
    return (17 * features + 12 * (padded[1:-3] + padded[3:-1]) - 3 * (padded[:-4] + padded[4:])) / 35
