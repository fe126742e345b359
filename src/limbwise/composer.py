"""Requests through the networks: in batches, and each timeline a part at a time."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import NamedTuple

import torch
from torch import Tensor

from limbwise.model.continuation import CONTEXT, carried_on
from limbwise.model.generator import Generator
from limbwise.model.sampling import Choice, sample_vectors
from limbwise.model.text import Text, TextBank
from limbwise.model.tokeniser import Tokeniser
from limbwise.motion.arrays import Floats
from limbwise.motion.cycles import SEARCH
from limbwise.motion.motion import Motion
from limbwise.request import Part, Request
from limbwise.timeline import Lead

BATCH = 64
"""Motions that go through the networks together."""
BATCH_SECONDS = 2000
"""Long motions go fewer at a time, so that memory does not grow with their number."""


class Row(NamedTuple):
    request: Request
    part: Part
    earlier: list[Floats]
    """The features of what comes before the part."""


@dataclass(frozen=True)
class Composer:
    generator: Generator
    tokeniser: Tokeniser
    fps: float

    def features(
        self, requests: Sequence[Request], bank: TextBank, leads: Mapping[Motion, Lead]
    ) -> Iterator[list[Floats]]:
        """For each request, the features of its clip if it has one, and of each part."""
        longest = max(request.length or len(request.prompts) for request in requests)
        size = max(1, min(BATCH, int(BATCH_SECONDS / longest)))
        for start in range(0, len(requests), size):
            batch = requests[start : start + size]
            made = [[] if each.start_from is None else [leads[each.start_from].features] for each in batch]
            # Resampling needs a frame to reach for, and a loop some room in which to find its cycle.
            timelines = [each.parts(self.fps, round(SEARCH * self.fps) if each.free_cycle else 2) for each in batch]
            for parts in zip_longest(*timelines):
                rows = [row for row in map(Row, batch, parts, made) if row.part]
                for row, features in zip(rows, self._parts(rows, bank), strict=True):
                    row.earlier.append(features)
            yield from made

    def _parts(self, rows: Sequence[Row], bank: TextBank) -> Iterator[Floats]:
        generator, step = self.generator, self.tokeniser.config.frames_per_token
        text = generator.standardise(bank.batch([row.part.prompt for row in rows]).to(generator.codebook.device))
        choices = dict(enumerate(map(self._choice, rows)))
        if later := [place for place, row in enumerate(rows) if row.earlier]:
            pasts = self._pasts([rows[place].earlier[-1] for place in later])
            texts = Text(*(each[later] for each in text))
            choices |= zip(later, carried_on(generator, texts, [choices[place] for place in later], pasts), strict=True)
        rendered = self.tokeniser.render(sample_vectors(generator, text, list(choices.values())))
        for row, choice, features in zip(rows, choices.values(), rendered, strict=True):
            yield features[len(choice.past) * step :][: row.part.frames].cpu().numpy()

    def _choice(self, row: Row) -> Choice:
        tokens = math.ceil((row.part.frames or 0) / self.tokeniser.config.frames_per_token)
        guidance = self.generator.config.guidance if row.request.guidance is None else row.request.guidance
        return Choice(row.part.entropy, tokens, guidance, row.request.greedy)

    def _pasts(self, takes: Sequence[Floats]) -> list[Tensor]:
        """The first codebook's last indices for each take, cut so that its last frame ends a token."""
        step = self.tokeniser.config.frames_per_token
        ends = [torch.tensor(take[-step * min(2 * CONTEXT, len(take) // step) :]) for take in takes]
        return [indices[:, 0] for indices in self.tokeniser.tokenise(ends)]
