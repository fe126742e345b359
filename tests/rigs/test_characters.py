"""Motion onto synthetic characters, laid out as exporters lay them."""

import base64
import io
import json
import struct
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy.spatial.transform import Rotation

from limbwise import formats
from limbwise.character import Character
from limbwise.cli import cli
from limbwise.errors import LimbwiseError
from limbwise.formats import gltf_writer
from limbwise.formats.gltf_file import GltfFile
from limbwise.formats.mannequin import mannequin
from limbwise.motion.contacts import foot_slide
from limbwise.motion.following import follow
from limbwise.motion.kinematics import local_rotations, world_rotations
from limbwise.motion.retarget import retarget
from limbwise.motion.rig import Rig
from limbwise.motion.rotations import about, rotate, to_quaternions
from limbwise.motion.skeleton import Skeleton
from limbwise.motion.survey import at_rest
from limbwise.starter.actions import Action
from limbwise.starter.takes import act
from tests.damage import plant

SQUAT = {
    "hip": ("pelvis", (0.2, 0.92, 0)),
    "knee": ("hip", (0.2, 0.68, 0)),
    "ankle": ("knee", (0.2, 0.2, 0)),
    "toe": ("ankle", (0.2, 0.02, 0.3)),
}


@pytest.fixture(scope="module")
def walk():
    take = act([Action("walk", direction="forward")], np.random.default_rng(0))
    rig = Rig.detect([take])
    return replace(rig.restore(rig.adopt(take)), name="walks")


def document_of(take):
    """The take's skeleton with a skinned mannequin, and the take as a clip named Idle."""
    return json.loads(gltf_writer.dumps([replace(take, name="Idle")], binary=False))


def saved(document, folder, name="hero.gltf"):
    (folder / name).write_text(json.dumps(document))
    return folder / name


def under(document, **armature):
    document["nodes"].append({"name": "Armature", "children": [0], **armature})
    document["scenes"][0]["nodes"][0] = len(document["nodes"]) - 1
    return document


def opened(path):
    content = path.read_bytes()
    (length,) = struct.unpack_from("<I", content, 12)
    return json.loads(content[20 : 20 + length]), content[28 + length :]


def view_of(document, data, number):
    view = document["bufferViews"][number]
    return data[view["byteOffset"] :][: view["byteLength"]]


def png():
    Image.new("RGB", (3, 3), "red").save(stream := io.BytesIO(), "PNG")
    return stream.getvalue()


def joints(motion, names):
    return motion.positions[:, [motion.skeleton.names.index(name) for name in names]]


def played(character, motion, folder):
    """What the character's file holds once it has performed the motion."""
    character.perform(motion).save(folder / "out.glb")
    return formats.read(f"{folder / 'out.glb'}#{motion.name}")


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


@pytest.mark.parametrize(
    ("armature", "size"),
    [
        ({}, 1),
        ({"scale": [0.01] * 3, "rotation": [0.5**0.5, 0, 0, 0.5**0.5]}, 100),
        ({"rotation": [0, 1, 0, 0], "translation": [3, 0, 1]}, 1),
        ({"matrix": np.diag([2.0, 2, 2, 1]).ravel().tolist()}, 0.5),
        ({}, 100),
    ],
    ids=["plain", "from FBX", "turned away", "matrix", "centimetres"],
)
def test_any_armature_plays_the_same_motion(make, walk, tmp_path, armature, size):
    plain = make.human(rest="lowered")
    expected = Character.read(saved(document_of(plain), tmp_path)).perform(walk)
    document = under(document_of(make.human(rest="lowered", scale=size)), **armature)
    document["nodes"][0].pop("extras")
    again = played(Character.read(saved(document, tmp_path)), walk, tmp_path)
    on_floor = joints(again, expected.skeleton.names) - again.positions[0, 0] + expected.positions[0, 0]
    assert on_floor == pytest.approx(expected.positions, abs=1e-3)
    assert again.positions[0, 0] == pytest.approx(expected.positions[0, 0], abs=0.021)  # lying, it shows no sole


