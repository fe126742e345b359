"""Rigs with more on them than a body, and captures that lose a paw."""

from dataclasses import replace

import numpy as np
import pytest

from limbwise.formats import read
from limbwise.motion.rig import Rig
from limbwise.motion.rotations import about


def body_of(take):
    rig = Rig.detect([take])
    assert rig.humanoid
    return sorted(rig.body.names)


@pytest.mark.parametrize("head", ["head", "kopf"])
def test_plaits_do_not_cost_a_rig_its_head(make, head):
    plaits = {"zopf 0": ("head", (0.1, 1.65, -0.1)), "zopf 1": ("zopf 0", (0.12, 1.3, -0.15))}
    rig = Rig.detect([make.human(side=plaits, names=lambda key: key.replace("head", head))])
    assert [rig.body.names[joint] for joint in rig.parts["neck"] + rig.parts["head"]] == ["neck", head]


def test_a_spare_fk_leg_is_left_out(make):
    spare = {
        "hip fk": ("pelvis", (0.09, 0.92, 0)),
        "knee fk": ("hip fk", (0.09, 0.5, 0)),
        "ankle fk": ("knee fk", (0.09, 0.08, 0)),
    }
    assert body_of(make.human(side=spare)) == body_of(make.human())


@pytest.mark.parametrize("word", ["ik", "fk", "ctrl", "Armor", "Armature"])
def test_limbs_that_are_themselves_named_as_helpers_are_kept(make, word):
    wings = {"wing 0": ("chest", (0.1, 1.4, -0.1)), "wing 1": ("wing 0", (0.8, 1.6, -0.2))}
    take = make.human(side=wings, names=lambda key: f"{word}_{key}")
    assert body_of(take) == [f"{word}_{name}" for name in body_of(make.human())]


@pytest.mark.parametrize(("left", "right"), [("left", "right"), ("Lf", "Rt"), ("lft", "rgt")])
@pytest.mark.parametrize("thing", ["sword", "broom"])
def test_a_long_thing_in_one_hand_is_no_part_of_the_arm(make, left, right, thing):
    def name(key):
        return key.replace("left", left).replace("right", right)

    take = make.human(side={thing: ("wrist", (0.75, 1.42, 1.1))}, names=name)
    absent = take.skeleton.names.index(f"{left} {thing}")
    take.translations[:, absent] = take.skeleton.offsets[absent] = 0
    assert body_of(take) == sorted(map(name, body_of(make.human())))


def assert_on_four_paws(rig, within):
    assert rig.symmetric
    assert len(rig.anatomy.legs) == 4
    assert len(rig.body) == len(rig.joints)
    positions = rig.body.rest_positions
    assert np.abs(positions[[leg.contacts[-1] for leg in rig.anatomy.legs], 1]).max() < within
    limbs = [joint for leg in rig.anatomy.legs for joint in leg.chain]
    twins = [rig.anatomy.opposite[joint] for joint in limbs]
    assert positions[twins] * (-1, 1, 1) == pytest.approx(positions[limbs], abs=0.01)


@pytest.mark.parametrize("lost", ["left finger", "right finger"])
def test_a_claw_that_points_through_the_floor_is_no_foot(make, lost):
    take = make.dog(rest="bones", tips={f"{side} finger": (0, 0, 0.25) for side in ("left", "right")})
    joint = take.skeleton.names.index(lost)
    above, rotations = take.world[:, take.skeleton.parents[joint]], take.rotations.copy()
    rotations[:, joint] = above.mT @ about(0, np.asarray(1.4)) @ take.world[:, joint]
    assert_on_four_paws(Rig.detect([replace(take, rotations=rotations)]), 0.02)


def test_the_real_dog_stands_on_four_paws_whichever_takes_show_it(mocap):
    takes = {path.stem: read(path) for path in sorted(mocap("dog").glob("*.bvh"))}
    for names in (takes, ("dog_back_001", "dog_jump_002", "dog_quad_walkrun_005")):
        assert_on_four_paws(Rig.detect([takes[name] for name in names]), 0.03)
    for take in takes.values():
        assert_on_four_paws(Rig.detect([take]), 0.07)
