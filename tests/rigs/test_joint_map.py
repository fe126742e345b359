import pytest
from hypothesis import given
from hypothesis import strategies as st

from limbwise.errors import LimbwiseError
from limbwise.formats.joint_map import read_joint_map
from limbwise.motion.joint_map import JointMap
from limbwise.motion.rig import Rig


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    path = tmp_path_factory.mktemp("map") / "joints.yaml"

    def read(text, encoding="utf-8"):
        path.write_bytes(text.encode(encoding))
        return read_joint_map(path)

    return read


def named(rig, joints):
    return [rig.body.names[joint] for joint in joints]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_values_are_read_as_people_write_them(load, encoding):
    settings = load(
        "Unit: CM\r\nup: +Z\r\nfps: 59,94\r\nignore: [01, no]\r\nfeet:\r\njoints:\r\n  Left Knee: K\r\n", encoding
    )
    expected = JointMap(
        unit=0.01, up="z", fps=59.94, ignore=("01", "no"), joints={"left_knee": "K"}, path=settings.path
    )
    assert settings == expected


def test_each_rig_gets_its_own_entry(load):
    settings = load("up: z\nunit: m\nrigs:\n  - has: [a, b]\n    unit: in\n  - has: a\n    unit: 0.5\n")
    assert [settings.for_rig(names).unit for names in (["a", "b"], ["a"], ["b"])] == [0.0254, 0.5, 1.0]
    assert settings.for_rig(["a"]).up == "z"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("up: y\nsegmnets: {}", "line 2: 'segmnets' is not a key.*Did you mean 'segments'"),
        ("joints:\n  left_nee: a", "line 2: .*Did you mean 'left_knee'"),
        ("unit: furlong", "one of m, dm, cm"),
        ("fps: nan", "a number of frames"),
        ("fps: 0.0083", "a number of frames a second, 1 to"),
        ("up: sky", "not an axis"),
        ("up: y\nup: z", "line 2: `up` is given twice"),
        ("pairs: [a, b]", "each pair is two joints"),
        ("rigs:\n  - unit: m", "needs `has`"),
        ("joints: {left_hip: a, left_knee: a}", "two roles"),
        ("feet: [[a]]", "single value"),
        ("ignore: &a [*a]", "single value"),
        ("ignore:\n\t- a", "line 2: this is not valid YAML"),
        ("- " * 2000, "not valid YAML"),
        ("just words", "`key: value`"),
    ],
    ids=lambda value: value[:20],
)
def test_a_mistake_is_named(load, text, message):
    with pytest.raises(LimbwiseError, match=message):
        load(text)


@given(
    st.lists(
        st.sampled_from(["rigs", "has", "pairs", "joints", "up", ": ", "- ", "\n", "  ", *"[]{},&*!a1"]), max_size=14
    )
)
def test_any_text_gives_a_map_or_a_message(load, pieces):
    try:
        assert isinstance(load("".join(pieces)), JointMap)
    except LimbwiseError as error:
        assert error.path.name == "joints.yaml"


def test_a_misspelt_joint_suggests_the_right_one(load, make):
    with pytest.raises(LimbwiseError, match=r"joints.yaml.*`ignore` names 'Left Tow'.*Did you mean 'left toe'"):
        Rig.detect([make.human()], load("ignore: [Left Tow]"))


def test_ignored_joints_are_left_out(load, make):
    rig = Rig.detect([make.human()], load("ignore: [left toe, right toe]"))
    assert named(rig, rig.anatomy.contacts) == ["left ankle", "right ankle"]


def test_roles_outrank_names_and_make_a_humanoid(load, make):
    rig = Rig.detect([make.human()], load("joints: {head: neck, left_wrist: left finger, right_wrist: right finger}"))
    assert named(rig, rig.parts["head"] + rig.parts["left hand"]) == ["neck", "left finger"]
    assert Rig.detect([make.dog()], load("joints: {left_knee: left shin}")).humanoid
    with pytest.raises(LimbwiseError, match="must hang below the one before"):
        Rig.detect([make.human()], load("joints: {left_hip: left knee, left_knee: left hip}"))


def test_segments_move_joints_and_bring_others_in(load, make):
    take = make.human()
    rig = Rig.detect([take], load("segments:\n  head: [neck, head]\n  thumbs: [left thumb, right thumb]"))
    segments = {name: named(rig, joints) for name, joints in rig.anatomy.segments.items()}
    assert (segments["torso"], segments["head"]) == (["spine", "chest"], ["neck", "head"])
    left, right = rig.anatomy.segments["thumbs"]
    assert (rig.anatomy.opposite[left], rig.anatomy.sides[right], rig.symmetric) == (right, -1, True)
    assert rig.adopt(make.human(names=make.numbered())).positions == pytest.approx(rig.adopt(take).positions, abs=0.01)


def test_feet_replace_the_detected_ones(load, make):
    rig = Rig.detect([make.human()], load("feet: [right toe, left toe, left wrist, right wrist]"))
    found = {leg.segment: named(rig, (leg.chain[0], *leg.contacts)) for leg in rig.anatomy.legs}
    assert found == {
        f"{side} {limb}": [f"{side} {top}", f"{side} {end}"]
        for limb, top, end in (("leg", "hip", "toe"), ("arm", "shoulder", "wrist"))
        for side in ("left", "right")
    }
    assert [rig.anatomy.sides[leg.chain[0]] for leg in rig.anatomy.legs] == [1, -1, 1, -1]


@pytest.mark.parametrize(
    ("feet", "mirrored"),
    [("left toe, right toe", True), ("left toe, right ankle", False), ("left ankle, left toe, right toe", False)],
)
def test_a_rig_is_mirrored_only_if_each_foot_has_a_twin(load, make, feet, mirrored):
    assert Rig.detect([make.human()], load(f"feet: [{feet}]")).symmetric is mirrored
