import json
from dataclasses import replace

import numpy as np
import pytest

from limbwise.errors import LimbwiseError
from limbwise.motion.joint_map import JointMap
from limbwise.motion.motion import Motion
from limbwise.motion.rig import Rig, signature
from limbwise.motion.rotations import about
from limbwise.motion.smpl import smpl_skeleton
from limbwise.motion.survey import at_rest

KEYS = ["pelvis", "spine", "chest", "neck", "head", "collar", "shoulder", "elbow", "wrist", "finger", "thumb"]
KEYS += ["hip", "knee", "ankle", "toe"]
# The words for the two sides, where they go, and the rig's name for each of KEYS.
HABITS = {
    "mixamo": "Left Right rig:{}{} Hips Spine Spine1 Neck Head Shoulder Arm ForeArm Hand HandIndex1 HandThumb1 "
    "UpLeg Leg Foot ToeBase",
    "biped": "L R Bip01_{}_{} Pelvis Spine Spine1 Neck Head Clavicle UpperArm Forearm Hand Finger1 Finger0 "
    "Thigh Calf Foot Toe0",
    "daz": "l r {}{} hip abdomen chest neck head Collar Shldr ForeArm Hand Index1 Thumb1 Thigh Shin Foot Toe",
    "unreal": "_l _r {1}{0} pelvis spine_01 spine_02 neck_01 head clavicle upperarm lowerarm hand index_01 thumb_01 "
    "thigh calf foot ball",
    "rigify": ".L .R DEF-{1}{0} spine spine.001 spine.002 spine.004 spine.006 shoulder upper_arm forearm hand "
    "palm.01 thumb.01 thigh shin foot toe",
    "vrm": "L_ R_ J_Bip_{}{} Hips Spine Chest Neck Head Shoulder UpperArm LowerArm Hand Index1 Thumb1 "
    "UpperLeg LowerLeg Foot ToeBase",
    "acclaim": "l r {}{} root lowerback thorax lowerneck head clavicle humerus radius wrist fingers thumb "
    "femur tibia foot toes",
    "numbered nodes": "Left Right {}{} Hips Spine Chest Neck Head Collar Shoulder Elbow Wrist Finger Thumb "
    "Hip Knee Ankle Toe",
}
PARTS = {"upper arm": "shoulder", "forearm": "elbow", "hand": "wrist", "thigh": "hip", "shin": "knee", "foot": "ankle"}


def naming(habit):
    left, right, pattern, *words = HABITS[habit].split()

    def name(key):
        side, _, joint = key.rpartition(" ")
        number = f"_{KEYS.index(joint) + 20 * len(side)}" if habit == "numbered nodes" else ""
        return pattern.format({"left": left, "right": right, "": ""}[side], words[KEYS.index(joint)]) + number

    return name


def named(rig, joints):
    return [rig.body.names[joint] for joint in joints]


def assert_roles(rig, name=str):
    for side in ("left", "right"):
        for part, key in PARTS.items():
            assert named(rig, rig.parts[f"{side} {part}"])[0] == name(f"{side} {key}")
    assert named(rig, rig.parts["head"]) == [name("head")]


@pytest.mark.parametrize("rest", ["standing", "lowered", "bones"])
@pytest.mark.parametrize("habit", [*HABITS, "meaningless"])
def test_a_humanoid_is_recognised_under_any_names(make, habit, rest):
    name = make.numbered() if habit == "meaningless" else naming(habit)
    rig = Rig.detect([make.human(names=name, rest=rest)])
    assert_roles(rig, name)
    assert len(rig.body) == 21  # no fingers
    assert rig.symmetric
    wrist = rig.body.rest_positions[rig.parts["left hand"][0]]
    assert wrist == pytest.approx((0.72, 1.42, 0), abs=0.04)


@pytest.mark.parametrize("meaningless", [False, True])
def test_roll_joints_connectors_and_helpers_take_no_role(make, meaningless):
    side = {
        "socket": ("pelvis", (0, 0.97, 0)),
        "hip": ("link", (0.09, 0.92, 0)),
        "link": ("pelvis", (0, 0.97, 0)),
        "thigh roll": ("hip", (0.09, 0.71, 0)),
        "knee": ("thigh roll", (0.09, 0.5, 0)),
        "arm roll": ("shoulder", (0.32, 1.42, 0)),
        "elbow": ("arm roll", (0.47, 1.42, 0)),
        "forearm twist": ("elbow", (0.6, 1.42, 0)),
    }
    name = make.numbered() if meaningless else str
    rig = Rig.detect([make.human(side=side, names=name)])
    assert_roles(rig, name)
    assert name("left thigh roll") in rig.body.names
    assert not {name("left forearm twist"), name("left socket")} & set(rig.body.names)
    assert named(rig, rig.anatomy.legs[0].chain)[0] == name("left hip")


