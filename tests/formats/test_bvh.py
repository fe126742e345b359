import re
from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from limbwise import formats
from limbwise.errors import LimbwiseError
from limbwise.formats.bvh import dumps
from limbwise.formats.euler import from_euler, to_euler
from limbwise.motion.joint_map import AXES, JointMap

AS_WRITTEN = JointMap(unit=1.0, up="y")
ORDERS = list(permutations(range(3)))
HEAD = """HIERARCHY
ROOT rig:Hips
{
  OFFSET 5.0 5.0 5.0
  CHANNELS 6 Xposition Yposition Zposition Zrotation Xrotation Yrotation
  JOINT Upper Arm
  {
    OFFSET 1.0 0.0 0.0
    CHANNELS 2 Yrotation Xposition
    JOINT Hand
    {
      OFFSET 0.0 0.0 2.0
      CHANNELS 0
      End Site
      {
        OFFSET 0.0 0.5 0.0
      }
    }
  }
}
MOTION
Frames: 2
Frame Time: 0.0333333
"""
CLEAN = HEAD + "0.0 1.0 0.0 0.0 0.0 0.0 0.0 1.5\n1.0 1.0 0.0 90.0 0.0 0.0 90.0 1.5\n"
POSITIONS = [[[0, 1, 0], [1.5, 1, 0], [1.5, 1, 2]], [[1, 1, 0], [1, 2.5, 0], [1, 4.5, 0]]]


def read(folder, content):
    path = folder / "take.bvh"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return formats.read(path, AS_WRITTEN)


SPELLINGS = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "tabs": CLEAN.replace(".0 ", ".0\t"),
    "decimal commas": CLEAN.replace(".", ","),
    "braces on the same line": re.sub(r"\s*\{", " {", CLEAN),
    "one line": " ".join(HEAD.split()) + "\n" + CLEAN.removeprefix(HEAD),
    "letter case": re.sub(r"[A-Z]{4,}|End Site|Frame.*:|[XYZ]\w+", lambda word: word[0].swapcase(), CLEAN),
    "blank lines": CLEAN.replace("\n", " \n\n"),
    "wrapped frames": HEAD + "0 1 0\n0 0 0\n0 1.5\n1 1 0\n90 0 0\n90 1.5",
    "one frame more than declared": CLEAN.replace("Frames: 2", "Frames: 1"),
    "comment and end-of-file mark": f"# exported\n{CLEAN}\x1a",
    "exponents": CLEAN.replace("90.0", "+9.0E+001"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, spelling):
    motion = read(tmp_path, SPELLINGS[spelling])
    assert motion.skeleton.names == ("rig:Hips", "Upper Arm", "Hand")
    assert motion.skeleton.tips == {2: (0, 0.5, 0)}
    assert motion.fps == 30
    np.testing.assert_allclose(motion.positions, POSITIONS, atol=1e-12)


@pytest.mark.parametrize(
    ("step", "fps"),
    [(".0083333", 120), ("0.033", 30), ("0.017", 60), ("0.08", 12.5), ("0.008342", 120 / 1.001), ("0.03", 100 / 3)],
)
def test_a_rounded_frame_time_gives_the_rate_that_was_meant(tmp_path, step, fps):
    assert read(tmp_path, CLEAN.replace("0.0333333", step)).fps == pytest.approx(fps, rel=1e-9)