@pytest.mark.parametrize("scale", [[1.2, 1, 0.8], [1, 1, 1]])
def test_stretched_and_hidden_joints_stay_where_the_motion_has_them(make, walk, tmp_path, scale):
    document = under(document_of(make.human()), scale=scale)
    nodes = {node["name"]: node for node in document["nodes"]}
    nodes["head"]["scale"], nodes["left thumb"]["scale"] = [1.5] * 3, [0] * 3
    matrix = np.eye(4)
    matrix[3, :3] = nodes["left knee"].pop("translation")
    del nodes["left knee"]["rotation"], document["animations"]
    nodes["left knee"]["matrix"] = matrix.ravel().tolist()
    character = Character.read(saved(document, tmp_path))
    assert played(character, walk, tmp_path).positions == pytest.approx(character.perform(walk).positions, abs=1e-4)
    assert not any("matrix" in node for node in opened(tmp_path / "out.glb")[0]["nodes"])


def test_everything_in_the_file_is_kept_and_gathered_into_one(make, walk, tmp_path):
    document = document_of(make.human())
    first = base64.b64decode(document["buffers"][0]["uri"].partition(",")[2])
    (tmp_path / "skin 1.png").write_bytes(png())
    (tmp_path / "packed.bin").write_bytes(b"squeezed!")
    document["buffers"] += [
        {"byteLength": 9, "uri": "packed.bin"},
        {"byteLength": 64, "extensions": {"EXT_meshopt_compression": {"fallback": True}}},
    ]
    meshopt = {"EXT_meshopt_compression": {"buffer": 1, "byteOffset": 1, "byteLength": 7}}
    document["bufferViews"] += [{"buffer": 1, "byteLength": 9}, {"buffer": 2, "byteLength": 64, "extensions": meshopt}]
    draco = len(document["bufferViews"]) - 2
    extras = {"targets": [{"POSITION": 1}], "extensions": {"KHR_draco_mesh_compression": {"bufferView": draco}}}
    document["meshes"][0]["primitives"][0] |= extras
    document |= {"images": [{"uri": "skin%201.png"}], "textures": [{"source": 0}], "extensions": {"X_y": {"é": [1]}}}

    character = Character.read(saved(document, tmp_path))
    for file in list(tmp_path.iterdir()):
        file.unlink()
    for name in "one", "two":
        character.perform(replace(walk, name="Idle")).save(tmp_path / f"{name}.glb")
    assert (tmp_path / "one.glb").read_bytes() == (tmp_path / "two.glb").read_bytes()
    after, data = opened(tmp_path / "two.glb")
    for key in "nodes", "skins", "meshes", "materials", "textures", "extensions", "scenes":
        assert after[key] == document[key]
    assert after["animations"][:-1] == document["animations"] and after["animations"][-1]["name"] == "Idle.001"
    assert after["accessors"][: len(document["accessors"])] == document["accessors"]
    assert data.startswith(first) and view_of(after, data, draco) == b"squeezed!"
    moved = after["bufferViews"][draco + 1]
    assert after["buffers"][moved["buffer"]] == document["buffers"][2]
    assert data[moved["extensions"]["EXT_meshopt_compression"]["byteOffset"] :][:7] == b"queezed"
    assert view_of(after, data, after["images"][0]["bufferView"]) == png()
    assert after["images"][0]["mimeType"] == "image/png" and "uri" not in json.dumps(after)


@pytest.mark.parametrize("kind", ["buffers", "images"])
def test_a_self_contained_character_may_name_no_other_file(make, tmp_path, kind):
    (tmp_path / "secret.png").write_bytes(png())
    for uri in "secret.png", str(tmp_path / "secret.png"), (tmp_path / "secret.png").as_uri(), "../secret.png":
        document = document_of(make.human(frames=2))
        document.setdefault(kind, []).append({"uri": uri, "byteLength": 8})
        with pytest.raises(LimbwiseError, match="needs another file"):
            Character.read(saved(document, tmp_path), self_contained=True)
    document[kind][-1]["uri"] = f"data:image/png;base64,{base64.b64encode(png()).decode()}"
    assert Character.read(saved(document, tmp_path), self_contained=True).rig.humanoid
    with pytest.raises(LimbwiseError, match="must be one file"):
        Character.read(tmp_path / "take.amc", self_contained=True)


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


def test_clothes_on_a_copy_of_the_skeleton_move_with_it(make, walk, tmp_path):
    document = document_of(make.human(frames=2))
    del document["animations"]
    count = len(document["nodes"])
    for node in document["nodes"][: count - 1]:
        children = [child + count for child in node.get("children", ())]
        document["nodes"].append(node | {"name": f"{node['name']}.001", "children": children})
    document["skins"].append({"joints": list(range(count, 2 * count - 1))})
    Character.read(saved(document, tmp_path)).perform(walk).save(tmp_path / "out.glb")
    body, clothes = formats.read_clips(tmp_path / "out.glb")
    assert clothes.positions == pytest.approx(body.positions, abs=1e-5)


