"""The joint hierarchy that every other part speaks of."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np

from limbwise.motion.arrays import Floats
from limbwise.motion.kinematics import joint_positions, world_rotations


@dataclass(frozen=True, eq=False)
class Skeleton:
    """A tree of joints, in metres with Y up. Joint 0 is the only root, and parents come before their children.

    `unit`, `up` and `channels` record how the source file put things, so that writers can put them the same way.
    """

    names: tuple[str, ...]
    parents: tuple[int, ...]
    offsets: Floats
    """[joints, 3]: each joint at rest, in its parent's frame."""
    rest: Floats
    """[joints, 3, 3]: each joint's rotation at rest, relative to its parent."""
    tips: dict[int, tuple[float, float, float]] = field(default_factory=dict)
    """Where a joint's own bone ends, in that joint's frame (BVH's End Site)."""
    unit: float = 1.0
    """Metres in one unit of the source file."""
    up: str = "y"
    """The source file's up axis: x, y or z, perhaps after a minus sign."""
    channels: tuple[tuple[str, ...], ...] | None = None
    """Each joint's BVH channels, where the source was a BVH file."""

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def children(self) -> tuple[tuple[int, ...], ...]:
        found: list[list[int]] = [[] for _ in self.names]
        for joint, parent in enumerate(self.parents[1:], 1):
            found[parent].append(joint)
        return tuple(map(tuple, found))

    @cached_property
    def rest_world(self) -> Floats:
        """[joints, 3, 3]: rotations at rest, relative to the world."""
        world: Floats = world_rotations(self.parents, self.rest)
        return world

    @cached_property
    def rest_positions(self) -> Floats:
        """[joints, 3], metres."""
        positions: Floats = joint_positions(self.parents, self.rest_world, self.offsets)
        return positions

    @property
    def size(self) -> float:
        """Metres: the longest side of the box around the joints at rest."""
        return float(np.ptp(self.rest_positions, axis=0).max())

    def to_dict(self) -> dict[str, Any]:
        return {
            "names": self.names,
            "parents": self.parents,
            "offsets": self.offsets.tolist(),
            "rest": self.rest.tolist(),
            "tips": list(self.tips.items()),
            "unit": self.unit,
            "up": self.up,
            "channels": self.channels,
        }

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        return cls(
            names=tuple(stored["names"]),
            parents=tuple(stored["parents"]),
            offsets=np.array(stored["offsets"], dtype=float),
            rest=np.array(stored["rest"], dtype=float),
            tips={joint: (x, y, z) for joint, (x, y, z) in stored["tips"]},
            unit=stored["unit"],
            up=stored["up"],
            channels=stored["channels"] and tuple(map(tuple, stored["channels"])),
        )


def unrotated(*shape: int) -> Floats:
    """Identity rotations [*shape, 3, 3]."""
    return np.tile(np.eye(3), (*shape, 1, 1))
