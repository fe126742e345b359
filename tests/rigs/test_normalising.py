from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from limbwise.errors import LimbwiseError
from limbwise.motion.calibration import calibration_frames, performance
from limbwise.motion.conventions import as_in_file, standardise
from limbwise.motion.heading import heading
from limbwise.motion.joint_map import AXES, UNITS, JointMap
from limbwise.motion.kinematics import FEW_JOINTS, joint_positions
from limbwise.motion.motion import Motion
from limbwise.motion.prepare import normalise_take
from limbwise.motion.rig import Rig
from limbwise.motion.rotations import about, from_vectors, rotate, slerp
from limbwise.motion.skeleton import Skeleton, unrotated


def saved(take, unit, up):
    """The numbers that a file in these conventions would hold."""
    raw = as_in_file(replace(take, skeleton=replace(take.skeleton, unit=unit, up=up)))
    return replace(raw, skeleton=replace(raw.skeleton, unit=1.0, up="y"))


def moved(take, shift=(0, 0, 0), turn=0.0):
    rotations, translations, yaw = take.rotations.copy(), take.translations.copy(), about(1, np.asarray(turn))
    rotations[:, 0], translations[:, 0] = yaw @ rotations[:, 0], translations[:, 0] @ yaw.T + shift
    return replace(take, rotations=rotations, translations=translations)


@given(st.sampled_from(sorted(UNITS.values())), st.sampled_from(AXES), st.sampled_from(["standing", "bones"]))
def test_unit_and_up_are_found_and_undone(make, unit, up, rest):
    take = make.human(rest=rest, frames=20)
    raw = saved(take, unit, up)
    read = standardise(raw)
    assert (read.skeleton.unit, read.skeleton.up) == (unit, up)
    assert read.positions == pytest.approx(take.positions)
    assert as_in_file(read).positions == pytest.approx(raw.positions)


def test_an_arbitrary_unit_gives_an_ordinary_size(make):
    take = make.human()
    assert standardise(saved(take, 0.004, "y")).positions == pytest.approx(take.positions, rel=0.05, abs=1e-6)


@pytest.mark.parametrize("up", ["y", "z"])
@pytest.mark.parametrize("rest", ["standing", "bones"])
@pytest.mark.parametrize("turn", [0, np.pi / 2, np.pi])
def test_lying_down_throughout_does_not_change_the_axis(make, up, rest, turn):
    take = moved(make.human(rest=rest, pelvis=about(0, np.full(60, -np.pi / 2))), turn=turn)
    take = moved(take, np.outer(0.06 - take.positions[..., 1].min(axis=1), (0, 1, 0)))
    read = standardise(saved(take, 0.01, up))
    assert read.skeleton.unit == 0.01
    if up == "y" or rest == "standing":  # otherwise it may pass for standing along Y, until its rig says not
        assert read.skeleton.up == up
    rig = Rig.detect([standardise(saved(make.human(rest=rest), 0.01, up))])
    assert rig.adopt(read).positions == pytest.approx(take.positions[:, list(rig.joints)])


def test_a_swim_with_no_floor_takes_the_rigs_axis(make):
    swim = moved(make.human(rest="bones", pelvis=about(0, np.full(60, np.pi / 2))), (0, -3, 5))
    read = standardise(swim)
    assert read.skeleton.up == "z"
    rig = Rig.detect([make.human(rest="bones")])
    assert rig.adopt(read).positions == pytest.approx(rig.adopt(swim).positions)


@pytest.mark.parametrize("creature", ["dog", "spider"])
def test_an_animals_unit_and_up_are_found(make, creature):
    skeleton = standardise(saved(getattr(make, creature)(rest="bones"), 0.01, "z")).skeleton
    assert (skeleton.unit, skeleton.up) == (0.01, "z")


def test_the_map_outranks_the_format(make):
    skeleton = standardise(make.human(), JointMap(unit=2.0), unit=0.5, up="z").skeleton
    assert (skeleton.unit, skeleton.up) == (2.0, "z")


