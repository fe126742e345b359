"""Motion onto characters of other builds and hierarchies."""

from dataclasses import replace

import numpy as np
import pytest

from limbwise import formats
from limbwise.character import Character
from limbwise.errors import LimbwiseError
from limbwise.formats.mannequin import mannequin
from limbwise.motion.contacts import foot_slide
from limbwise.motion.following import follow
from limbwise.motion.kinematics import local_rotations, world_rotations
from limbwise.motion.retarget import retarget
from limbwise.motion.rig import Rig
from limbwise.motion.rotations import about, rotate
from limbwise.motion.skeleton import Skeleton
from limbwise.starter.actions import Action
from limbwise.starter.takes import act
from tests.rigs.characters import document_of, joints, played, saved

SQUAT = {
    "hip": ("pelvis", (0.2, 0.92, 0)),
    "knee": ("hip", (0.2, 0.68, 0)),
    "ankle": ("knee", (0.2, 0.2, 0)),
    "toe": ("ankle", (0.2, 0.02, 0.3)),
}


def rehung(take, parents, names=str):
    """The same rest pose and performance, with some joints hung from others, under a new root."""
    old = take.skeleton
    above = [parents.get(name, old.names[parent]) for name, parent in zip(old.names, old.parents, strict=True)]
    tree = (-1, 0, *(old.names.index(name) + 1 if name else 0 for name in above[1:]))
    places = np.vstack([np.zeros(3), old.rest_positions])
    world = np.concatenate([np.eye(3)[None], world_rotations(old.parents, old.rest)])
    offsets = rotate(world[[0, *tree[1:]]].mT, places - places[[0, *tree[1:]]])
    skeleton = Skeleton(("root", *map(names, old.names)), tree, offsets, local_rotations(tree, world))
    return follow(take, old, skeleton, range(-1, len(old)))


@pytest.mark.parametrize("on_the_spot", [False, True])
def test_feet_stay_planted_on_other_legs(make, walk, tmp_path, on_the_spot):
    character = Character.read(saved(document_of(make.human(side=SQUAT)), tmp_path))
    rig, travel = character.rig, walk.positions[:, 0] * (1, 0, 1) * on_the_spot
    translations = walk.translations.copy()
    translations[:, 0] -= travel
    source = replace(walk, translations=translations)
    scale = np.ptp(retarget(walk, rig).positions[:, 0, 2]) / np.ptp(walk.positions[:, 0, 2])
    planted, plain = (
        foot_slide(joints(motion, rig.body.names) + scale * travel[:, None], rig, walk.fps)
        for motion in (character.perform(source), retarget(source, rig))
    )
    assert planted < foot_slide(walk.rig.adopt(walk).positions, walk.rig, walk.fps) + 0.02 < plain / 2
    lowest = joints(character.perform(source), ["left toe", "right toe"])[..., 1].min(axis=1)
    assert np.median(lowest) == pytest.approx(0.02, abs=0.01)


def test_a_loop_stays_closed(make, tmp_path):
    character = Character.read(saved(document_of(make.human(side=SQUAT)), tmp_path))
    done = character.perform(make.human(frames=31))  # a stride lasts 30
    assert done.rotations[-1] == pytest.approx(done.rotations[0], abs=1e-6)
    assert done.positions[-1, 0, 1] == pytest.approx(done.positions[0, 0, 1])


def test_a_character_on_the_motion_s_own_rig_gets_it_exactly(walk, tmp_path):
    walk.save(tmp_path / "rig.bvh")
    done = Character.read(tmp_path / "rig.bvh").perform(walk)
    assert joints(done, walk.skeleton.names) == pytest.approx(walk.positions, abs=1e-4)


LOOSE = {
    "feet on the root": ({"left ankle": None, "right ankle": None}, str),
    "Rigify": (
        {f"{side} {joint}": None for side in ("left", "right") for joint in ("hip", "collar")},
        lambda name: f"DEF-{name}",
    ),
}


