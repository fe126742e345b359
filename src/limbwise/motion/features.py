"""Features that keep each joint's true rotation, so that motion goes back onto the rig without inverse kinematics."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from array_api_compat import array_namespace, device

from limbwise.motion.arrays import Array, Floats
from limbwise.motion.codec import Codec
from limbwise.motion.contacts import detect_contacts
from limbwise.motion.heading import heading
from limbwise.motion.kinematics import joint_positions, local_rotations
from limbwise.motion.layout import HEIGHT, TURN, VELOCITY, Layout
from limbwise.motion.motion import Motion
from limbwise.motion.rotations import about, from_6d, rotate, to_6d


@dataclass(frozen=True, eq=False)
class RotationCodec(Codec):
    """Everything is expressed in the frame of the root's heading, and rates are per frame.

    Rotations are relative to that frame, not to the parent, so that errors do not add up along a limb.
    """

    kind = "rotations"

    @cached_property
    def layout(self) -> Layout:
        return Layout(len(self.rig.body), tuple(len(leg.contacts) for leg in self.rig.anatomy.legs), rotates_root=True)

    def encode(self, motion: Motion) -> Floats:
        layout, frames, positions = self.layout, len(motion), motion.positions
        angle = heading(motion)
        facing = about(1, angle)
        velocities = _ahead(positions) @ facing
        around = (positions - positions[:, :1] * [1, 0, 1]) @ facing
        rotations = to_6d(facing.mT[:, None] @ motion.world)
        features = np.empty((frames, layout.width), np.float32)
        features[:, TURN] = _ahead(angle)
        features[:, VELOCITY] = velocities[:, 0, ::2]
        features[:, HEIGHT] = positions[:, 0, 1]
        features[:, layout.positions] = around[:, 1:].reshape(frames, -1)
        features[:, layout.rotations] = rotations[:, 1:].reshape(frames, -1)
        features[:, layout.velocities] = velocities.reshape(frames, -1)
        features[:, layout.contacts] = detect_contacts(positions, self.rig, self.fps)
        features[:, layout.root_rotation] = rotations[:, 0]
        return features

    def decode(self, features: Floats) -> Motion:
        features = features.astype(float)
        angle, root = self.path(features)
        root[:, 1] = features[:, HEIGHT]
        world = about(1, angle)[:, None] @ self._rotations(features)
        return Motion.rigid(self.rig.body, local_rotations(self.rig.body.parents, world), root, self.fps)

    def pose(self, features: Array) -> Array:
        xp = array_namespace(features)
        offsets = xp.asarray(self.rig.body.offsets, dtype=features.dtype, device=device(features))
        up = xp.asarray([0, 1, 0], dtype=features.dtype, device=device(features))
        around = joint_positions(self.rig.body.parents, self._rotations(features), offsets) - offsets[0, :]
        return around + features[..., HEIGHT, None, None] * up

    def path(self, features: Array) -> tuple[Array, Array]:
        xp = array_namespace(features)
        angle = xp.cumulative_sum(features[..., :-1, TURN], axis=-1, include_initial=True)
        sideways, forwards = xp.unstack(features[..., VELOCITY], axis=-1)
        steps = rotate(about(1, angle), xp.stack([sideways, xp.zeros_like(sideways), forwards], axis=-1))
        return angle, xp.cumulative_sum(steps[..., :-1, :], axis=-2, include_initial=True)

    def _rotations(self, features: Array) -> Array:
        """[..., frames, joints, 3, 3]"""
        xp = array_namespace(features)
        columns = xp.concat([features[..., self.layout.root_rotation], features[..., self.layout.rotations]], axis=-1)
        return from_6d(xp.reshape(columns, (*features.shape[:-1], self.layout.joints, 6)))

    def mirror(self, features: Floats) -> Floats:
        """The features [..., columns] of the motion's mirror image."""
        columns, signs = self._reflection
        mirrored: Floats = features.take(columns, -1) * signs
        return mirrored

    @cached_property
    def _reflection(self) -> tuple[Floats, Floats]:
        """Mirroring only reorders columns and changes signs."""
        layout, anatomy = self.layout, self.rig.anatomy
        columns, signs = np.arange(layout.width), np.ones(layout.width, np.float32)
        opposite = np.array(anatomy.opposite)
        vector, rotation = (-1, 1, 1), (1, -1, -1, -1, 1, 1)
        for block, order, flips in (
            (layout.positions, opposite[1:] - 1, vector),
            (layout.rotations, opposite[1:] - 1, rotation),
            (layout.velocities, opposite, vector),
            (layout.contacts, [anatomy.contacts.index(opposite[joint]) for joint in anatomy.contacts], (1,)),
            (layout.root_rotation, [0], rotation),
        ):
            columns[block] = columns[block].reshape(-1, len(flips))[order].ravel()
            signs[block] = np.tile(flips, len(order))
        signs[[TURN, VELOCITY.start]] = -1
        return columns, signs


def _ahead(values: Floats) -> Floats:
    """The change to the next frame; the last frame carries on as the one before it."""
    changes = np.diff(values, axis=0)
    return np.concatenate([changes, changes[-1:] if len(changes) else np.zeros_like(values)])
