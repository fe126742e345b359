"""Which column of a feature vector holds what."""

from dataclasses import dataclass
from itertools import accumulate

TURN, VELOCITY, HEIGHT = 0, slice(1, 3), 3
"""The root's columns: turn rate about Y, ground velocity (x, z) in the heading's frame, and height."""


@dataclass(frozen=True)
class Layout:
    """HumanML3D's order of columns; features with true rotations add the root's rotation at the end."""

    joints: int
    contacts_per_foot: tuple[int, ...]
    rotates_root: bool

    def _block(self, index: int) -> slice:
        others = self.joints - 1
        sizes = 4, 3 * others, 6 * others, 3 * self.joints, sum(self.contacts_per_foot), 6 * self.rotates_root
        edges = list(accumulate(sizes))
        return slice(edges[index], edges[index + 1])

    @property
    def positions(self) -> slice:
        """3 for each joint but the root."""
        return self._block(0)

    @property
    def rotations(self) -> slice:
        """6 for each joint but the root."""
        return self._block(1)

    @property
    def velocities(self) -> slice:
        """3 for each joint."""
        return self._block(2)

    @property
    def contacts(self) -> slice:
        """1 where a contact joint is planted, foot by foot."""
        return self._block(3)

    @property
    def root_rotation(self) -> slice:
        return self._block(4)

    @property
    def width(self) -> int:
        return int(self.root_rotation.stop)

    @property
    def points(self) -> list[list[int]]:
        """The columns of each control point: the root, each other joint, then a contact point for each foot."""
        columns = list(range(self.width))
        positions, rotations, velocities = columns[self.positions], columns[self.rotations], columns[self.velocities]
        contacts = iter(columns[self.contacts])
        return [
            columns[:4] + columns[self.root_rotation] + velocities[:3],
            *(
                positions[3 * j : 3 * j + 3] + rotations[6 * j : 6 * j + 6] + velocities[3 * j + 3 : 3 * j + 6]
                for j in range(self.joints - 1)
            ),
            *([next(contacts) for _ in range(count)] for count in self.contacts_per_foot),
        ]