@pytest.mark.parametrize("hips_hang_from", ["spine", "girdle"])
def test_legs_may_hang_from_the_spine_or_beside_it(make, hips_hang_from):
    trunk = {"root": (None, (0, 0, 0)), **make.TRUNK, "pelvis": ("root", (0, 0.97, 0))}
    trunk |= {"girdle": ("pelvis", (0, 0.95, 0)), "ik foot root": ("root", (0, 0, 0))}
    take = make.human(
        trunk=trunk, side={"hip": (hips_hang_from, (0.09, 0.92, 0)), "ik foot": ("ik foot root", (1, 0, 0))}
    )
    rig = Rig.detect([take])
    assert_roles(rig)
    assert rig.body.names[0] == {"spine": "spine", "girdle": "pelvis"}[hips_hang_from]
    kept = list(rig.joints)
    assert rig.restore(rig.adopt(take)).positions[:, kept] == pytest.approx(take.positions[:, kept], abs=1e-9)


def test_smpl_has_the_methods_segments_and_keeps_its_joints_in_order():
    rig = Rig.detect([at_rest(smpl_skeleton())])
    assert rig.body.names == smpl_skeleton().names
    expected = {"torso": ["spine1", "spine2", "spine3", "neck", "head"]}
    for side in ("left", "right"):
        expected[f"{side} arm"] = ["spine3", *(f"{side}_{name}" for name in ("collar", "shoulder", "elbow", "wrist"))]
        expected[f"{side} leg"] = [f"{side}_{name}" for name in ("hip", "knee", "ankle", "foot")]
    assert {name: named(rig, joints) for name, joints in rig.anatomy.segments.items()} == expected
    assert named(rig, rig.anatomy.contacts) == ["left_ankle", "left_foot", "right_ankle", "right_foot"]


def test_kit_keeps_its_21_joints_in_order(make):
    joints = {"root": (None, (0, 0.95, 0)), "BP": ("root", (0, 1.05, 0)), "BT": ("BP", (0, 1.15, 0))}
    joints |= {"BLN": ("BT", (0, 1.45, 0)), "BUN": ("BLN", (0, 1.55, 0))}
    arm = {"S": (0.18, 1.42, 0), "E": (0.18, 1.12, 0), "W": (0.18, 0.87, 0)}
    leg = {
        "H": (0.09, 0.9, 0),
        "K": (0.09, 0.5, 0),
        "A": (0.09, 0.08, 0),
        "Mrot": (0.09, 0.02, 0.08),
        "F": (0.09, 0.02, 0.17),
    }
    for limb, top in ((arm, "BLN"), (leg, "root")):
        for side, sign in (("L", 1), ("R", -1)):
            for parent, (name, (x, y, z)) in zip([top, *(side + key for key in limb)], limb.items(), strict=False):
                joints[side + name] = (parent, (sign * x, y, z))
    rig = Rig.detect([make.animate(joints, {}, np.zeros((1, 3)))])
    assert rig.body.names == tuple(joints)
    assert named(rig, rig.parts["left shin"] + rig.parts["right forearm"]) == ["LK", "RE"]


@pytest.mark.parametrize("rest", ["standing", "bones"])
@pytest.mark.parametrize("meaningless", [False, True])
def test_a_dog_has_four_legs_a_head_and_a_tail(make, rest, meaningless):
    name = make.numbered() if meaningless else str
    rig = Rig.detect([make.dog(rest=rest, names=name)])
    assert not rig.humanoid
    assert rig.symmetric
    assert [leg.segment for leg in rig.anatomy.legs] == [
        "left hind leg",
        "right hind leg",
        "left foreleg",
        "right foreleg",
    ]
    assert named(rig, rig.anatomy.legs[2].contacts) == [name("left hand"), name("left finger")]
    assert named(rig, rig.anatomy.segments["tail"]) == [name("tail 1"), name("tail 2")]
    assert name("head") in named(rig, rig.anatomy.segments["head"])
    assert name("left armour") not in rig.body.names
    assert rig.body.rest_positions[rig.body.names.index(name("head"))] == pytest.approx((0, 0.65, 0.75), abs=0.04)


@pytest.mark.parametrize("meaningless", [False, True])
def test_a_spider_stands_on_the_ends_of_eight_legs(make, meaningless):
    name = make.numbered() if meaningless else str
    take = make.spider(names=name)
    rig = Rig.detect([take])
    expected = [name(f"{side} tibia {number}") + " end" for number in range(4) for side in ("left", "right")]
    assert named(rig, rig.anatomy.contacts) == expected
    assert rig.symmetric
    assert rig.adopt(take).positions[:, list(rig.anatomy.contacts), 1] == pytest.approx(0, abs=1e-9)
    assert rig.restore(rig.adopt(take)).positions == pytest.approx(take.positions, abs=1e-9)
    assert {joint for joints in rig.anatomy.segments.values() for joint in joints} == set(range(1, len(rig.body)))