def test_a_character_saved_in_a_pose_is_retargeted_from_its_bind_pose(make, walk, tmp_path):
    document = document_of(make.human(frames=2))
    expected = Character.read(saved(document, tmp_path)).perform(walk)
    for node in document["nodes"][:-1]:
        node["rotation"] = to_quaternions(Rotation.from_rotvec([0.15, 0.1, -0.1]).as_matrix()).tolist()
    again = played(Character.read(saved(document, tmp_path)), walk, tmp_path)
    assert again.positions == pytest.approx(expected.positions, abs=1e-4)


@pytest.mark.parametrize("version", ["VRM", "VRMC_vrm"])
def test_a_vrm_says_which_bones_are_which(make, tmp_path, version):
    """With no toes, no bend and no names, nothing else tells its left from its right."""
    flat = {"toe": ("ankle", (0.09, 0.02, 0)), "thumb": ("wrist", (0.75, 1.4, 0))}
    keys = make.human(side=flat, frames=1).skeleton.names
    document = document_of(at_rest(make.human(side=flat, frames=1, names=make.numbered()).skeleton))
    with pytest.raises(LimbwiseError, match=r"hero\.gltf: nothing shows"):
        Character.read(saved(document, tmp_path))
    roles = {"UpperLeg": "hip", "LowerLeg": "knee", "Foot": "ankle", "UpperArm": "shoulder", "Hand": "wrist"}
    bones = {side + bone: keys.index(f"{side} {key}") for side in ("left", "right") for bone, key in roles.items()}
    listed = [{"bone": bone, "node": node} for bone, node in bones.items()]
    stated = listed if version == "VRM" else {bone["bone"]: bone for bone in listed}
    document["extensions"] = {version: {"humanoid": {"humanBones": stated}}}
    rig = Character.read(saved(document, tmp_path, "hero.vrm")).rig
    assert rig.body.names[rig.parts["left hand"][0]] == document["nodes"][keys.index("left wrist")]["name"]


def test_a_new_clip_resets_what_earlier_clips_move(make, walk, tmp_path):
    take = make.human(frames=5)
    thumb = take.skeleton.names.index("left thumb")
    take.translations[:, thumb] += 0.01
    Character.read(saved(document_of(take), tmp_path)).perform(walk).save(tmp_path / "out.glb")
    file = GltfFile(tmp_path / "out.glb")
    clip = file.document.animations[-1]
    (channel,) = (own for own in clip.channels if (own.target.node, own.target.path) == (thumb, "translation"))
    assert np.allclose(file.array(clip.samplers[channel.sampler].output, 3), take.skeleton.offsets[thumb])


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


def test_convert_puts_a_take_on_a_character_and_never_over_it(make, walk, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    walk.save("stroll.bvh")
    hero = saved(document_of(make.human()), tmp_path)
    before = hero.read_bytes()

    def convert(*more):
        return CliRunner().invoke(cli, ["convert", "stroll.bvh", *more], catch_exceptions=False)

    assert convert("out.glb", "--character", "hero.gltf", "--fps", "10").exit_code == 0
    assert [(clip.name, clip.fps) for clip in formats.read_clips("out.glb")] == [("Idle", 30), ("stroll", 10)]
    assert "would be overwritten" in convert("hero.gltf", "--character", "hero.gltf").stderr
    assert "no such character" in convert("out.glb", "--character", "villain.glb").stderr
    assert "not both" in convert("out.glb", "--character", "hero.gltf", "--skeleton", "smpl").stderr
    assert hero.read_bytes() == before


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


@settings(max_examples=60)
@given(st.randoms(use_true_random=False), st.sampled_from([None, -1, 0, 1, 99, 1e-30, 1e11, "x", "0", [], {}, [0, 0]]))
def test_a_damaged_character_gives_a_file_or_a_message(make, walk, tmp_path_factory, random, value):
    document = under(document_of(make.human(frames=2)), scale=[1, 1, 1])
    document["images"] = [{"uri": "data:image/png;base64,AAAA"}]
    plant(document, value, random)
    with suppress(LimbwiseError):
        character = Character.read(saved(document, tmp_path_factory.getbasetemp()), self_contained=True)
        done = character.perform(walk[:4])
        assert np.isfinite(done.positions).all() and gltf_writer.dumps([done]).startswith(b"glTF")
