import re
from dataclasses import replace

import numpy as np
import pytest

from limbwise import formats
from limbwise.errors import LimbwiseError
from limbwise.motion.humanoid import long_bones
from limbwise.motion.retarget import retarget
from limbwise.motion.rig import Rig
from limbwise.motion.rotations import rotate, to_vectors, unit
from limbwise.motion.skeleton import unrotated
from limbwise.motion.smpl import smpl_skeleton
from limbwise.motion.survey import at_rest

RESTS = ["standing", "lowered", "bones"]


def degrees_apart(first, second):
    return np.degrees(np.linalg.norm(to_vectors(first.mT @ second), axis=-1))


@pytest.mark.parametrize("rest", RESTS)
def test_a_rigs_own_take_comes_back_with_its_own_rotations(make, rest):
    take = make.human(rest=rest)
    rig = Rig.detect([take])
    back, kept = rig.restore(rig.adopt(take)), list(rig.joints)
    assert back.rotations[:, kept] == pytest.approx(take.rotations[:, kept], abs=1e-9)
    assert back.positions[:, kept] == pytest.approx(take.positions[:, kept], abs=1e-9)


@pytest.mark.parametrize("target_rest", RESTS)
@pytest.mark.parametrize("source_rest", RESTS)
def test_retargeting_gives_what_the_target_would_have_performed(make, source_rest, target_rest):
    """Every joint's whole frame is compared, so twist counts."""
    truth = make.human(rest=target_rest)
    rig = Rig.detect([truth])
    result = retarget(make.human(rest=source_rest, scale=1.3, names=make.numbered()), rig)
    kept = [joint for joint in rig.joints if "toe" not in rig.skeleton.names[joint]]
    assert degrees_apart(result.world[:, kept], truth.world[:, kept]).max() < 1
    assert result.positions == pytest.approx(truth.positions, abs=0.01)


def test_travel_goes_by_leg_length_whatever_the_trunk(make):
    long_legs = {"hip": ("pelvis", (0.09, 1.34, 0)), "knee": ("hip", (0.09, 0.71, 0))}
    trunk = {name: (parent, (x, y + 0.42, z)) for name, (parent, (x, y, z)) in make.TRUNK.items()}
    arms = {
        key: (parent, (x, 1.84, 0))
        for key, parent, x in [
            ("collar", "chest", 0.03),
            ("shoulder", "collar", 0.2),
            ("elbow", "shoulder", 0.4),
            ("wrist", "elbow", 0.6),
            ("finger", "wrist", 0.7),
            ("thumb", "wrist", 0.65),
        ]
    }
    source, rig = make.human(pelvis=unrotated(60)), Rig.detect([make.human(trunk=trunk, side=long_legs | arms)])
    ankle = source.skeleton.names.index("left ankle")
    ours = retarget(source, rig).positions[:, rig.skeleton.names.index("left ankle")]
    assert np.diff(ours, axis=0) == pytest.approx(1.5 * np.diff(source.positions[:, ankle], axis=0), abs=1e-3)


@pytest.mark.parametrize("rest", ["standing", "bones"])
def test_a_dog_of_another_build_is_adopted(make, rest):
    rig = Rig.detect([make.dog()])
    assert retarget(make.dog(leg=1.1, rest=rest), rig).positions == pytest.approx(make.dog().positions, abs=0.04)


def test_dogs_and_people_refuse_each_other(make):
    with pytest.raises(LimbwiseError, match="this take is of no humanoid"):
        Rig.detect([make.human()]).adopt(make.dog())
    with pytest.raises(LimbwiseError, match="same joint names"):
        Rig.detect([make.dog()]).adopt(make.human())


