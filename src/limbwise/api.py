"""A trained model: text in, motion out."""

import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import torch

from limbwise.errors import LimbwiseError
from limbwise.folder import load_tokeniser, open_part
from limbwise.model.clip import TextEncoder
from limbwise.model.config import GeneratorConfig, TextConfig
from limbwise.model.generator import Generator
from limbwise.model.hardware import pick_device
from limbwise.model.sampling import Choice, sample_vectors
from limbwise.model.text import TextBank
from limbwise.model.tokeniser import Tokeniser
from limbwise.model.training import by_length
from limbwise.motion.arrays import Floats
from limbwise.motion.calibration import performance
from limbwise.motion.codec import Codec, joint_errors
from limbwise.motion.feet import lock_feet
from limbwise.motion.joint_map import JointMap
from limbwise.motion.motion import Motion
from limbwise.motion.prepare import normalise_take
from limbwise.repertoire import Repertoire, UnfamiliarPromptWarning
from limbwise.request import Request, seeds_for

BATCH = 64
"""Motions that go through the networks together."""
BATCH_SECONDS = 2000
"""Long motions go fewer at a time, so that memory does not grow with their number."""


class Reconstruction(NamedTuple):
    motion: Motion
    joint_error: float
    """The mean distance of the joints from where they were, around the hips, in metres."""
    error_with_travel: float


@dataclass(eq=False, repr=False)
class Model:
    """Get one from `limbwise.load`."""

    codec: Codec
    tokeniser: Tokeniser
    generator: Generator
    text: TextConfig
    repertoire: Repertoire

    @classmethod
    def from_folder(cls, folder: Path, device: str = "auto") -> Self:
        place = pick_device(device)
        tokeniser, codec = load_tokeniser(folder)
        with open_part(folder, "generator") as (description, weights):
            config = GeneratorConfig(**description["config"])
            generator = Generator(config, tokeniser.quantiser.codebooks, weights["text_mean"].shape[1])
            generator.load_state_dict(weights, assign=True)
            text = TextConfig(**description["text"])
        return cls(codec, tokeniser.to(place), generator.to(place).eval(), text, Repertoire.load(folder))

    @property
    def device(self) -> torch.device:
        return self.generator.codebook.device

    @cached_property
    def encoder(self) -> TextEncoder:
        return TextEncoder(self.text, self.device)

    def generate(
        self,
        prompts: str | Sequence[str],
        *,
        seed: int | None = None,
        seconds: float | None = None,
        count: int = 1,
        greedy: bool = False,
        guidance: float | None = None,
        fps: float | None = None,
    ) -> list[Motion]:
        """`count` motions for each prompt, on the library's rig and by default at its frame rate.

        A prompt's variations take the seeds `seed`, `seed + 1` and so on, whatever else is in the batch.
        """
        texts = [prompts] if isinstance(prompts, str) else list(prompts)
        pairs = zip(texts, seeds_for(texts, seed, count), strict=True)
        firsts = [Request(text, own, seconds, greedy, guidance) for text, own in pairs]
        return list(self.animate([request for first in firsts for request in first.variations(count)], fps))

    def animate(
        self,
        requests: Sequence[Request],
        fps: float | None = None,
        warn: Callable[[UnfamiliarPromptWarning], object] = warnings.warn,
    ) -> Iterator[Motion]:
        """A motion for each request, in order. All requests are checked before the first is made."""
        fps = self.codec.rig.fps if fps is None else fps
        if not 1 <= fps <= 1000:
            raise LimbwiseError(f"fps must be from 1 to 1000, not {fps:g}")
        for request in requests:
            self.check(request)
        if not requests:
            return
        bank = self.encoder.encode([request.prompt for request in requests])
        for warning in self.repertoire.unfamiliar(bank, self.generator.config.least_likeness):
            warn(warning)
        for request, features in zip(requests, self._features(requests, bank), strict=True):
            motion = self.finish(features).resample(fps, request.frames(fps))
            yield replace(self.codec.rig.restore(motion), name=request.prompt)

    def check(self, request: Request) -> None:
        if (tokens := self.encoder.count(request.prompt)) > self.encoder.limit:
            raise LimbwiseError(
                f'the prompt "{request.prompt[:40]}..." is too long: {tokens} tokens, and CLIP reads '
                f"{self.encoder.limit}; keep it to about 60 words"
            )
        if request.guidance not in (None, 1) and not self.generator.config.text_dropout:
            raise LimbwiseError("this model was trained without guidance (text_dropout is 0); leave guidance at 1")

    def sample(self, prompts: Sequence[str], seeds: Sequence[int], guidance: float | None = None) -> list[Floats]:
        """Features [frames, columns] as the networks make them, with no clean-up."""
        requests = [Request(prompt, int(seed), guidance=guidance) for prompt, seed in zip(prompts, seeds, strict=True)]
        return list(self._features(requests, self.encoder.encode(prompts)))

    def finish(self, features: Floats) -> Motion:
        """Features as a motion on the rig's body, with planted feet held still."""
        motion = self.codec.decode(features)
        if not self.generator.config.lock_feet:
            return motion
        return lock_feet(motion, self.codec.rig.anatomy, features[:, self.codec.layout.contacts].clip(0, 1))

    def reconstruct(self, motion: Motion, joint_map: JointMap | None = None) -> Reconstruction:
        """A take on any rig, through the tokeniser and back: it starts at the origin, facing +Z."""
        rig = self.codec.rig
        features = self.codec.encode(normalise_take(motion, rig, self.codec.fps, joint_map))
        (rebuilt,) = self.round_trip([features])
        frames = max(1, round(motion[performance(motion)].seconds * rig.fps))
        restored = replace(rig.restore(self.codec.decode(rebuilt).resample(rig.fps, frames)), name=motion.name)
        return Reconstruction(restored, *joint_errors(self.codec, features, rebuilt))

    def round_trip(self, takes: Sequence[Floats]) -> list[Floats]:
        """Each take's features as they come back from their indices."""
        rebuilt: dict[int, Floats] = {}
        for rows in by_length([len(take) for take in takes], BATCH // 4):
            batch = self.tokeniser.round_trip([torch.from_numpy(np.array(takes[row], np.float32)) for row in rows])
            rebuilt.update(zip(rows.tolist(), (features.cpu().numpy() for features in batch), strict=True))
        return [rebuilt[row] for row in range(len(takes))]

    def _features(self, requests: Sequence[Request], bank: TextBank) -> Iterator[Floats]:
        longest = max(request.seconds or 1 for request in requests)
        size = max(1, min(BATCH, int(BATCH_SECONDS / longest)))
        for start in range(0, len(requests), size):
            batch = requests[start : start + size]
            text = bank.batch([request.prompt for request in batch]).to(self.device)
            vectors = sample_vectors(self.generator, self.generator.standardise(text), [*map(self._choice, batch)])
            yield from (features.cpu().numpy() for features in self.tokeniser.render(vectors))

    def _choice(self, request: Request) -> Choice:
        tokens = 0
        if request.seconds is not None:  # one frame more, so that resampling has something to reach for
            tokens = math.ceil((request.seconds * self.codec.fps + 1) / self.tokeniser.config.frames_per_token)
        guidance = self.generator.config.guidance if request.guidance is None else request.guidance
        return Choice(request.entropy, tokens, guidance, request.greedy)
