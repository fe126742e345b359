"""What the networks see of a motion: a row of features for each frame."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from limbwise.motion.arrays import Array, Floats
from limbwise.motion.layout import Layout
from limbwise.motion.motion import Motion
from limbwise.motion.rig import Rig
from limbwise.motion.rotations import about


@dataclass(frozen=True, eq=False)
class Codec(ABC):
    """Turns motions on `rig.body` at `fps` into features [frames, layout.width], and back."""

    kind: ClassVar[str]
    rig: Rig
    fps: float

    @property
    @abstractmethod
    def layout(self) -> Layout: ...

    @abstractmethod
    def encode(self, motion: Motion) -> Floats:
        """Float32 features, which do not depend on where the motion starts or which way it then faces."""

    @abstractmethod
    def decode(self, features: Floats) -> Motion:
        """A motion with a frame for each row, starting at the origin and facing +Z."""

    @abstractmethod
    def pose(self, features: Array) -> Array:
        """Joint positions [..., frames, joints, 3] in metres above the floor, without the root's travel and heading."""

    @abstractmethod
    def path(self, features: Array) -> tuple[Array, Array]:
        """The heading [..., frames] about Y and the point on the floor [..., frames, 3] that carry `pose`."""

    def positions(self, features: Array) -> Array:
        """Joint positions [..., frames, joints, 3] in the world, in metres."""
        heading, ground = self.path(features)
        return self.pose(features) @ about(1, heading).mT + ground[..., None, :]


def joint_errors(codec: Codec, true: Floats, rebuilt: Floats) -> tuple[float, float]:
    """The mean distance in metres between the joints of two takes: around the hips, and with the root's travel."""
    around = codec.pose(rebuilt) - codec.pose(true)
    travelled = codec.positions(rebuilt) - codec.positions(true)
    near, far = (float(np.linalg.norm(apart, axis=-1).mean()) for apart in (around - around[:, :1], travelled))
    return near, far
