"""Which joints make up which limb."""

from dataclasses import dataclass
from typing import Any, Self


@dataclass(frozen=True)
class Leg:
    """A limb that bears weight. Numbers are joints."""

    segment: str
    chain: tuple[int, ...]
    """From the hip (the joint that swings the first long bone) down to the last joint, each the next one's parent."""
    contacts: tuple[int, ...]
    """The one or two joints of the chain that rest on the ground, upper first: a human's ankle and toe."""

    @property
    def has_knee(self) -> bool:
        """Whether two bones or more lie between the hip and the ground, as inverse kinematics needs."""
        return self.chain.index(self.contacts[-1]) >= 2


@dataclass(frozen=True)
class Anatomy:
    """The limb segments, legs and symmetry of a skeleton. Numbers are joints."""

    segments: dict[str, tuple[int, ...]]
    """Each joint but the root is in at least one segment."""
    legs: tuple[Leg, ...]
    """Left before right, hind before fore."""
    opposite: tuple[int, ...]
    """Each joint's twin on the other side; a joint on the midline is its own."""
    sides: tuple[int, ...]
    """+1 for a joint on the left, -1 on the right, 0 on the midline."""

    @property
    def contacts(self) -> tuple[int, ...]:
        return tuple(joint for leg in self.legs for joint in leg.contacts)

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        """The inverse of `dataclasses.asdict`, after JSON."""
        return cls(
            segments={name: tuple(joints) for name, joints in stored["segments"].items()},
            legs=tuple(Leg(leg["segment"], tuple(leg["chain"]), tuple(leg["contacts"])) for leg in stored["legs"]),
            opposite=tuple(stored["opposite"]),
            sides=tuple(stored["sides"]),
        )
