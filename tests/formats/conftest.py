import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from limbwise import formats
from limbwise.errors import LimbwiseError
from limbwise.motion.joint_map import JointMap
from limbwise.motion.motion import Motion
from limbwise.motion.skeleton import Skeleton, unrotated


@pytest.fixture(scope="session")
def scratch(tmp_path_factory):
    """A folder for property tests, which cannot have a new one for each example."""
    return tmp_path_factory.mktemp("formats")


@pytest.fixture(scope="session")
def random_motion():
    """A synthetic motion on a random tree, which is seldom in depth-first order."""

    def make(seed, joints=7, frames=5, *, turned_rest=True, sliding=True, **conventions):
        random = np.random.default_rng(seed)

        def turns(*shape):
            return Rotation.random(int(np.prod(shape)), random).as_matrix().reshape(*shape, 3, 3)

        parents = (-1, *(int(random.integers(joint)) for joint in range(1, joints)))
        offsets = random.normal(0, 0.3, (joints, 3))
        tips = {joint: (0.0, 0.1, 0.05) for joint in range(joints) if joint not in parents}
        rest = turns(joints) if turned_rest else unrotated(joints)
        skeleton = Skeleton(tuple(f"joint {n}" for n in range(joints)), parents, offsets, rest, tips, **conventions)
        moving = (np.arange(joints) == 0) | (sliding & (random.random(joints) < 0.3))
        translations = offsets + random.normal(0, 0.05, (frames, joints, 3)) * moving[:, None]
        return Motion(skeleton, turns(frames, joints), translations, 30.0, "take")

    return make


@pytest.fixture(scope="session")
def read_or_refuse():
    """Check that a damaged file gives finite rotations and places, or a LimbwiseError that names a file."""

    def attempt(path):
        try:
            clips = formats.read_clips(path, JointMap(unit=1.0, up="y"))
        except LimbwiseError as error:
            assert error.path is not None
            return
        for clip in clips:
            assert len(clip) and clip.fps > 0 and np.isfinite(clip.positions).all()
            np.testing.assert_allclose(np.linalg.det(clip.rotations), 1, atol=0.02)

    return attempt
