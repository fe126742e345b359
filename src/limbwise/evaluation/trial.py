"""Scoring models for the gate: each gets the same captions, seeds, matcher and rivals."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from limbwise.api import Model
from limbwise.evaluation.clips import Pairs
from limbwise.evaluation.gate import Evidence, Sheet
from limbwise.evaluation.physical import QUALITIES, qualities
from limbwise.library.fingerprint import fingerprint
from limbwise.library.splits import Member, families
from limbwise.model import metrics
from limbwise.model.config import TextConfig
from limbwise.model.matcher import Matcher
from limbwise.model.text import TextBank
from limbwise.motion.arrays import Floats
from limbwise.motion.codec import Codec

MOST_PER_CLIP = 8
"""More motions for one clip add nearly nothing: the doubt that is left lies in the choice of takes."""


@dataclass(frozen=True, eq=False)
class Trial:
    codec: Codec
    """The library's, which the matcher reads."""
    matcher: Matcher
    bank: TextBank
    text: TextConfig
    """How `bank` was made. Models that read text this way take their prompts from it, and load no encoder."""
    pairs: Pairs
    motions: int
    seed: int

    @cached_property
    def rows(self) -> NDArray[np.intp]:
        """Each motion's pair. A small split is gone through several times, with other seeds."""
        return np.arange(min(self.motions, MOST_PER_CLIP * len(self.pairs.clips))) % len(self.pairs)

    def evidence(self, challenger: Model, rivals: Mapping[str, Model]) -> Evidence:
        owners = self.pairs.owners[self.rows]
        real = self.sheet(self._real[owners], self._slides(self.pairs.features)[owners])
        members = [
            Member(clip.take, fingerprint(features, self.codec), group=clip.take)
            for clip, features in zip(self.pairs.clips, self.pairs.features, strict=True)
        ]
        takes = np.array(families(members))[owners]  # copies and mirror images count as one take
        return Evidence(takes, real, self.score(challenger), {name: self.score(each) for name, each in rivals.items()})

    def score(self, model: Model) -> Sheet:
        """Of the motion that users get, with its feet locked."""
        prompts, seeds = self.pairs.prompts, np.random.default_rng(self.seed).integers(2**31, size=len(self.rows))
        bank = self.bank if model.text == self.text and prompts == list(self.pairs.captions) else None
        raw = model.sample([prompts[row] for row in self.rows], seeds.tolist(), bank=bank)
        if not all(np.isfinite(features).all() for features in raw):
            nothing = np.full(len(raw), np.nan)
            return Sheet(nothing, nothing[:, None], nothing)
        features = [self.codec.encode(model.finish(each).resample(self.codec.fps)) for each in raw]
        return self.sheet(self.matcher.embed_motions(features), self._slides(features))

    @cached_property
    def _real(self) -> NDArray[Any]:
        return self.matcher.embed_motions(self.pairs.features)

    def sheet(self, points: Floats, slides: Floats) -> Sheet:
        # The rivals are real clips, not the model's other motions: the same for every model, and no row's score
        # depends on what was generated for another.
        texts = self.matcher.embed_texts(self.bank, self.pairs.captions)[self.rows]
        return Sheet(metrics.r_precision(texts, points, self._real, self.pairs.unlike[self.rows])[:, 0], points, slides)

    def _slides(self, features: Sequence[Floats]) -> Floats:
        return qualities(self.codec, features)[:, QUALITIES.index("foot_slide")]


def same_rig(first: Codec, second: Codec) -> bool:
    """Whether one model's files drop into the scenes of the other's, and one matcher can read both."""
    return (
        first.kind == second.kind
        and first.rig.joints == second.rig.joints
        and np.allclose(first.rig.reference, second.rig.reference, atol=0.02)
        and all(
            (one.names, one.parents, one.unit, one.up) == (other.names, other.parents, other.unit, other.up)
            and np.allclose(one.offsets, other.offsets, atol=0.001)
            for one, other in ((first.rig.skeleton, second.rig.skeleton), (first.rig.body, second.rig.body))
        )
    )