@pytest.mark.parametrize(("parents", "names"), LOOSE.values(), ids=LOOSE)
def test_loose_bones_go_with_the_limbs_that_they_belong_to(make, walk, tmp_path, parents, names):
    take = make.human(frames=2)
    expected = Character.read(saved(document_of(take), tmp_path)).perform(walk)
    character = Character.read(saved(document_of(rehung(take, parents, names)), tmp_path))
    again = played(character, walk, tmp_path)
    assert joints(again, map(names, take.skeleton.names)) == pytest.approx(
        joints(expected, take.skeleton.names), abs=1e-4
    )


def test_creatures_go_only_onto_their_own_kind(make, walk, tmp_path):
    dog = Character.read(saved(document_of(make.dog()), tmp_path))
    trot = replace(make.dog(leg=1.1), name="trots")
    assert joints(played(dog, trot, tmp_path), trot.skeleton.names) == pytest.approx(make.dog().positions, abs=0.04)
    with pytest.raises(LimbwiseError, match="no two arms and two legs"):
        dog.perform(walk)
    with pytest.raises(LimbwiseError, match="same joint names"):
        Character.read("smpl").perform(trot)


def test_a_rig_with_no_rest_pose_gets_a_mannequin_that_stands_and_serves_as_a_character(make, walk, tmp_path):
    take = make.human(rest="bones")
    rig = Rig.detect([take])
    replace(rig.restore(rig.adopt(take)), name="Idle").save(tmp_path / "made.glb")
    take.save(tmp_path / "converted.glb")
    made = formats.read(tmp_path / "made.glb")
    order = [made.skeleton.names.index(name) for name in rig.body.names]
    assert made.skeleton.rest_positions[order] == pytest.approx(rig.body.rest_positions, abs=1e-5)
    assert joints(made, rig.body.names) == pytest.approx(joints(take, rig.body.names), abs=1e-5)
    first, second = (Character.read(tmp_path / f"{name}.glb").perform(walk) for name in ("made", "converted"))
    assert joints(first, rig.body.names) == pytest.approx(joints(second, rig.body.names), abs=0.02)


def test_a_real_character_raises_the_same_hand_and_turns_the_same_way(mocap, tmp_path):
    character = Character.read(mocap("samples") / "gltf/human-male.glb")
    raised = replace(act([Action("raise", "left")], np.random.default_rng(0)), name="raises")
    turned = raised.rotations.copy()
    turned[:, 0] = about(1, np.asarray(np.pi / 2)) @ turned[:, 0]
    again = played(character, replace(raised, rotations=turned), tmp_path)
    left, right, head = joints(again, ["hand_l", "hand_r", "head"])[len(again) // 2]
    assert left[1] > head[1] > right[1]
    assert left[2] < head[2] < right[2]  # facing +X, the left is at -Z


def test_collars_that_a_poseless_rig_holds_back_do_not_pinch_the_shoulders(make, tmp_path):
    take = make.human(rest="bones", names=make.numbered())
    rig = Rig.detect([take])
    body = rig.adopt(take)
    for side, sign in ("left", 1), ("right", -1):
        body.rotations[:, rig.parts[f"{side} collar"]] = about(1, np.asarray(0.4 * sign))
    done = Character.read(saved(document_of(make.human()), tmp_path)).perform(rig.restore(body))
    left, right = joints(done, ["left shoulder", "right shoulder"]).swapaxes(0, 1)
    assert np.linalg.norm(left - right, axis=1) == pytest.approx(0.36, abs=1e-3)


def test_fingers_on_a_forearm_stay_together(make, tmp_path):
    fingers = {"wrist": ("elbow", (0.72, 1.42, 0)), "thumb": ("elbow", (0.68, 1.42, 0.03))}
    fingers["nail"] = ("thumb", (0.7, 1.42, 0.05))
    take = make.human(side=fingers, names=lambda key: key.replace("wrist", "palm 1"))
    done = Character.read(saved(document_of(take), tmp_path)).perform(make.human(wrist=1.0))
    assert np.allclose(done.rotations[:, done.skeleton.names.index("right palm 1")], np.eye(3))


def test_the_mannequin_has_no_limbs_for_armour(make):
    take = make.dog()
    rig = Rig.detect([take])
    armour = take.skeleton.rest_positions[take.skeleton.names.index("left armour")]
    for motion in take, rig.restore(rig.adopt(take)):
        assert np.linalg.norm(mannequin(motion).vertices - armour, axis=1).min() > 0.03
