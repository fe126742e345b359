import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from limbwise.motion.cycles import best_cycle, closed, on_the_spot
from limbwise.motion.heading import heading
from limbwise.motion.motion import concatenated
from limbwise.motion.rig import Rig
from limbwise.motion.rotations import to_vectors
from limbwise.motion.seams import following, turned
from limbwise.starter.actions import variants
from limbwise.starter.takes import act


@pytest.fixture(scope="module")
def clips():
    made = {kind: act([variants(kind)[0]], np.random.default_rng(0)) for kind in ("walk", "run", "wave", "circle")}
    rig = Rig.detect([made["walk"]])
    return {kind: rig.adopt(take).resample(20) for kind, take in made.items()}


def change(motion, order):
    """[frames - order]: the largest step of any joint, or the largest change of step."""
    return np.linalg.norm(np.diff(motion.positions, order, axis=0), axis=-1).max(axis=1)


KINDS = st.sampled_from(["walk", "run", "wave", "circle"])


@given(first=KINDS, second=KINDS, end=st.integers(1, 60), start=st.integers(0, 20), angle=st.floats(-6, 6))
def test_any_two_stretches_join_with_no_pop(clips, first, second, end, start, angle):
    before = turned(clips[first][:end], np.full(len(clips[first][:end]), angle))
    after = following(before, clips[second][start:])
    whole = concatenated([before, after])
    assert change(whole, 1).max() < 1.3 * change(clips["run"], 1).max()
    assert change(whole, 2).max() < 1.3 * change(clips["run"], 2).max()
    np.testing.assert_allclose(after.rotations[22:, 1:], clips[second].rotations[start + 22 :, 1:], atol=1e-12)


def test_a_walk_goes_on_from_where_and_the_way_that_the_last_part_ended(clips):
    before = clips["circle"][: len(clips["circle"]) // 3]
    after = following(before, clips["walk"])
    ahead, (x, z) = heading(before)[-1], (after.positions[-1, 0] - before.positions[-1, 0])[::2]
    assert abs(ahead) > 1
    assert abs(np.angle(np.exp(1j * (np.arctan2(x, z) - ahead)))) < 0.2


def test_a_motion_that_is_cut_in_two_joins_up_as_it_was(clips):
    walk = clips["walk"]
    assert np.abs(following(walk[:30], walk[30:]).positions - walk[30:].positions).max() < 0.06


@pytest.mark.parametrize("kind", ["walk", "run", "circle"])
@pytest.mark.parametrize("end", [27, 38])
def test_a_closed_cycle_on_the_spot_repeats_with_no_pop(clips, kind, end):
    cut = clips[kind][12:end]
    loop = on_the_spot(closed(cut, keep_turn=False), cyclic=True)
    twice, seam = concatenated([loop, loop]), slice(len(loop) - 2, len(loop))
    assert change(twice, 2)[seam].max() <= change(cut, 2).max()
    assert np.abs(loop.positions[:, 0, ::2]).max() < 0.04


def test_a_loop_keeps_a_real_turn_and_where_it_starts(clips):
    cut = clips["circle"][20:60]
    loop = closed(cut)
    np.testing.assert_allclose(loop.positions[:15], cut.positions[:15], atol=1e-6)
    assert abs(np.ptp(heading(loop)) - np.ptp(heading(cut))) < 0.1
    assert np.abs(to_vectors(loop.rotations[-1, 1:].mT @ loop.rotations[0, 1:])).max() < 0.4


def test_the_best_cycle_of_a_walk_is_whole_strides_and_of_a_gesture_all_of_it(clips):
    walk, wave = clips["circle"], clips["wave"]
    cycle = best_cycle(walk[20:], 2.5)
    ends = walk[20:].rotations[[cycle.start, cycle.stop], 1:]
    assert 40 <= cycle.stop - cycle.start <= 60
    assert np.abs(to_vectors(ends[0].mT @ ends[1])).max() < 0.15
    assert len(wave[best_cycle(wave)]) > 0.75 * len(wave)
