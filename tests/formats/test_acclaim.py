import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from limbwise import formats
from limbwise.errors import LimbwiseError
from limbwise.motion.joint_map import UNITS, JointMap

ASF = """# synthetic
:version 1.10
:units
  length 0.45
  angle deg
:root
  order TX TY TZ RX RY RZ
  axis XYZ
  position 0 0 0
  orientation 0 0 0
:bonedata
  begin
    name shin
    direction 0 -1 0
    length 3
    axis 0 0 0 XYZ
    dof rx rz
    limits (-10.0 170.0)
           (-inf inf)
  end
  begin
    name thigh
    direction 0 -1 0
    length 2
    axis 0 90 0 XYZ
    dof rx
  end
  begin
    name foot
    direction 0 0 1
    length 1
    axis 0 0 0 XYZ
  end
:hierarchy
  begin
    root thigh
    thigh shin
    shin foot
  end
"""
AMC = """:FULLY-SPECIFIED
:DEGREES
1
root 0 5 0 0 0 0
thigh 90
shin 0 0
2
root 1 5 0 0 0 0
thigh 0
shin 90 90
"""
# The thigh's own X is the world's -Z. The shin turns about X first, which leaves nothing for Z to move.
POSITIONS = [[[0, 5, 0], [0, 5, 0], [-2, 5, 0], [-5, 5, 0]], [[1, 5, 0], [1, 5, 0], [1, 3, 0], [1, 3, -3]]]


def take(folder, amc=AMC, asf=ASF):
    (folder / "07.asf").write_text(asf, encoding="utf-8")
    (folder / "07_01.amc").write_text(amc, encoding="utf-8")
    return folder / "07_01.amc"


@pytest.mark.parametrize(
    "amc",
    [
        AMC,
        AMC.upper().replace(" ", "\t").replace("\n", "\r\n\r\n"),
        AMC.replace("DEGREES", "RADIANS").replace("90", str(np.pi / 2).replace(".", ",")),
    ],
)
def test_joints_lie_at_the_start_of_their_bones(tmp_path, amc):
    motion = formats.read(take(tmp_path, amc))
    assert (motion.skeleton.names, motion.fps) == (("root", "thigh", "shin", "foot"), 120)
    np.testing.assert_allclose(motion.positions / UNITS["cmu"], POSITIONS, atol=1e-9)
    assert formats.read_poses(tmp_path / "07.asf")[0].skeleton.tips[3] == pytest.approx((0, 0, UNITS["cmu"]))


def test_the_rate_comes_from_the_file_or_else_the_joint_map(tmp_path):
    assert formats.read(take(tmp_path), JointMap(fps=60)).fps == 60
    assert formats.read(take(tmp_path, ":SAMPLES-PER-SECOND 25\n" + AMC), JointMap(fps=60)).fps == 25


def test_a_bone_left_out_of_a_frame_holds_still(tmp_path):
    motion = formats.read(take(tmp_path, AMC.replace(":FULLY-SPECIFIED", "").replace("thigh 0\n", "")))
    np.testing.assert_allclose(motion.positions[1, 2] / UNITS["cmu"], (-1, 5, 0), atol=1e-9)


@pytest.mark.parametrize(
    ("name", "skeletons", "found"),
    [
        ("a/10_01.amc", ["a/1.asf", "a/10.asf", "a/11.asf"], "a/10.asf"),
        ("a/walk.amc", ["a/actor.ASF"], "a/actor.ASF"),
        ("a/walk.amc", ["a/other.asf", "a/Ann Lee.asf"], "a/Ann Lee.asf"),
        ("amc/HDM_bd_01.amc", ["asf/HDM_bd.asf", "asf/HDM_bk.asf"], "asf/HDM_bd.asf"),
        ("a/10_01.amc", ["a/1.asf"], None),
        ("a/walk.amc", ["a/one.asf", "a/two.asf"], None),
        ("a/walk.amc", [], None),
    ],
)
def test_the_right_skeleton_is_found_or_none(tmp_path, name, skeletons, found):
    for file, text in {name: f"#!OML:ASF H:\\My Takes\\Ann Lee.ASF\n{AMC}", **dict.fromkeys(skeletons, ASF)}.items():
        (tmp_path / file).parent.mkdir(exist_ok=True)
        (tmp_path / file).write_text(text)
    assert formats.companions(tmp_path / name) == ([tmp_path / found] if found else [])
    if not found:
        with pytest.raises(LimbwiseError, match="no ASF skeleton"):
            formats.read(tmp_path / name)


@pytest.mark.parametrize(
    ("amc", "asf", "words", "line"),
    [
        (AMC.replace("thigh 0", "thigh nan"), ASF, "NaN", 9),
        (AMC.replace("thigh 0", "thigh 0 0"), ASF, "2 values", 9),
        (AMC.replace("thigh", "femur"), ASF, "no bone of 07.asf", 5),
        (AMC[:-4], ASF, "cut short", 10),
        (AMC[:-11], ASF, "cut short", 7),
        (AMC.replace(":FULLY-SPECIFIED", "#") + "3\nroot 0 0 0 0 0 0", ASF, "cut short", 11),
        (AMC, ASF[:-15], "07.asf: the file is cut short", None),
        (AMC, ASF.replace("shin foot", "shin thigh"), "second parent", 38),
        (AMC, ASF.replace("length 3", "length x"), "'x'", 15),
    ],
    ids=lambda value: str(value)[-12:],
)
def test_a_fault_is_named_with_its_line(tmp_path, amc, asf, words, line):
    with pytest.raises(LimbwiseError, match=words) as caught:
        formats.read(take(tmp_path, amc, asf))
    assert caught.value.line == line


@settings(max_examples=150)
@given(st.integers(0, len(ASF + AMC)), st.integers(0, 15), st.text(":\n -.09rxl²#", max_size=3))
def test_damage_gives_a_motion_or_a_message(scratch, read_or_refuse, start, length, patch):
    both = f"{ASF}|{AMC}"
    asf, _, amc = (both[:start] + patch + both[start + length :]).partition("|")
    read_or_refuse(take(scratch, amc, asf))


@pytest.mark.parametrize("name", ["02_04", "07_08", "16_15"])
def test_a_take_agrees_with_its_twin_in_bvh(mocap, name):
    amc = formats.read(mocap("samples") / "twins" / f"{name}.amc")
    bvh = formats.read(mocap("samples") / "twins" / f"{name}.bvh", JointMap(unit=UNITS["cmu"], up="y"))[1:]

    def places(motion, prefix, names):
        return motion.positions[:, [motion.skeleton.names.index(prefix + name) for name in names]]

    for short, side in ("l", "Left"), ("r", "Right"):
        legs = places(amc, short, ["femur", "tibia", "foot"]) - places(bvh, side, ["UpLeg", "Leg", "Foot"])
        assert np.linalg.norm(legs, axis=-1).max() < 1e-4
        ours = np.diff(places(amc, short, ["humerus", "radius", "wrist"]), axis=1)
        theirs = np.diff(places(bvh, side, ["Arm", "ForeArm", "Hand"]), axis=1)
        cosines = (ours * theirs).sum(-1) / np.linalg.norm(ours, axis=-1) / np.linalg.norm(theirs, axis=-1)
        assert cosines.min() > np.cos(np.radians(1))
