"""From a file to measures and features. This runs in worker processes, so it imports nothing heavy."""

import hashlib
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from limbwise.errors import LimbwiseError
from limbwise.formats import read_poses
from limbwise.formats.humanml3d import Published
from limbwise.library import measures
from limbwise.library.cache import Cache
from limbwise.library.fingerprint import fingerprint
from limbwise.library.scan import Source
from limbwise.library.take import Take
from limbwise.motion.arrays import Floats
from limbwise.motion.calibration import performance
from limbwise.motion.codec import Codec
from limbwise.motion.joint_map import JointMap
from limbwise.motion.motion import Motion
from limbwise.motion.prepare import normalise_take
from limbwise.motion.rig import signature

FAULTS = (LimbwiseError, OSError, ValueError, ArithmeticError)
"""What one odd file may raise without ending the work on thousands of others."""

Result = tuple[Take, Floats | None]


@dataclass(frozen=True)
class Intake:
    codec: Codec | None
    """None where the library gives no rig: its takes are still read and measured."""
    joint_map: JointMap | None = None
    published: Published | None = None
    """For a data set that comes with its own features."""
    cache: Cache | None = None

    def __call__(self, sources: Sequence[Source]) -> list[list[Take]]:
        """The takes of each source. Their features go into the cache."""
        with np.errstate(all="ignore"):  # what overflows is reported as not finite
            return [self._source(source) for source in sources]

    def only(self, sources: Sequence[Source]) -> Self:
        """The same for those sources, and small enough to send to a worker with them."""
        if self.published is None:
            return self
        part = copy(self.published)
        part.takes = {source.name: source.path for source in sources}
        return replace(self, published=part)

    def _source(self, source: Source) -> list[Take]:
        try:
            if self.published:
                results = [self._published(self.published.features(source.name))]
            else:
                results = [self._clip(clip) for clip in read_poses(source.path, self.joint_map)]
        except FAULTS as fault:
            return [_unreadable(fault, source.path)]  # not cached: the cause may lie outside the file
        if self.cache:
            self.cache.store(source, results)
        return [take for take, _ in results]

    def _clip(self, clip: Motion) -> Result:
        take = Take(
            clip=clip.name,
            rig=signature(clip.skeleton),
            joints=len(clip.skeleton),
            source_fps=float(clip.fps),
            source_frames=len(clip),
            seconds=float(clip.seconds),
            **measures.broken(clip.rotations, clip.translations),
        )
        if take.broken_frames or len(clip) < 2:
            return take, None
        kept = performance(clip, self.joint_map)
        motion, lead = clip[kept], kept.start / clip.fps
        take = replace(
            take,
            lead=lead,
            seconds=float(motion.seconds),
            **measures.of_source(motion, self.codec.rig if self.codec else None, lead),
        )
        if self.codec is None:
            return replace(take, misfit="the library gives no rig to put it on"), None
        try:
            features = self.codec.encode(normalise_take(clip, self.codec.rig, self.codec.fps, self.joint_map))
        except FAULTS as fault:
            return replace(take, misfit=_reason(fault)), None
        return _with_features(take, features, self.codec)

    def _published(self, features: Floats) -> Result:
        assert self.codec is not None
        body, fps = self.codec.rig.body, self.codec.fps
        take = Take(
            rig=signature(self.codec.rig.skeleton),
            joints=len(body),
            source_fps=fps,
            source_frames=len(features),
            seconds=len(features) / fps,
            **measures.broken(features),
        )
        if take.broken_frames or len(features) < 2:
            return take, None
        # No source is at hand to measure, and to set sound takes aside would change the published splits.
        activity = measures.activity(self.codec.positions(features), fps, 0.0)
        return _with_features(replace(take, jump=0.0, stretch=0.0, lowest=0.0, **activity), features, self.codec)


def _with_features(take: Take, features: Floats, codec: Codec) -> Result:
    features = np.ascontiguousarray(features, dtype=np.float32)
    if not np.isfinite(features).all():
        return replace(take, misfit="it has values that are not finite once it is on the rig"), None
    measured = measures.of_body(codec.positions(features), codec.rig, codec.fps, take.lead)
    digest = hashlib.sha256(features.data).hexdigest()[:16]
    return replace(
        take, frames=len(features), digest=digest, fingerprint=fingerprint(features, codec), **measured
    ), features


def _unreadable(fault: Exception, path: Path) -> Take:
    if not isinstance(fault, LimbwiseError):
        return Take(error=_reason(fault))
    if fault.path is None or Path(fault.path).name == path.name:
        return Take(error=fault.reason, line=fault.line or 0)
    return Take(error=str(LimbwiseError(fault.reason, Path(fault.path).name, fault.line)))  # in a file that it needs


def _reason(fault: Exception) -> str:
    """Without the path, which differs between machines."""
    if isinstance(fault, LimbwiseError):
        return fault.reason
    return (fault.strerror if isinstance(fault, OSError) else None) or f"{type(fault).__name__}: {fault}"
