"""The text-to-token model: local (T1), global (T2) and generative (T3) attention."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from limbwise.model.adapter import Adapter, Outline
from limbwise.model.config import GeneratorConfig
from limbwise.model.kernels import pack, packs
from limbwise.model.layers import PADDED, Block, Cache, Unpadded
from limbwise.model.residual import ResidualHead
from limbwise.model.text import Text

LARGE = 10_000_000
"""From this many weights on, a generator's speed is that of its matrix products."""


class Condition(NamedTuple):
    """A batch of texts as the generator reads them. It is made once, however many indices follow."""

    sentence: Tensor
    """[batch, width]"""
    answers: list[Tensor]
    """The words' keys and values, for each layer of T1."""
    mask: Tensor
    """[batch, 1, 1, words]"""

    def rows(self, rows: Tensor) -> "Condition":
        return Condition(self.sentence[rows], [answers[:, rows] for answers in self.answers], self.mask[rows])


class Generator(nn.Module):
    codebook: Tensor
    """The tokeniser's first codebook: indices are looked up in it, not in a fresh embedding."""
    text_mean: Tensor
    """[2, text width]: of sentences, then of words."""

    def __init__(self, config: GeneratorConfig, codebooks: Tensor, text_width: int) -> None:
        super().__init__()
        self.config = config
        levels, codes, code_width = codebooks.shape
        width = config.width
        self.end = codes
        """The index of the end token."""
        self.register_buffer("codebook", codebooks[0].clone(), persistent=False)
        self.code_scale = float(codebooks[0].std().clamp_min(1e-6))
        self.register_buffer("text_mean", torch.zeros(2, text_width))

        def blocks(count: int, heads: int = config.heads) -> nn.ModuleList:
            return nn.ModuleList(Block(width, heads, config.feed_forward) for _ in range(count))

        self.read_sentence = nn.Linear(text_width, width)
        self.read_words = nn.Linear(text_width, width)
        self.adapter = Adapter(width, blocks(config.adapter_layers)) if config.adapter_layers else None
        self.outline = Outline(width, codes) if config.outline_weight else None
        self.read_code = nn.Linear(code_width, width)
        self.position = nn.Parameter(0.1 * torch.randn(config.max_tokens + 1, width))
        self.countdown = nn.Parameter(torch.zeros(config.max_tokens + 2, width)) if config.duration_share else None
        self.local = blocks(config.local_layers, config.local_heads)
        self.global_ = blocks(config.global_layers)
        self.generative = blocks(config.generative_layers)
        self.head = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, codes + 1))
        self.residual = (
            ResidualHead(codebooks, width, config.residual_width, config.residual_blocks) if levels > 1 else None
        )
        self.large = sum(weight.numel() for weight in self.parameters()) >= LARGE

    def freeze(self) -> None:
        """Make it fast at generating where the processor allows. After that it cannot be trained, moved or saved."""
        device = self.codebook.device
        self.eval().requires_grad_(False)
        if not packs(device, torch.float32):
            return
        dtype = torch.bfloat16 if self.large and packs(device, torch.bfloat16) else torch.float32
        # A decoding step has few rows and waits for its weights to be read, so there they are smaller still.
        aligned = self.config.width % 32 == self.config.feed_forward % 32 == 0
        stepping = torch.int8 if dtype == torch.bfloat16 and aligned and packs(device, torch.int8) else dtype
        for name, block in list(self.named_modules()):
            if isinstance(block, Block):
                block.pack(dtype if name.startswith("adapter") else stepping, cross=name.startswith("local"))
        if self.residual is not None:
            pack(self.residual.stack, dtype)
        pack(self, torch.float32)  # what reads the inputs and gives the logits is small, and keeps its precision

    def standardise(self, text: Text) -> Text:
        """CLIP's features share a large common part; what tells texts apart is the rest."""
        sentence_mean, word_mean = self.text_mean
        return Text(centred(text.words, word_mean), text.mask, centred(text.sentence, sentence_mean))

    def read(self, text: Text) -> Condition:
        """From standardised text."""
        # Each is scaled by its share of signal in training, so that the noise there does not swamp the first layer.
        sentence = self.read_sentence(text.sentence / (1 + self.config.sentence_noise**2))
        words = self.read_words(text.words / (1 + self.config.word_noise**2))
        if self.adapter is not None:
            sentence, words = self.adapter(sentence, words, text.mask)
        answers = [layer.answers(words) for layer in self.local if isinstance(layer, Block)]
        return Condition(sentence, answers, text.mask[:, None, None])

    def forward(
        self,
        condition: Condition,
        indices: Tensor,
        lengths: Tensor,
        caches: Sequence[Cache] | None = None,
        real: Tensor | None = None,
    ) -> Tensor:
        """Logits [batch, 1 + tokens, codes + 1] of the next index, after the sentence and after each of `indices`.

        `lengths` [batch] is the number of tokens asked for, or 0 to leave it open. Once `caches` are filled,
        `indices` is only the newest one, and only its logits come back. With `real` [batch, tokens], false for padding,
        the logits after padding mean nothing.
        """
        done = caches[0].length if caches else 0
        first = max(done, 1)
        x = self.read_code(self.codebook[indices] / self.code_scale) + self.position[first : first + indices.shape[1]]
        if not self.large or not x.is_cpu:
            real = None  # leaving the padding out would cost more than it saves
        if indices.shape[1]:
            rows = Unpadded(real)
            x = rows.gather(x)
            for layer, answers in zip(self.local, condition.answers, strict=True):
                x = layer(x, condition.mask, answers=answers, rows=rows)
            x = rows.spread(x)
        if not done:
            x = torch.cat([condition.sentence[:, None] + self.position[0], x], 1)
        if self.countdown is not None:
            left = lengths[:, None] - torch.arange(done, done + x.shape[1], device=x.device)
            known = (lengths[:, None] > 0) & (left >= 0) & (left <= self.config.max_tokens)
            x = x + nn.functional.embedding((left + 1) * known, self.countdown)
        rows = PADDED if real is None else Unpadded(nn.functional.pad(real, (1, 0), value=True))
        x = rows.gather(x)
        for depth, layer in enumerate([*self.global_, *self.generative]):
            x = layer(x, causal=True, cache=caches[depth] if caches else None, rows=rows)
        return rows.spread(self.head(x))

    def caches(self) -> list[Cache]:
        return [Cache(self.config.max_tokens + 1) for _ in range(len(self.global_) + len(self.generative))]


def centred(features: Tensor, mean: Tensor) -> Tensor:
    """Each vector's direction from `mean`, at the length that gives its values a deviation of 1."""
    return nn.functional.rms_norm(features - mean, mean.shape, eps=1e-4)


def without_text(text: Text, hidden: Tensor) -> Text:
    """Standardised text, with the rows that `hidden` [batch] marks made blank: what guidance steers away from."""
    first = torch.arange(text.mask.shape[1], device=hidden.device) == 0
    mask = torch.where(hidden[:, None], first, text.mask)
    return Text(text.words * ~hidden[:, None, None], mask, text.sentence * ~hidden[:, None])
