"""A skeleton in movement: what every reader gives, every writer takes and every model makes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from limbwise.motion.arrays import Floats
from limbwise.motion.kinematics import joint_positions, world_rotations
from limbwise.motion.rotations import slerp
from limbwise.motion.skeleton import Skeleton

if TYPE_CHECKING:
    from limbwise.formats.costume import Costume
    from limbwise.motion.rig import Rig


@dataclass(frozen=True, eq=False)
class Motion:
    """Poses at a steady rate, in metres with Y up."""

    skeleton: Skeleton
    rotations: Floats
    """[frames, joints, 3, 3]: each joint's whole rotation relative to its parent (not to its rest)."""
    translations: Floats
    """[frames, joints, 3]: each joint's place in its parent's frame; the root's in the world."""
    fps: float
    name: str = ""
    """The clip's name in its file, or the prompt that made it."""
    rig: "Rig | None" = None
    """The rig that it was made on, which knows more than one take can show. Use `Rig.of`."""
    costume: "Costume | None" = None
    """The meshes, materials and earlier clips of the character that performs it."""

    @classmethod
    def rigid(cls, skeleton: Skeleton, rotations: Floats, root: Floats, fps: float, name: str = "") -> Self:
        """A motion in which only the root [frames, 3] translates."""
        translations = np.tile(skeleton.offsets, (len(root), 1, 1))
        translations[:, 0] = root
        return cls(skeleton, rotations, translations, fps, name)

    def __len__(self) -> int:
        return len(self.rotations)

    def __getitem__(self, frames: slice) -> Self:
        """Some of the frames. The rate stays as it is, whatever the step."""
        if isinstance(frames, int | np.integer):  # the joints of that frame would pass for frames
            raise TypeError("a Motion takes a slice of frames, as in motion[5:6]; for a pose use motion.positions[5]")
        return replace(self, rotations=self.rotations[frames], translations=self.translations[frames])

    def __repr__(self) -> str:
        return f"Motion({self.name!r}, {len(self)} frames at {self.fps:g} fps, {len(self.skeleton)} joints)"

    def _repr_html_(self) -> str:
        from limbwise.formats import as_html

        return as_html(self)

    @property
    def seconds(self) -> float:
        return len(self) / self.fps

    @cached_property
    def world(self) -> Floats:
        """[frames, joints, 3, 3]: rotations relative to the world."""
        world: Floats = world_rotations(self.skeleton.parents, self.rotations)
        return world

    @cached_property
    def positions(self) -> Floats:
        """[frames, joints, 3], metres, Y up."""
        positions: Floats = joint_positions(self.skeleton.parents, self.world, self.translations)
        return positions

    def resample(self, fps: float, frames: int | None = None) -> Self:
        """The same movement at another rate, with rotations interpolated along the shortest arc.

        `frames` cuts it short, or holds the last pose.
        """
        step = 1.0 if abs(fps / self.fps - 1) < 1e-4 else self.fps / fps  # files round their frame time
        if frames is None:
            frames = int((len(self) - 1) / step + 1e-2) + 1
        times = np.minimum(np.arange(frames) * step, len(self) - 1)
        before = np.floor(times + 1e-3).astype(int)
        rotations, translations = self.rotations[before], self.translations[before]
        inside = np.flatnonzero(times - before > 1e-3)
        after, share = before[inside] + 1, (times - before)[inside, None]
        if inside.size:
            rotations[inside] = slerp(rotations[inside], self.rotations[after], share)
            translations[inside] += (self.translations[after] - translations[inside]) * share[..., None]
        return replace(self, rotations=rotations, translations=translations, fps=fps)

    def save(self, path: str | Path) -> None:
        """Write the motion in the format that the extension names."""
        from limbwise.formats import write  # formats depend on this module, and load only when a file is wanted

        write(self, Path(path))


def concatenated(motions: Sequence[Motion]) -> Motion:
    """The frames of motions on one skeleton, as they are, with the name and the rate of the first."""
    return replace(
        motions[0],
        rotations=np.concatenate([motion.rotations for motion in motions]),
        translations=np.concatenate([motion.translations for motion in motions]),
    )
