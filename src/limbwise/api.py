"""A trained model: text in, motion out."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
import torch

from limbwise import formats
from limbwise.composer import BATCH, Composer
from limbwise.errors import LimbwiseError
from limbwise.folder import load_tokeniser
from limbwise.generator_part import load_generator
from limbwise.model.clip import TextEncoder
from limbwise.model.config import TextConfig
from limbwise.model.generator import Generator
from limbwise.model.hardware import pick_device
from limbwise.model.text import TextBank
from limbwise.model.tokeniser import Tokeniser
from limbwise.model.training import by_length
from limbwise.motion.arrays import Floats
from limbwise.motion.calibration import performance
from limbwise.motion.codec import Codec, joint_errors
from limbwise.motion.joint_map import JointMap
from limbwise.motion.motion import Motion
from limbwise.motion.prepare import normalise_take
from limbwise.repertoire import Repertoire, UnfamiliarPromptWarning
from limbwise.request import Request, seeds_for
from limbwise.timeline import Lead, joined, shaped

if TYPE_CHECKING:
    from limbwise.character import Character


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
        generator, text = load_generator(folder, tokeniser)
        generator.to(place).freeze()
        return cls(codec, tokeniser.to(place), generator, text, Repertoire.load(folder))

    @property
    def device(self) -> torch.device:
        return self.generator.codebook.device

    @property
    def composer(self) -> Composer:
        return Composer(self.generator, self.tokeniser, self.codec.fps)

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
        leads = {clip: Lead(self.codec, clip, fps) for clip in clips if clip is not None}
        for request, parts in zip(requests, self.composer.features(requests, bank, leads), strict=True):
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
        return [features for (features,) in self.composer.features(requests, bank, {})]

    def finish(self, *parts: Floats) -> Motion:
        """Features, of one part or several in a row, as a motion on the rig's body with planted feet held still."""
        return joined(self.codec, parts, self.generator.config.lock_feet)

    def reconstruct(self, motion: Motion, joint_map: JointMap | None = None) -> Reconstruction:
        """A take on any rig, through the tokeniser and back: it starts at the origin, facing +Z."""
        rig = self.codec.rig
        features = self.codec.encode(normalise_take(motion, rig, self.codec.fps, joint_map))
        (rebuilt,) = self.round_trip([features])
        frames = max(1, round(motion[performance(motion, joint_map)].seconds * rig.fps))
        restored = replace(rig.restore(self.codec.decode(rebuilt).resample(rig.fps, frames)), name=motion.name)
        return Reconstruction(restored, *joint_errors(self.codec, features, rebuilt))

    def round_trip(self, takes: Sequence[Floats]) -> list[Floats]:
        """Each take's features as they come back from their indices."""
        rebuilt: dict[int, Floats] = {}
        for rows in by_length([len(take) for take in takes], BATCH // 4):
            batch = self.tokeniser.round_trip([torch.from_numpy(np.array(takes[row], np.float32)) for row in rows])
            rebuilt.update(zip(rows.tolist(), (features.cpu().numpy() for features in batch), strict=True))
        return [rebuilt[row] for row in range(len(takes))]