@pytest.mark.parametrize("gripper", [False, True])
def test_a_chain_has_no_legs_and_no_mirror(make, gripper):
    joints = {f"link {n}": (f"link {n - 1}" if n else None, (0, 0.3 * n, 0)) for n in range(6)}
    if gripper:
        joints |= {"left finger": ("link 5", (0.03, 1.55, 0)), "right finger": ("link 5", (-0.03, 1.55, 0))}
    bends = {f"link {n}": about(n % 3, np.linspace(0, 0.5, 9)) for n in range(6)}
    take = make.animate(joints, bends, np.zeros((9, 3)))
    rig = Rig.detect([take])
    assert (rig.symmetric, rig.anatomy.legs, rig.body.names) == (False, (), tuple(joints))
    assert rig.restore(rig.adopt(take)).positions == pytest.approx(take.positions, abs=1e-9)


def test_a_creature_with_as_many_joints_as_a_file_may_hold_keeps_them_all_and_pairs_its_arms(make):
    joints = {"hub": (None, (0, 1, 0))}
    for side, sign in ("left", 1), ("right", -1):
        for arm in range(4):
            for link in range(249):
                above = f"{side} feeler {arm}x{link - 1}" if link else "hub"
                joints[f"{side} feeler {arm}x{link}"] = (above, (sign * 0.01 * (link + 1), 1, 0.1 * arm))
    rig = Rig.detect([make.animate(joints, {}, np.zeros((1, 3)))])
    assert rig.body.names == tuple(joints)
    assert named(rig, rig.anatomy.opposite[1:997]) == [name for name in joints if name.startswith("right")]


def test_a_crawling_person_is_still_a_humanoid(make):
    assert Rig.detect([make.human(rest="bones", pelvis=about(0, np.full(60, 1.5)))]).humanoid


def test_sides_that_nothing_shows_ask_for_the_setting(make):
    name = make.numbered()
    skeleton = make.human(names=name, side={"toe": ("ankle", (0.09, 0.0, 0))}).skeleton
    with pytest.raises(LimbwiseError, match="`pairs: "):
        Rig.detect([at_rest(skeleton)])
    assert_roles(Rig.detect([at_rest(skeleton)], JointMap(pairs=((name("left hip"), name("right hip")),))), name)


def test_names_on_the_wrong_side_are_refused_until_the_map_decides(make):
    def swapped(key):
        return key.replace("left", "RIGHT").replace("right", "LEFT")

    take = make.human(names=swapped)
    with pytest.raises(LimbwiseError, match=r"pairs: \[\[RIGHT hip, LEFT hip\]\]"):
        Rig.detect([take])
    assert_roles(Rig.detect([take], JointMap(pairs=(("RIGHT hip", "LEFT hip"),))), swapped)


def test_the_commonest_actor_gives_the_proportions(make):
    takes = [make.human(scale=scale) for scale in (1.1, 0.9, 0.9)]
    assert Rig.detect(takes).skeleton.offsets[1:] == pytest.approx(takes[1].skeleton.offsets[1:])
    assert signature(takes[0].skeleton) == signature(takes[1].skeleton) != signature(make.dog().skeleton)


def test_frames_with_nan_do_not_spoil_detection(make):
    take = make.human(rest="bones")
    take.rotations[10:30] = np.nan
    assert np.isfinite(Rig.detect([take]).reference).all()


@pytest.mark.parametrize("creature", ["human", "spider"])
def test_a_rig_survives_json(make, creature):
    take = getattr(make, creature)(rest="bones")
    rig = Rig.detect([take])
    again = Rig.from_dict(json.loads(json.dumps(rig.to_dict(), allow_nan=False)))
    assert (again.anatomy, again.parts) == (rig.anatomy, rig.parts)
    assert again.restore(again.adopt(take)).positions == pytest.approx(rig.restore(rig.adopt(take)).positions)


def test_the_root_travels_where_the_pelvis_has_no_position_channels(make):
    trunk = {"root": (None, (0, 0, 0)), **make.TRUNK, "pelvis": ("root", (0, 0.97, 0))}
    take = make.human(trunk=trunk)
    turns = ("Zrotation", "Xrotation", "Yrotation")
    channels = (("Xposition", "Yposition", "Zposition", *turns), *[turns] * (len(take.skeleton) - 1))
    take = Motion(replace(take.skeleton, channels=channels), take.rotations, take.translations, take.fps)
    rig = Rig.detect([take])
    assert rig.restore(rig.adopt(take)).translations == pytest.approx(take.translations, abs=1e-9)