@pytest.mark.parametrize(
    ("content", "words", "line"),
    [
        (CLEAN.replace("90.0 1.5", "nan 1.5"), "NaN", 25),
        (CLEAN.replace("90.0 1.5", "-inf 1.5"), "'-inf'", 25),
        (CLEAN.replace("90.0 1.5", "-1.#IND00 1.5"), "IND00", 25),
        (CLEAN.replace("OFFSET 1.0", "OFFSET nan"), "NaN", 8),
        (CLEAN.replace("0.0 1.5\n1.0", "1.5\n1.0"), "8 values: 7", 24),
        (CLEAN.replace("1.5\n", "1.5 0\n"), "8 values: 9", 24),
        (CLEAN[:-10], "cut short", 25),
        (CLEAN.replace("Frames: 2", "Frames: 3"), "cut short", 25),
        (CLEAN.replace("Frames: 2", "Frames: 1000000000"), "1,000,000,000 frames", 22),
        (CLEAN.replace("0.0333333", "30"), "seconds between frames", 23),
        (CLEAN.replace("CHANNELS 2", "CHANNELS 3"), "declares 3", 9),
        (CLEAN.replace("}\nMOTION", "MOTION"), "braces", 20),
        (CLEAN.encode("utf-16-le"), "Save it as UTF-8", None),
        ("<html>\n", "not BVH", 1),
    ],
    ids=lambda value: str(value)[-12:],
)
def test_a_fault_is_named_with_its_line(tmp_path, content, words, line):
    with pytest.raises(LimbwiseError, match=words) as caught:
        read(tmp_path, content)
    assert caught.value.line == line


def test_a_file_cut_anywhere_before_its_last_number_is_refused_as_cut(tmp_path):
    for end in range(len("HIERARCHY"), len(CLEAN) - len(" 1.5\n")):
        with pytest.raises(LimbwiseError, match="cut short"):
            read(tmp_path, CLEAN[:end])


@pytest.mark.parametrize(("joints", "closed", "words"), [(300, "", "nested deeper"), (50_000, "}", "2,000 joints")])
def test_limits_of_nesting_and_joints(tmp_path, joints, closed, words):
    inner = f"JOINT a\n{{\nOFFSET 0 1 0\n{closed}\n" * joints + "}\n" * (0 if closed else joints)
    with pytest.raises(LimbwiseError, match=words):
        read(tmp_path, f"HIERARCHY\nROOT a\n{{\nOFFSET 0 0 0\n{inner}}}\nMOTION\nFrames: 0\nFrame Time: 0.1\n")


def chain(channels, values, name="a"):
    joints = "".join(f"JOINT {name}\n{{\nOFFSET 0 1 0\nCHANNELS {channels}\n" for _ in range(4))
    return f"ROOT {name}\n{{\nOFFSET 0 0 0\n{joints}{'} ' * 5}\n", f"{values} " * 4


def read_chains(folder, *chains):
    heads, rows = map("".join, zip(*chains, strict=True))
    (folder / "chains.bvh").write_text(f"HIERARCHY\n{heads}MOTION\nFrames: 1\nFrame Time: 0\n{rows}")
    return formats.read_clips(folder / "chains.bvh", AS_WRITTEN)


@pytest.mark.parametrize(
    ("channels", "values", "end"),
    [
        ("3 Xscale Yscale Zscale", "2 2 2", (0, 15, 0)),
        ("3 Xposition Yposition Zposition", "0 2 0", (0, 8, 0)),
        ("3 Xposition Yposition Zposition", "0 0 0", (0, 4, 0)),  # from an exporter that adds them to OFFSET
        ("3 Zrotation Xrotation Zrotation", "90 0 -180", (0, 0, 0)),
    ],
)
def test_unusual_channels_are_read_and_written_back(tmp_path, channels, values, end):
    (motion,) = read_chains(tmp_path, chain(channels, values))
    for take in motion, read(tmp_path, dumps(motion)):
        assert take.skeleton.names == ("a",) * 5
        np.testing.assert_allclose(take.positions[0, -1], end, atol=1e-6)


def test_each_root_is_a_clip(tmp_path):
    clips = read_chains(tmp_path, chain("1 Yposition", "2", "Ann"), chain("1 Yposition", "3", "Bo"))
    assert [(clip.name, clip.positions[0, -1, 1]) for clip in clips] == [("Ann", 8), ("Bo", 12)]


def test_a_hierarchy_without_frames_is_a_skeleton_and_no_take(tmp_path):
    with pytest.raises(LimbwiseError, match="no frames"):
        read(tmp_path, HEAD.replace("Frames: 2", "Frames: 0"))
    assert formats.read_poses(tmp_path / "take.bvh", AS_WRITTEN)[0].skeleton.parents == (-1, 0, 1)


