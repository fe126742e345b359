from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter1d

from limbwise.formats import read
from limbwise.motion.anatomy import Anatomy, Leg
from limbwise.motion.contacts import detect_contacts, foot_slide, penetration
from limbwise.motion.feet import lock_feet
from limbwise.motion.motion import Motion
from limbwise.motion.prepare import normalise_take
from limbwise.motion.reach import envelope, reach
from limbwise.motion.rig import Rig
from limbwise.motion.rotations import from_vectors, rotate, to_vectors, unit
from limbwise.motion.skeleton import Skeleton, unrotated
from limbwise.starter.actions import Action
from limbwise.starter.takes import act

FPS = 20


def on_body(action):
    take = act([action], np.random.default_rng(0))
    rig = Rig.detect([take])
    return rig.adopt(take).resample(FPS), rig


@pytest.fixture(scope="module")
def walk():
    return on_body(Action("circle", direction="clockwise"))


def moved(motion, by):
    return Motion.rigid(motion.skeleton, motion.rotations, motion.translations[:, 0] + by, motion.fps)


def spoilt(motion, contacts):
    """As a model would make it: too fast, with wandering joints and unsure contacts."""
    rng = np.random.default_rng(0)

    def noise(shape, size):
        smooth = gaussian_filter1d(rng.normal(size=shape), 2, axis=0)
        return smooth * size / smooth.std()

    rotations = motion.rotations @ from_vectors(noise(motion.rotations.shape[:-1], 0.014))
    root = motion.translations[:, 0] * (1.12, 1, 1.12)
    labels = np.clip(gaussian_filter1d(contacts * 1.0, 0.7, axis=0) + noise(contacts.shape, 0.15), 0, 1)
    return Motion.rigid(motion.skeleton, rotations, root, motion.fps), labels


def sharpest_knee(motion, rig):
    knees = motion.rotations[:, [leg.chain[1] for leg in rig.anatomy.legs]]
    return np.linalg.norm(np.diff(to_vectors(knees[:-1].mT @ knees[1:]), axis=0), axis=-1).max()


@given(st.integers(0, 10_000))
def test_two_bones_reach_any_goal_that_a_bend_and_a_turn_can(seed):
    rng = np.random.default_rng(seed)
    upper, lower, turn = rng.normal(size=(3, 20, 3))
    hinge = unit(rng.normal(size=(20, 3)))
    goal = rotate(from_vectors(turn), upper + rotate(from_vectors(hinge * rng.uniform(0, 6, (20, 1))), lower))
    first, second = reach(upper, lower, goal, hinge)
    np.testing.assert_allclose(rotate(first, upper) + rotate(second, lower), goal, atol=1e-6)
    first, second = reach(upper, lower, 100 * goal, hinge)
    np.testing.assert_allclose(unit(rotate(first, upper) + rotate(second, lower)), unit(goal), atol=1e-6)


@given(st.lists(st.floats(0, 1), min_size=1, max_size=40), st.sampled_from([5, 20, 120]))
def test_an_envelope_covers_its_needs(needs, fps):
    assert (envelope(np.array(needs), fps) >= np.array(needs) - 1e-9).all()


def test_a_walker_is_always_on_a_foot_and_a_jumper_is_not(walk):
    motion, rig = walk
    contacts = detect_contacts(motion.positions, rig, FPS)
    assert contacts.any(axis=1).all()
    assert ((contacts.mean(axis=0) > 0.45) & (contacts.mean(axis=0) < 0.8)).all()
    jump, rig = on_body(Action("jump", direction="up"))
    contacts = detect_contacts(jump.positions, rig, FPS)
    assert contacts[0].all()
    assert not contacts[jump.positions[:, 0, 1].argmax()].any()


def test_contacts_hold_for_any_size_and_a_floating_take(walk):
    motion, rig = walk
    contacts = detect_contacts(motion.positions, rig, FPS)
    small = replace(rig, body=replace(rig.body, offsets=rig.body.offsets / 16))
    assert (detect_contacts(motion.positions / 16, small, FPS) == contacts).all()
    assert (detect_contacts(motion.positions + np.array([0, 0.05, 0]), rig, FPS) == contacts).mean() > 0.99
    assert not detect_contacts(motion.positions + np.array([0, 0.3, 0]), rig, FPS).any()


def test_one_frame_and_no_legs(walk):
    motion, rig = walk
    legless = replace(rig, anatomy=replace(rig.anatomy, legs=()))
    assert detect_contacts(motion.positions[:1], rig, FPS).tolist() == [[True] * 4]
    assert detect_contacts(motion.positions, legless, FPS).shape == (len(motion), 0)
    assert foot_slide(motion.positions, legless, FPS) == foot_slide(motion.positions[:1], rig, FPS) == 0
    assert lock_feet(motion, legless.anatomy, np.zeros((len(motion), 0))) is motion
    for frames in (1, 2, 3, 4):
        locked = lock_feet(motion[:frames], rig.anatomy, np.ones((frames, 4)))
        np.testing.assert_allclose(locked.positions, motion.positions[:frames], atol=5e-3)


