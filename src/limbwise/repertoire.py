"""The captions that a model was taught, for telling the user when a prompt is far from all of them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from torch import Tensor
from torch.nn.functional import normalize

from limbwise.folder import open_part, save_part
from limbwise.model.text import TextBank

MAX_CAPTIONS = 8000
"""Of a larger library the model keeps an even sample."""
SHOWN = 3
PROMPTS_AT_ONCE = 256


class UnfamiliarPromptWarning(UserWarning):
    """The motion is made all the same, but is unlikely to be what was asked for."""

    def __init__(self, prompt: str, nearest: Sequence[str]) -> None:
        super().__init__(prompt, nearest)
        self.prompt, self.nearest = prompt, nearest

    def __str__(self) -> str:
        listed = "; ".join(map(repr, self.nearest))
        return f"{self.prompt!r} is far from anything that the library taught. The nearest captions are {listed}."


@dataclass(frozen=True, eq=False)
class Repertoire:
    captions: Sequence[str]
    directions: Tensor
    """[captions, width]: their sentence features, at length 1."""

    @classmethod
    def of(cls, captions: Sequence[str], bank: TextBank) -> Self:
        kept = sorted(set(captions))
        kept = kept[:: math.ceil(len(kept) / MAX_CAPTIONS)]
        return cls(kept, normalize(bank.sentences[bank.rows(kept)].float()))

    def unfamiliar(self, prompts: TextBank, least_likeness: float) -> list[UnfamiliarPromptWarning]:
        """The prompts whose cosine with every caption is below `least_likeness`."""
        found = []
        parts = normalize(prompts.sentences).split(PROMPTS_AT_ONCE)
        for prompt, likeness in zip(
            prompts.texts, (row for part in parts for row in part @ self.directions.T), strict=True
        ):
            if likeness.max() < least_likeness:
                rows = likeness.topk(min(SHOWN, len(self.captions))).indices
                found.append(UnfamiliarPromptWarning(prompt, [self.captions[row] for row in rows]))
        return found

    def save(self, folder: Path) -> None:
        save_part(folder, "captions", {"captions": self.captions}, {"directions": self.directions.half()})

    @classmethod
    def load(cls, folder: Path) -> Self:
        with open_part(folder, "captions") as (description, tensors):
            return cls(description["captions"], tensors["directions"].float())
