from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from limbwise import formats
from limbwise.errors import LimbwiseError
from limbwise.formats.amass import PELVIS
from limbwise.motion.motion import Motion
from limbwise.motion.smpl import smpl_skeleton


@given(st.integers(0, 999), st.integers(1, 9))
def test_a_motion_reads_back_and_is_plain_arrays(scratch, random_motion, seed, joints):
    motion = random_motion(seed, joints, unit=0.01, up="z", channels=(("Xrotation",),) * joints if seed % 2 else None)
    motion.save(scratch / "take.npz")
    again = formats.read(scratch / "take.npz")
    assert (again.skeleton.to_dict(), again.fps, again.name) == (motion.skeleton.to_dict(), 30, "take")
    with np.load(scratch / "take.npz", allow_pickle=False) as stored:
        for positions in again.positions, stored["positions"]:
            np.testing.assert_allclose(positions, motion.positions, atol=1e-5)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"names": np.array([{}], dtype=object)}, "Python objects"),
        ({"parents": np.arange(7)}, "`parents`"),
        ({"rotations": np.zeros((5, 7, 4))}, "`rotations` is"),
        ({"rotations": np.zeros((5, 7, 3, 3))}, "rotation matrices"),
        ({"translations": np.full((5, 7, 3), np.nan)}, "NaN"),
        ({"fps": 0}, "`fps`"),
    ],
)
def test_a_fault_is_named(tmp_path, random_motion, change, words):
    random_motion(0).save(tmp_path / "take.npz")
    with np.load(tmp_path / "take.npz") as stored:
        np.savez(tmp_path / "changed.npz", **{**stored, **change})
    with pytest.raises(LimbwiseError, match=words):
        formats.read(tmp_path / "changed.npz")


@pytest.mark.parametrize(("key", "words"), [("poses", "AMASS"), ("joints", "not in Limbwise's layout")])
def test_other_layouts_are_told_what_to_export(tmp_path, key, words):
    np.savez(tmp_path / "other.npz", **{key: np.zeros((4, 156))})
    with pytest.raises(LimbwiseError, match=words):
        formats.read(tmp_path / "other.npz")


@pytest.mark.parametrize("size", [1, 1.2])
def test_a_motion_on_smpl_s_skeleton_has_amass_s_parameters_too(tmp_path, random_motion, size):
    """They are played as SMPL plays them: axis-angles down the tree, about the pelvis, plus `trans`, with Z up."""
    smpl, random = smpl_skeleton(), np.random.default_rng(0)
    turns = Rotation.from_rotvec(random.normal(0, 0.15, (4 * 22, 3))).as_matrix().reshape(4, 22, 3, 3)
    motion = Motion.rigid(smpl, turns, random.normal(0, 0.02, (4, 3)) + smpl.offsets[0], 20)
    Motion(replace(smpl, offsets=smpl.offsets * size), turns, motion.translations * size, 20).save(tmp_path / "a.npz")
    with np.load(tmp_path / "a.npz", allow_pickle=False) as stored:
        assert (stored["poses"].shape, stored["betas"].shape, stored["dmpls"].shape) == ((4, 156), (16,), (4, 8))
        assert (stored["gender"], stored["mocap_framerate"]) == ("neutral", 20)
        poses = Rotation.from_rotvec(stored["poses"][:, :66].reshape(-1, 3)).as_matrix().reshape(turns.shape)
        x, y, z = np.moveaxis(Motion.rigid(smpl, poses, stored["trans"] + PELVIS, 20).positions, -1, 0)
    np.testing.assert_allclose(np.stack([x, z, -y], axis=-1), motion.positions, atol=1e-6)
    np.testing.assert_allclose(poses[:, 1:], turns[:, 1:], atol=1e-6)
    assert len(formats.read(tmp_path / "a.npz")) == 4
    random_motion(0).save(tmp_path / "other.npz")
    with np.load(tmp_path / "other.npz") as stored:
        assert "poses" not in stored
