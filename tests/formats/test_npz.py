import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from limbwise import formats
from limbwise.errors import LimbwiseError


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