@given(st.integers(1, 30), st.integers(0, 4), st.integers(0, 2**31), st.sampled_from([0.0, 1.0]), st.booleans())
def test_any_tree_can_be_read_and_learnt_from(count, frames, seed, size, sided):
    random = np.random.default_rng(seed)
    parents = (-1, *(int(random.integers(max(0, joint - 4), joint)) for joint in range(1, count)))
    words = ["arm", "leg", "head", "tail", "knee", "end", "ik", "spine"]
    names = [f"{side}_{word}{n}" for side in ("left", "right") for word in words for n in range(2)]
    names = tuple(random.permutation(names)[:count].tolist() if sided else map(str, range(count)))
    skeleton = Skeleton(names, parents, size * random.normal(size=(count, 3)), unrotated(count))
    rotations = from_vectors(random.normal(size=(frames + 1, count, 3)))
    take = standardise(Motion.rigid(skeleton, rotations, random.normal(size=(frames + 1, 3)), 30))
    try:
        rig = Rig.detect([take])
    except LimbwiseError as error:
        assert "`pairs: " in error.reason
        return
    kept = list(rig.joints)
    assert rig.restore(rig.adopt(take)).positions[:, kept] == pytest.approx(take.positions[:, kept], abs=1e-6)
    assert set().union(*rig.anatomy.segments.values()) == set(range(1, len(rig.body)))
    assert np.isfinite(normalise_take(take, rig, 20).positions).all()


@pytest.fixture(scope="module")
def rig(make):
    return Rig.detect([make.human()])


@given(st.floats(-3, 3), st.floats(-50, 50), st.sampled_from([-2.0, -0.2, 0.3]))
def test_where_a_take_was_captured_does_not_matter(make, rig, turn, away, lift):
    take = make.human()
    plain, other = (normalise_take(one, rig, 20) for one in (take, moved(take, (away, lift, -away), turn)))
    assert other.positions == pytest.approx(plain.positions, abs=0.005)
    assert (heading(other)[0], *other.positions[0, 0, ::2]) == pytest.approx((0, 0, 0), abs=1e-9)
    assert (other.fps, len(other)) == (20, 40)


def test_a_take_on_the_floor_keeps_its_height_through_a_jump_and_a_glitch(make, rig):
    take = make.human()
    take.translations[20:50, 0, 1] += 0.5
    take.translations[5, 0, 1] -= 0.4
    assert normalise_take(take, rig, 30).positions[:, 0, 1] == pytest.approx(take.positions[:, 0, 1])


def test_heading_leaves_out_the_sway_of_a_step(make, rig):
    assert np.abs(heading(rig.adopt(make.human(frames=150)))[20:-20]).max() < 0.03  # the hips sway by 0.12


@pytest.mark.parametrize(("axis", "angle"), [(0, 2 * np.pi), (2, 2 * np.pi), (0, -np.pi / 2), (0, np.pi), (2, np.pi)])
def test_heading_holds_through_somersaults_cartwheels_lying_down_and_handstands(make, rig, axis, angle):
    noise = from_vectors(np.random.default_rng(0).normal(0, 0.03, (60, 3)))
    pelvis = about(1, np.asarray(1.0)) @ about(axis, np.linspace(-0.3, 1.3, 60).clip(0, 1) * angle) @ noise
    assert heading(rig.adopt(make.human(pelvis=pelvis))) == pytest.approx(1.0, abs=0.15)


@pytest.mark.parametrize("frames", [1, 2, 60])
def test_heading_follows_a_fast_spin_to_both_ends(make, rig, frames):
    angles = 0.5 + 0.4 * np.arange(frames)
    assert heading(rig.adopt(make.human(frames=frames, pelvis=about(1, angles)))) == pytest.approx(angles, abs=1e-6)


