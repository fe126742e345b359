from dataclasses import replace

import numpy as np
import pytest

from limbwise.evaluation import physical
from limbwise.motion.codec import joint_errors
from limbwise.motion.features import RotationCodec
from limbwise.motion.layout import HEIGHT


@pytest.fixture
def codec(rig):
    return RotationCodec(rig, 20.0)


def test_jitter_is_the_third_derivative():
    times = np.arange(30)[:, None, None] / 20
    assert physical.jitter(times**3 * [0, 1, 0], 20) == pytest.approx(6)
    assert physical.jitter(times**2 * [1, 1, 1], 20) == pytest.approx(0, abs=1e-8)
    assert np.isnan(physical.jitter(np.zeros((3, 2, 3)), 20))


def test_drift_counts_only_with_root_travel(codec, glide):
    true, fast = (codec.encode(glide(speed, frames=41)) for speed in (1.0, 1.1))
    # 0.1 m/s too fast for two seconds is 100 mm off on average.
    assert joint_errors(codec, true, fast) == pytest.approx((0, 0.1), abs=1e-5)


def test_a_wrong_arm_counts_around_the_hips(codec, glide):
    true, bent = glide(), glide(lift=1.0)
    expected = np.linalg.norm(true.positions - bent.positions, axis=-1).mean()
    errors = joint_errors(codec, codec.encode(true), codec.encode(bent))
    assert errors == pytest.approx((expected, expected), rel=1e-4)


def test_qualities_see_sliding_and_sinking(rig, glide):
    offsets = rig.body.offsets.copy()
    offsets[0, 1] += 0.04  # thick soles: no joint is on the floor
    codec = RotationCodec(replace(rig, body=replace(rig.body, offsets=offsets)), 20.0)
    standing, gliding = (codec.encode(glide(speed)) for speed in (0, 0.8))
    standing[:, HEIGHT] = gliding[:, HEIGHT] = offsets[0, 1]
    sunk = standing.copy()
    sunk[:, HEIGHT] -= 0.03
    still, sliding, under = physical.qualities(codec, [standing, gliding, sunk])
    assert still == pytest.approx([0, 0, 0, 2], abs=1e-3)
    assert sliding[0] == pytest.approx(1, abs=0.15)  # the legs are about 0.8 m long
    assert under[1] == pytest.approx(30, abs=0.01)


def test_a_slowed_copy_is_at_no_distance_and_a_raised_one_at_its_height(codec, glide):
    take, slowed = (codec.encode(glide(lift=0.5, frames=frames)) for frames in (40, 70))
    raised = take.copy()
    raised[:, HEIGHT] += 0.02
    library, queries = (
        np.array([physical.outline(codec, features) for features in group])
        for group in ([codec.encode(glide(lift=-1)), take], [slowed, raised])
    )
    assert physical.nearest(queries, library) == pytest.approx([0, 20], abs=0.01)
