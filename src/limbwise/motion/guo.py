"""The codec of HumanML3D and KIT-ML, whose features are kept as published so that results compare with papers."""

from dataclasses import dataclass
from typing import ClassVar

from array_api_compat import array_namespace

from limbwise.motion.arrays import Array, Floats
from limbwise.motion.codec import Codec
from limbwise.motion.guo_features import CONVENTIONS, Convention, joints_to_features
from limbwise.motion.guo_rig import hinges
from limbwise.motion.inverse_kinematics import fit_motion
from limbwise.motion.layout import HEIGHT, TURN, VELOCITY, Layout
from limbwise.motion.motion import Motion
from limbwise.motion.rotations import about, rotate


@dataclass(frozen=True, eq=False)
class GuoCodec(Codec):
    """The rotations in these features are not joint rotations, so motions are fitted to the positions."""

    kind: ClassVar[str] = "guo"

    @property
    def convention(self) -> Convention:
        return CONVENTIONS[len(self.rig.body)]

    @property
    def layout(self) -> Layout:
        return self.convention.layout

    def encode(self, motion: Motion) -> Floats:
        return joints_to_features(motion.positions / self.convention.unit, self.convention)

    def decode(self, features: Floats) -> Motion:
        return fit_motion(self.rig.body, self.positions(features.astype(float)), self.fps, hinges(self.convention))

    def pose(self, features: Array) -> Array:
        return feature_pose(features, self.convention)

    def path(self, features: Array) -> tuple[Array, Array]:
        return feature_path(features, self.convention)


def feature_pose(features: Array, convention: Convention) -> Array:
    """`Codec.pose`, which needs no rig."""
    xp = array_namespace(features)
    height = features[..., HEIGHT : HEIGHT + 1]
    flat = xp.concat([height * 0, height, height * 0, features[..., convention.layout.positions]], axis=-1)
    return xp.reshape(flat, (*flat.shape[:-1], convention.layout.joints, 3)) * convention.unit


def feature_path(features: Array, convention: Convention) -> tuple[Array, Array]:
    """`Codec.path`. Each frame holds the turn (half of it, reversed) and the step that lead to the next."""
    xp = array_namespace(features)
    before = xp.concat([xp.zeros_like(features[..., :1, :3]), features[..., :-1, :3]], axis=-2)
    heading = -2 * xp.cumulative_sum(before[..., TURN], axis=-1)
    velocity = before[..., VELOCITY] * convention.unit
    steps = xp.stack([velocity[..., 0], xp.zeros_like(heading), velocity[..., 1]], axis=-1)
    return heading, xp.cumulative_sum(rotate(about(1, heading), steps), axis=-2)