def test_measures_have_known_values(walk):
    _, rig = walk
    standing = np.tile(rig.body.rest_positions, (30, 1, 1))
    gliding = standing + np.arange(30)[:, None, None] * np.array([0.42 / FPS, 0, 0])
    assert foot_slide(gliding, rig, FPS) == pytest.approx(0.5, abs=0.01)  # legs of 0.84 m
    assert penetration(standing) == 0
    standing[:15, :, 1] -= standing[..., 1].min() + 0.04
    assert penetration(standing) == pytest.approx(0.02)


def test_locking_stops_sliding_and_mends_the_path_without_popping_knees(walk):
    motion, rig = walk
    rough, labels = spoilt(motion, detect_contacts(motion.positions, rig, FPS))
    locked = lock_feet(rough, rig.anatomy, labels)
    assert foot_slide(rough.positions, rig, FPS) > 0.1
    assert foot_slide(locked.positions, rig, FPS) < 0.02
    assert sharpest_knee(locked, rig) < 1.25 * sharpest_knee(rough, rig)
    rough_error, locked_error = (np.abs(m.positions - motion.positions).mean() for m in (rough, locked))
    assert locked_error < rough_error / 2
    others = np.setdiff1d(np.arange(len(rig.body)), [leg.chain for leg in rig.anatomy.legs])
    assert (locked.rotations[:, others] == rough.rotations[:, others]).all()


@pytest.mark.parametrize("action", [Action("walk", direction="forward"), Action("run"), Action("jump", direction="up")])
def test_locking_leaves_clean_motion_alone_even_if_told_that_every_foot_is_down(action):
    motion, rig = on_body(action)
    contacts = detect_contacts(motion.positions, rig, FPS)
    change = lock_feet(motion, rig.anatomy, contacts).positions - motion.positions
    assert np.linalg.norm(change, axis=-1).mean() < 0.03
    travel = lock_feet(motion, rig.anatomy, np.ones_like(contacts)).positions[-1, 0] - motion.positions[-1, 0]
    assert np.linalg.norm(travel) < 0.05 + 0.15 * np.linalg.norm(motion.positions[-1, 0, ::2])


def test_sunken_feet_come_back_above_the_floor(walk):
    motion, rig = walk
    sunken = moved(motion, (0, -0.06, 0))
    assert penetration(sunken.positions) > 0.02
    assert penetration(lock_feet(sunken, rig.anatomy, np.zeros((len(motion), 4))).positions) == 0


def test_six_legs_that_bend_any_way_stand_still_under_a_wobbling_body():
    parents, offsets = [-1], [(0, 0.3, 0)]
    for angle in np.arange(6) * np.pi / 3:
        x, z = np.cos(angle), np.sin(angle)
        parents += [0, len(parents), len(parents) + 1]
        offsets += [(0.1 * x, 0, 0.1 * z), (0.3 * x, 0.15, 0.3 * z), (0.15 * x, -0.43, 0.15 * z)]
    body = Skeleton(tuple(map(str, range(19))), tuple(parents), np.array(offsets), unrotated(19))
    legs = tuple(Leg(str(hip), (hip, hip + 1, hip + 2), (hip + 2,)) for hip in range(1, 19, 3))
    rotations = unrotated(40, 19)
    rotations[:, 0] = from_vectors(np.sin(np.arange(40) * 0.4)[:, None] * (0.02, 0.06, 0.01))
    motion = Motion.rigid(body, rotations, np.arange(40)[:, None] * (0.004, 0, 0) + (0, 0.3, 0), FPS)
    anatomy = Anatomy({}, legs, tuple(range(19)), (0,) * 19)
    feet = lock_feet(motion, anatomy, np.ones((40, 6))).positions[:, list(anatomy.contacts)]
    assert np.ptp(feet, axis=0).max() < 0.005


def test_real_walks_slide_no_more_than_they_did_before_they_were_spoilt(mocap):
    takes = [read(path) for path in sorted(mocap("bandai").glob("dataset-2_walk_*_001.bvh"))]
    rig = Rig.detect(takes)
    slides = []
    for take in takes:
        real = normalise_take(take, rig, FPS)
        rough, labels = spoilt(real, detect_contacts(real.positions, rig, FPS))
        slides.append([foot_slide(m.positions, rig, FPS) for m in (real, rough, lock_feet(rough, rig.anatomy, labels))])
    real, rough, locked = np.mean(slides, axis=0)
    assert locked < real < rough / 2
