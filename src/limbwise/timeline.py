"""From the features of a request's parts to one motion on the library's rig."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from limbwise.motion.arrays import Floats
from limbwise.motion.calibration import performance
from limbwise.motion.codec import Codec
from limbwise.motion.cycles import best_cycle, closed, on_the_spot, placed
from limbwise.motion.feet import lock_feet
from limbwise.motion.heading import heading
from limbwise.motion.motion import Motion, concatenated
from limbwise.motion.prepare import normalise_take
from limbwise.motion.rig import Rig
from limbwise.motion.seams import EASE, eased, fading, following, turned
from limbwise.request import Request


@dataclass(frozen=True, eq=False)
class Lead:
    """The user's own clip, which a motion starts from."""

    codec: Codec
    clip: Motion
    fps: float
    """Of the result."""

    @cached_property
    def ending(self) -> Motion:
        """Its last two seconds as the networks see them, on the floor."""
        whole = normalise_take(self.clip, self.codec.rig, self.codec.fps)
        return whole.resample(whole.fps, max(len(whole), 2))[-round(2 * whole.fps) :]

    @cached_property
    def features(self) -> Floats:
        return self.codec.encode(self.ending)

    @cached_property
    def kept(self) -> Motion:
        return self.clip[performance(self.clip)].resample(self.fps)

    @cached_property
    def adopted(self) -> Motion:
        return self.codec.rig.adopt(self.kept)

    def before(self, motion: Motion) -> Motion:
        """The clip on the rig's body, where it was in its scene, and then `motion`."""
        own = self.adopted
        floor = own.positions[-1, :, 1].min() - self.ending.positions[-1, :, 1].min()
        translations = motion.translations.copy()
        translations[:, 0, 1] += floor
        return concatenated([own, following(own, replace(motion, translations=translations))])

    def put_back(self, rig: Rig, restored: Motion) -> Motion:
        """`restored` with the clip's very frames, fingers and all, where the clip is on the rig itself."""
        own, joints = self.kept, list(rig.joints)
        if own.skeleton.names != rig.skeleton.names:
            return restored
        if np.abs(own[-1:].positions - restored[len(own) - 1 : len(own)].positions)[:, joints].max() > 0.01:
            return restored  # another actor's bones, or another unit
        return concatenated([replace(own, skeleton=rig.skeleton), eased(own, restored[len(own) :])])


def joined(codec: Codec, parts: Sequence[Floats], lock: bool) -> Motion:
    """Features [frames, columns] of one part after another, as a motion on the rig's body."""
    motions = [codec.decode(parts[0])]
    contacts = [parts[0][:, codec.layout.contacts]]
    for part in parts[1:]:
        motions.append(following(motions[-1], codec.decode(part)))
        own = part[:, codec.layout.contacts]
        contacts.append(own + (contacts[-1][-1] - own) * fading(len(own), 2 * EASE * codec.fps)[:, None])
    motion = concatenated(motions)
    return lock_feet(motion, codec.rig.anatomy, np.concatenate(contacts).clip(0, 1)) if lock else motion


def shaped(rig: Rig, motion: Motion, request: Request, lead: Lead | None, fps: float) -> Motion:
    """`joined` motion at the request's length and `fps`, as a loop or on the spot if it asks, on the full rig."""
    frames = request.frames(fps)
    if request.free_cycle:
        cycle = best_cycle(motion, request.length)
        span = cycle.stop - cycle.start
        frames = frames or max(1, round(span * fps / motion.fps))
        motion = replace(motion[cycle.start :], fps=fps * span / frames)  # so that the cycle takes exactly `frames`
        motion = placed(turned(motion, np.full(len(motion), -heading(motion)[0])), np.zeros(2))
    motion = motion.resample(fps, frames)
    if lead:
        motion = lead.before(motion)
    if request.loop:
        motion = closed(motion, keep_turn=not request.in_place)
    if request.in_place:
        motion = on_the_spot(motion, request.loop)
    restored = rig.restore(motion)
    if lead and not (request.loop or request.in_place):
        restored = lead.put_back(rig, restored)
    return replace(restored, name=request.title)
