"""A trained model: text in, motion out."""

import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
import torch

from limbwise import formats
from limbwise.errors import LimbwiseError
from limbwise.folder import load_tokeniser, open_part
from limbwise.model.clip import TextEncoder
from limbwise.model.config import GeneratorConfig, TextConfig
from limbwise.model.continuation import CONTEXT, carried_on
from limbwise.model.generator import Generator
from limbwise.model.hardware import pick_device
from limbwise.model.sampling import Choice, sample_vectors
from limbwise.model.text import Text, TextBank
from limbwise.model.tokeniser import Tokeniser
from limbwise.model.training import by_length
from limbwise.motion.arrays import Floats
from limbwise.motion.calibration import performance
from limbwise.motion.codec import Codec, joint_errors
from limbwise.motion.cycles import SEARCH
from limbwise.motion.joint_map import JointMap
from limbwise.motion.motion import Motion
from limbwise.motion.prepare import normalise_take
from limbwise.repertoire import Repertoire, UnfamiliarPromptWarning
from limbwise.request import Part, Request, seeds_for
from limbwise.timeline import Lead, joined, shaped

if TYPE_CHECKING:
    from limbwise.character import Character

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
        seconds: float | Sequence[float] | None = None,
        count: int = 1,
        greedy: bool = False,
        guidance: float | None = None,
        fps: float | None = None,
        then: str | Sequence[str] = (),
        start_from: Motion | str | Path | None = None,
        loop: bool = False,
        in_place: bool = False,
        character: "Character | str | Path | None" = None,
    ) -> list[Motion]:
        """`count` motions for each prompt, on the library's rig and by default at its frame rate.

        A prompt's variations take the seeds `seed`, `seed + 1` and so on, whatever else is in the batch.
        """
        texts = [prompts] if isinstance(prompts, str) else list(prompts)
        pairs = zip(texts, seeds_for(texts, seed, count), strict=True)
        clip = formats.read(Path(start_from)) if isinstance(start_from, str | Path) else start_from
        if isinstance(character, str | Path):
            from limbwise.character import Character

            character = Character.read(Path(character))
        if character is not None:
            character.check(self.codec.rig)
        firsts = [Request(text, own, seconds, greedy, guidance, then, clip, loop, in_place) for text, own in pairs]
        motions = self.animate([request for first in firsts for request in first.variations(count)], fps)
        return list(motions if character is None else map(character.perform, motions))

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
        bank = self.encoder.encode([prompt for request in requests for prompt in request.prompts])
        for warning in self.repertoire.unfamiliar(bank, self.generator.config.least_likeness):
            warn(warning)
        clips = {request.start_from for request in requests}
        leads = {clip: Lead(self.codec, clip) for clip in clips if clip is not None}
        for request, parts in zip(requests, self._features(requests, bank, leads), strict=True):
            lead = None if request.start_from is None else leads[request.start_from]
            motion = self.finish(*parts)[0 if lead is None else len(lead.features) :]
            yield shaped(self.codec.rig, motion, request, lead, fps)

    def check(self, request: Request) -> None:
        for prompt in request.prompts:
            if (tokens := self.encoder.count(prompt)) > self.encoder.limit:
                raise LimbwiseError(
                    f'the prompt "{prompt[:40]}..." is too long: {tokens} tokens, and CLIP reads '
                    f"{self.encoder.limit}; keep it to about 60 words"
                )
        if request.guidance not in (None, 1) and not self.generator.config.text_dropout:
            raise LimbwiseError("this model was trained without guidance (text_dropout is 0); leave guidance at 1")

    def sample(
        self, prompts: Sequence[str], seeds: Sequence[int], guidance: float | None = None, bank: TextBank | None = None
    ) -> list[Floats]:
        """Features [frames, columns] as the networks make them, with no clean-up. `bank` saves running CLIP."""
        requests = [Request(prompt, int(seed), guidance=guidance) for prompt, seed in zip(prompts, seeds, strict=True)]
        bank = self.encoder.encode(prompts) if bank is None else bank
        return [features for (features,) in self._features(requests, bank, {})]

    def finish(self, *parts: Floats) -> Motion:
        """Features, of one part or several in a row, as a motion on the rig's body with planted feet held still."""
        return joined(self.codec, parts, self.generator.config.lock_feet)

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

    def _features(
        self, requests: Sequence[Request], bank: TextBank, leads: dict[Motion, Lead]
    ) -> Iterator[list[Floats]]:
        """For each request, the features of its clip if it has one, and of each part."""
        fps = self.codec.fps
        longest = max(request.length or len(request.prompts) for request in requests)
        size = max(1, min(BATCH, int(BATCH_SECONDS / longest)))
        for start in range(0, len(requests), size):
            batch = requests[start : start + size]
            made = [[] if each.start_from is None else [leads[each.start_from].features] for each in batch]
            # Resampling needs a frame to reach for, and a loop some room in which to find its cycle.
            timelines = [each.parts(fps, round(SEARCH * fps) if each.free_cycle else 2) for each in batch]
            for parts in zip_longest(*timelines):
                rows = [(each, part, own) for each, part, own in zip(batch, parts, made, strict=True) if part]
                for (_, _, own), features in zip(rows, self._next_parts(rows, bank), strict=True):
                    own.append(features)
            yield from made

    def _next_parts(self, rows: Sequence[tuple[Request, Part, list[Floats]]], bank: TextBank) -> Iterator[Floats]:
        """One part of each request, as one batch. A row also has the features that come before its part."""
        generator, step = self.generator, self.tokeniser.config.frames_per_token
        text = generator.standardise(bank.batch([part.prompt for _, part, _ in rows]).to(self.device))
        choices = [
            Choice(
                part.entropy,
                math.ceil((part.frames or 0) / step),
                generator.config.guidance if request.guidance is None else request.guidance,
                request.greedy,
            )
            for request, part, _ in rows
        ]
        if later := [row for row, (_, _, earlier) in enumerate(rows) if earlier]:
            ends = [rows[row][2][-1][-2 * CONTEXT * step :] for row in later]
            pasts = self.tokeniser.tokenise([torch.tensor(end[len(end) % step * (len(end) > step) :]) for end in ends])
            texts, firsts = Text(*(each[later] for each in text)), [past[:, 0] for past in pasts]
            for row, choice in zip(
                later, carried_on(generator, texts, [choices[r] for r in later], firsts), strict=True
            ):
                choices[row] = choice
        rendered = self.tokeniser.render(sample_vectors(generator, text, choices))
        for (_, part, _), choice, features in zip(rows, choices, rendered, strict=True):
            yield features[len(choice.past) * step :][: part.frames].cpu().numpy()
