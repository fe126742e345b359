"""Word and sentence features of texts, however they were made."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import torch
from torch import Tensor

from limbwise.model.layers import length_mask


class Text(NamedTuple):
    words: Tensor
    """[batch, length, width]"""
    mask: Tensor
    """[batch, length]: true for a word, false for padding."""
    sentence: Tensor
    """[batch, width]"""

    def to(self, device: torch.device) -> "Text":
        return Text(*(part.to(device) for part in self))


@dataclass(frozen=True, eq=False)
class TextBank:
    """The features of distinct texts, with no padding."""

    texts: Sequence[str]
    words: Tensor
    """[distinct words, width]"""
    order: Tensor
    """[all words]: each one's row in `words`, text after text."""
    lengths: Tensor
    """[texts]"""
    sentences: Tensor
    """[texts, width]"""

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {text: row for row, text in enumerate(self.texts)}

    @cached_property
    def _starts(self) -> Tensor:
        return self.lengths.cumsum(0) - self.lengths

    def rows(self, texts: Iterable[str]) -> Tensor:
        return torch.tensor([self._rows[text] for text in texts], dtype=torch.long)

    def batch(self, texts: Sequence[str]) -> Text:
        """Float32 features, padded to the longest of these texts."""
        rows = self.rows(texts)
        lengths = self.lengths[rows]
        mask = length_mask(lengths, int(lengths.max()))
        positions = (self._starts[rows, None] + torch.arange(mask.shape[1])) * mask
        return Text(self.words[self.order[positions]].float(), mask, self.sentences[rows].float())

    def tensors(self) -> dict[str, Tensor]:
        return {"words": self.words, "order": self.order, "lengths": self.lengths, "sentences": self.sentences}

    @classmethod
    def from_tensors(cls, texts: Sequence[str], tensors: dict[str, Tensor]) -> Self:
        return cls(texts, **tensors)