@given(st.integers(0, 2**31))
def test_mirroring_negates_the_heading(make, rig, seed):
    pelvis = from_vectors(np.random.default_rng(seed).normal(0, 0.2, (60, 3)).cumsum(axis=0))
    mirror = np.diag([-1.0, 1, 1])
    plain, mirrored = (heading(rig.adopt(make.human(pelvis=turns))) for turns in (pelvis, mirror @ pelvis @ mirror))
    assert mirrored == pytest.approx(-plain)


def posed(take, held, blended):
    """The take with its first frames made a T-pose and the way out of it."""
    lead = held + blended
    share = np.concatenate([np.zeros(held), np.arange(1, blended + 1) / (blended + 1)])
    if lead:
        first = np.repeat(take.rotations[lead : lead + 1], lead, axis=0)
        take.rotations[:lead] = slerp(unrotated(*first.shape[:2]), first, share[:, None])
    return take


@pytest.mark.parametrize(("held", "blended"), [(0, 0), (1, 0), (10, 0), (1, 3), (45, 20)])
def test_a_t_pose_is_dropped_with_the_way_out_of_it(make, held, blended):
    take, lead = posed(make.human(frames=150), held, blended), held + blended
    assert lead <= calibration_frames(take) <= lead + (10 if blended > 3 else 0)


def test_a_t_pose_is_dropped_on_a_rig_that_only_its_joint_map_explains(make):
    wing = {"wing": ("chest", (0.1, 1.3, -0.1)), "rib": ("wing", (0.4, 1.5, -0.2)), "tip": ("rib", (0.8, 1.6, -0.3))}
    take = posed(make.human(frames=150, side=wing, names=make.numbered()), 45, 20)
    wings = tuple(name for joint, name in enumerate(take.skeleton.names) if take.skeleton.rest_positions[joint, 2] < 0)
    assert performance(take).start == performance(take, JointMap(ignore=("of another rig",))).start == 0
    assert 65 <= performance(take, JointMap(ignore=wings)).start <= 75


def test_a_take_that_is_only_a_t_pose_is_kept(make):
    take = make.human()
    assert calibration_frames(replace(take, rotations=unrotated(60, len(take.skeleton)))) == 0


@pytest.mark.parametrize(("held", "blended"), [(1, 0), (10, 0), (1, 3), (45, 20)])
def test_a_t_pose_at_the_end_is_dropped_too(make, rig, held, blended):
    take = posed(make.human(frames=180), held, blended)[::-1]
    kept = performance(take)
    assert kept == slice(0, 180 - calibration_frames(take[::-1]))
    assert kept.stop <= 180 - held - blended
    assert len(normalise_take(take, rig, 30)) == kept.stop


def test_a_short_take_that_ends_with_the_arms_held_out_keeps_them_unless_it_starts_so(make):
    take = posed(make.human(frames=120), 30, 20)[::-1]
    assert performance(take) == slice(0, 120)
    kept = performance(posed(take, 2, 0))
    assert kept.start == 2
    assert 60 <= kept.stop <= 70


@pytest.mark.parametrize("count", [FEW_JOINTS, FEW_JOINTS + 1, 2000])
def test_positions_follow_the_bones_in_a_tree_of_any_size(count):
    random = np.random.default_rng(0)
    parents = (-1, *(int(random.integers(max(0, joint - 9), joint)) for joint in range(1, count)))
    world, bones = from_vectors(random.normal(size=(2, count, 3))), random.normal(size=(count, 3))
    positions, above = joint_positions(parents, world, bones), list(parents[1:])
    assert np.allclose(positions[:, 0], bones[0])
    assert np.allclose(positions[:, 1:] - positions[:, above], rotate(world[:, above], bones[1:]))


def test_a_motion_takes_a_slice_of_frames_and_refuses_one_number(make):
    take = make.human()
    assert take[5:6].positions[0] == pytest.approx(take.positions[5])
    for misuse in (lambda: take[5], lambda: take[np.int64(5)], lambda: list(take)):
        with pytest.raises(TypeError, match="slice of frames"):
            misuse()