@pytest.fixture(scope="module")
def real(mocap):
    """A short stretch of each real humanoid."""
    samples = mocap("samples")
    paths = [
        *sorted(samples.glob("bvh/*.bvh")),
        samples / "twins/02_04.amc",
        samples / "gltf/human-animations.glb#Jog_Fwd_Loop",
    ]
    takes = {path.name: formats.read(path) for path in paths}
    return {name: take[1 :: len(take) // 40 + 1] for name, take in takes.items()}


def limb_vectors(take, rig):
    """[frames, limb, upper or lower, 3], from the take's own joints."""
    joints = [
        [rig.joints[part[0]] for part in bones] for limb in ("arm", "leg") for bones in long_bones(rig.parts, limb)
    ]
    return unit(np.diff(take.positions[:, joints], axis=2))


def assert_follows(take, target):
    result = retarget(take, target)
    ours, theirs = limb_vectors(result, target), limb_vectors(take, Rig.detect([take]))
    assert np.degrees(np.arccos((ours * theirs).sum(axis=-1).clip(-1, 1))).mean() < 1
    body = target.adopt(result)
    assert np.median(body.world[:, 0, 1, 1]) > 0.7
    uppers = [bones[0][-1] for limb in ("arm", "leg") for bones in long_bones(target.parts, limb)]
    bends = rotate(body.world[:, uppers].mT, np.cross(ours[:, :, 0], ours[:, :, 1]))
    for bend, hinge in zip(bends.swapaxes(0, 1), [(0, -1, 0), (0, 1, 0), (1, 0, 0), (1, 0, 0)], strict=True):
        if (bent := np.linalg.norm(bend, axis=1) > 0.5).any():
            assert unit(bend[bent].sum(axis=0)) @ hinge > np.cos(np.radians(25))


def test_real_humanoids_go_onto_a_rig_without_a_rest_pose_and_back(real, mocap):
    walk = formats.read(mocap("bandai") / "dataset-2_walk_normal_001.bvh")
    bandai, smpl = Rig.detect([walk]), Rig.detect([at_rest(smpl_skeleton())])
    for take in real.values():
        assert_follows(take, bandai)
        assert_follows(take, smpl)
        assert_follows(walk[:40], Rig.detect([take]))


def test_a_real_dog_and_fox_have_their_limbs(mocap):
    takes = [
        formats.read(mocap("dog") / "dog_back_001.bvh"),
        formats.read(mocap("samples") / "gltf/fox-animations.glb#Walk"),
    ]
    for take in takes:
        rig = Rig.detect([take])
        legs = [f"{side} {leg}" for leg in ("hind leg", "foreleg") for side in ("left", "right")]
        assert list(rig.anatomy.segments) == ["torso", *legs, "head", "tail"]
        assert rig.symmetric
        assert not [name for name in rig.body.names if name.startswith(("Dog_", "Bip01", "Ear"))]


def test_a_hand_that_is_held_bent_stays_bent_on_a_rig_without_a_rest_pose(make):
    source, truth = (make.human(rest=rest, wrist=1.0) for rest in ("bones", "standing"))
    hand = truth.skeleton.names.index("right wrist")
    assert degrees_apart(retarget(source, Rig.detect([truth])).world[:, hand], truth.world[:, hand]).max() < 1


def test_real_humanoids_have_their_hands_and_feet_with_or_without_names(real):
    for take in real.values():
        rig = Rig.detect([take])
        nameless = replace(take.skeleton, names=tuple(map(str, range(len(take.skeleton)))))
        guessed = Rig.detect([replace(take, skeleton=nameless)])
        assert rig.symmetric
        for side in ("left", "right"):
            for part, words in (("hand", "hand|wrist"), ("foot", "foot|ankle")):
                joint = rig.joints[rig.parts[f"{side} {part}"][0]]
                assert re.search(rf"({words})(\.[lr])?$", take.skeleton.names[joint].lower())
                assert guessed.joints[guessed.parts[f"{side} {part}"][0]] == joint


def test_rigifys_split_bones_are_one_bone_each(make):
    side = {"thigh half": ("hip", (0.09, 0.71, 0)), "knee": ("thigh half", (0.09, 0.5, 0))}
    side |= {"shin half": ("knee", (0.09, 0.29, 0)), "ankle": ("shin half", (0.09, 0.08, 0))}
    words = {"hip": "thigh.{}", "thigh half": "thigh.{}.001", "knee": "shin.{}", "shin half": "shin.{}.001"}

    def name(key):
        return words.get(joint := key.partition(" ")[2], joint + ".{}").format(key[0].upper()) if " " in key else key

    rig = Rig.detect([make.human(side=side, names=name)])
    assert [rig.body.names[joint] for joint in rig.parts["left shin"]] == ["shin.L", "shin.L.001"]
    assert len(rig.parts["left thigh"]) == 2