@settings(max_examples=150)
@given(st.integers(0, len(CLEAN)), st.integers(0, 12), st.text("{}\n -.,09eXJOINTé#", max_size=4))
def test_damage_gives_a_motion_or_a_message(scratch, read_or_refuse, start, length, patch):
    (scratch / "damaged.bvh").write_text(CLEAN[:start] + patch + CLEAN[start + length :], encoding="utf-8")
    read_or_refuse(scratch / "damaged.bvh")


def test_writing_keeps_the_hierarchy_and_the_numbers(tmp_path):
    def words(text):
        return [round(float(word), 5) if re.fullmatch(r"[-\d.]+", word) else word for word in text.split()]

    (tmp_path / "take.bvh").write_text(CLEAN)
    assert words(dumps(formats.read(tmp_path / "take.bvh", JointMap(unit=0.01, up="z")))) == words(CLEAN)


def test_channels_are_added_where_a_motion_needs_them(tmp_path):
    motion = read(tmp_path, CLEAN)
    turn = Rotation.from_rotvec([0.3, 0.2, 0.1]).as_matrix()
    changed = replace(motion, rotations=motion.rotations @ turn, translations=motion.translations + 0.25)
    again = read(tmp_path, dumps(changed))
    np.testing.assert_allclose(again.rotations, changed.rotations, atol=1e-7)
    np.testing.assert_allclose(again.positions, changed.positions, atol=1e-6)


@given(st.integers(0, 999), st.integers(1, 12), st.sampled_from(AXES), st.sampled_from([1.0, 0.01, 0.0254]))
def test_any_motion_survives_writing_with_its_rest_pose_as_the_zero_pose(
    scratch, random_motion, seed, joints, up, unit
):
    motion = random_motion(seed, joints, unit=unit, up=up)
    motion.save(scratch / "any.bvh")
    again = formats.read(scratch / "any.bvh", JointMap(unit=unit, up=up))
    order = [again.skeleton.names.index(name) for name in motion.skeleton.names]
    np.testing.assert_allclose(again.positions[:, order], motion.positions, atol=1e-5)
    np.testing.assert_allclose(again.skeleton.rest_positions[order], motion.skeleton.rest_positions, atol=1e-5)
    for joint, tip in motion.skeleton.tips.items():
        end = again.world[:, order[joint]] @ again.skeleton.tips[order[joint]]
        np.testing.assert_allclose(end, motion.world[:, joint] @ tip, atol=1e-5)


ANGLE = st.floats(-360, 360) | st.sampled_from([90, -90, 180, 0, 90 - 1e-6, 90 - 1e-5])


@given(st.sampled_from(ORDERS), st.lists(st.tuples(ANGLE, ANGLE, ANGLE), min_size=1, max_size=6))
def test_euler_angles_agree_with_scipy_and_are_exact_at_gimbal_lock(order, angles):
    rotations = from_euler(np.array(angles, dtype=float)[:, None], order)
    letters = "".join("XYZ"[axis] for axis in order)
    np.testing.assert_allclose(rotations[:, 0], Rotation.from_euler(letters, angles, True).as_matrix(), atol=1e-12)
    np.testing.assert_allclose(from_euler(to_euler(rotations, order), order), rotations, atol=3e-7)


@pytest.mark.parametrize("order", ORDERS)
def test_euler_curves_run_on_through_full_turns_and_gimbal_lock(order):
    angles = (np.arange(145.0)[:, None] * [0, 5, 0] + [20, 0, -10])[:, None]
    angles = np.concatenate([angles, np.arange(145.0)[:, None, None] * [7, 3.1, -4]], axis=1)
    np.testing.assert_allclose(to_euler(from_euler(angles, order), order), angles, atol=1e-6)


def test_positions_agree_with_pybvh(tmp_path, random_motion):
    pybvh = pytest.importorskip("pybvh")
    motion = random_motion(3, sliding=False)
    (tmp_path / "take.bvh").write_text(dumps(motion).replace("joint ", "joint_"))  # it takes no spaces in names
    other = pybvh.read_bvh_file(tmp_path / "take.bvh", world_up="+y")
    order = [motion.skeleton.names.index(name.replace("_", " ")) for name in other.joint_names]
    np.testing.assert_allclose(other.joint_positions(), motion.positions[:, order], atol=1e-5)
