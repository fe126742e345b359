from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter1d

import limbwise
from limbwise.motion.features import RotationCodec
from limbwise.motion.motion import Motion
from limbwise.motion.prepare import normalise_take
from limbwise.motion.rig import Rig
from limbwise.motion.rotations import about, from_vectors

FLIP = np.diag([-1.0, 1, 1])
SEEDS, FRAMES = st.integers(0, 10**6), st.integers(1, 60)


def wander(codec, seed, frames):
    """Smooth random motion, starting at the origin and facing +Z."""
    random, body = np.random.default_rng(seed), codec.rig.body
    turns = gaussian_filter1d(random.normal(size=(frames, len(body), 3)), 4, axis=0)
    root = body.offsets[0] + random.normal(0, 0.03, (frames, 3)).cumsum(0)
    return codec.decode(codec.encode(Motion.rigid(body, from_vectors(turns), root, codec.fps)))


@given(seed=SEEDS, frames=FRAMES)
def test_features_keep_every_rotation_and_position(smpl, seed, frames):
    motion = wander(smpl, seed, frames)
    features = smpl.encode(motion)
    np.testing.assert_allclose(smpl.decode(features).rotations, motion.rotations, atol=1e-4)
    np.testing.assert_allclose(smpl.positions(features), motion.positions, atol=1e-4)
    np.testing.assert_allclose(smpl.positions(torch.from_numpy(features)[None])[0], motion.positions, atol=1e-4)


@given(seed=SEEDS, angle=st.floats(-7, 7))
def test_features_do_not_depend_on_place_or_heading(smpl, seed, angle):
    motion, turn = wander(smpl, seed, 30), about(1, np.asarray(angle))
    rotations = motion.rotations.copy()
    rotations[:, 0] = turn @ rotations[:, 0]
    moved = Motion.rigid(motion.skeleton, rotations, motion.translations[:, 0] @ turn.T + (3, 0, -5), motion.fps)
    np.testing.assert_allclose(smpl.encode(moved), smpl.encode(motion), atol=1e-4)


@given(seed=SEEDS, frames=FRAMES)
def test_mirrored_features_are_those_of_the_mirrored_motion(smpl, seed, frames):
    motion, opposite = wander(smpl, seed, frames), list(smpl.rig.anatomy.opposite)
    rotations = FLIP @ motion.rotations[:, opposite] @ FLIP
    mirrored = replace(motion, rotations=rotations, translations=motion.translations[:, opposite] @ FLIP)
    np.testing.assert_allclose(smpl.mirror(smpl.encode(motion)), smpl.encode(mirrored), atol=1e-4)


@pytest.mark.parametrize(
    "name", ["bvh/mixamo7_walk_circle.bvh", "bvh/daz_pirouette.bvh", "bvh/mocopi_6ch.bvh", "twins/02_04.amc"]
)
def test_real_takes_go_to_features_and_back_to_bvh_within_a_millimetre(mocap, tmp_path, name):
    take = limbwise.read(mocap("samples") / name)
    codec = RotationCodec(Rig.detect([take]), 20)
    normalised = normalise_take(take, codec.rig, 20)
    codec.rig.restore(codec.decode(codec.encode(normalised))).save(tmp_path / "back.bvh")
    back = limbwise.read(tmp_path / "back.bvh")
    joints = [back.skeleton.names.index(name) for name in normalised.skeleton.names]
    assert sorted(back.skeleton.names) == sorted(take.skeleton.names)
    assert np.linalg.norm(back.positions[:, joints] - normalised.positions, axis=-1).max() < 1e-3
