import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from limbwise.motion.guo import GuoCodec
from limbwise.motion.guo_features import HUMANML3D, joints_to_features, standard_joints
from limbwise.motion.guo_rig import hinges, measure_rig
from limbwise.motion.inverse_kinematics import fit_motion
from limbwise.motion.motion import Motion
from limbwise.motion.rotations import about, to_vectors
from limbwise.motion.skeleton import unrotated
from tests.published import LAYOUTS, body, motion


def codec_of(layout):
    convention = LAYOUTS[layout]
    return GuoCodec(measure_rig(body(layout).rest_positions[None], convention), convention.fps)


def degrees_between(first, second):
    return np.degrees(np.linalg.norm(to_vectors(first.mT @ second), axis=-1))


@pytest.fixture(scope="module")
def real(mocap):
    return mocap("samples") / "humanml3d"


def test_published_features_decode_to_their_joints(real):
    features, joints = (np.load(real / folder / "012314.npy") for folder in ("new_joint_vecs", "new_joints"))
    codec = GuoCodec(measure_rig(joints, HUMANML3D), 20.0)
    assert np.abs(codec.positions(features) - joints).max() < 1e-4
    assert np.abs(codec.decode(features).positions - joints).max() < 1e-4


@pytest.mark.parametrize("name", ["kick", "walk-turn-left", "wave-right-hand"])
def test_joints_give_the_features_of_the_data_sets_own_code(real, name):
    pair = np.load(real / "pairs" / f"{name}.npz")
    lengths = np.linalg.norm(HUMANML3D.bones(np.load(real / "new_joints" / "012314.npy")[0]), axis=-1)
    features = joints_to_features(standard_joints(pair["joints"], lengths, HUMANML3D), HUMANML3D)
    assert np.abs(features[:-1] - pair["features"]).max() < 1e-3


@pytest.mark.parametrize(("layout", "width"), [("humanml3d", 263), ("kit", 251)])
@pytest.mark.parametrize("number", range(4))
def test_a_motion_comes_back_in_metres_with_its_twist(layout, width, number):
    codec, take = codec_of(layout), motion(layout, number)
    features = codec.encode(take)
    assert (features.shape, features.dtype) == ((len(take), width), np.float32)
    assert features[:, 3].mean() == pytest.approx(900 if layout == "kit" else 0.9, rel=0.15)
    decoded = codec.decode(features)
    expected = take.positions - take.positions[0, 0] * (1, 0, 1)
    assert np.abs(decoded.positions - expected).max() < 2e-3
    assert degrees_between(decoded.world, take.world).max() < 8


@given(st.floats(-np.pi, np.pi), st.floats(-50, 50))
def test_features_do_not_depend_on_where_a_take_starts(angle, shift):
    joints = motion("humanml3d", 1).positions
    moved = joints @ about(1, np.array(angle)) + (shift, 0, -shift)
    assert np.allclose(joints_to_features(moved, HUMANML3D), joints_to_features(joints, HUMANML3D), atol=1e-4)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_batches_of_tensors_give_the_same_positions_and_a_gradient(layout):
    codec = codec_of(layout)
    features = codec.encode(motion(layout, 1))
    batch = torch.tensor(np.stack([features, features]), requires_grad=True)
    positions = codec.positions(batch)
    assert np.allclose(positions[1].detach().numpy(), codec.positions(features), atol=1e-4)
    positions[:, -1].sum().backward()
    assert batch.grad[:, 0, :3].abs().min() > 0


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_single_rest_pose_gives_finite_features_and_no_rotation(layout):
    codec = codec_of(layout)
    rest = codec.rig.body
    features = codec.encode(Motion.rigid(rest, unrotated(1, len(rest)), rest.offsets[:1], codec.fps))
    assert np.isfinite(features).all()
    assert degrees_between(codec.decode(features).rotations, np.eye(3)).max() < 1


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_rig_stands_on_the_floor_with_its_left_at_plus_x(layout):
    rig = codec_of(layout).rig
    rest, sides = rig.body.rest_positions, np.array(rig.anatomy.sides)
    assert rest[:, 1].min() == pytest.approx(0)
    assert (np.sign(rest[sides != 0, 0]) == sides[sides != 0]).all()
    assert [name.startswith("left") for name in rig.body.names] == list(sides == 1)
    assert np.allclose(rest[list(rig.anatomy.opposite)] * (-1, 1, 1), rest, atol=0.02)


@pytest.mark.parametrize(("upper", "axis", "lower", "bend"), [("hip", 1, "knee", 0), ("shoulder", 0, "elbow", 1)])
def test_twist_is_read_from_the_plane_of_the_bend(upper, axis, lower, bend):
    rest = body("kit")
    rotations = unrotated(1, len(rest))
    rotations[0, rest.names.index(f"right_{upper}")] = about(axis, np.array(1.0))
    rotations[0, rest.names.index(f"right_{lower}")] = about(bend, np.array(1.2))
    pose = Motion.rigid(rest, rotations, rest.offsets[:1], 20)
    fitted = fit_motion(rest, pose.positions, 20, hinges(LAYOUTS["kit"]))
    assert degrees_between(fitted.rotations, rotations).max() < 3
