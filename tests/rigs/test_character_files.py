"""The files of characters, laid out as exporters lay them: what is read from them, and what is kept."""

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
from limbwise.motion.rotations import to_quaternions
from limbwise.motion.survey import at_rest
from tests.damage import plant
from tests.rigs.characters import document_of, joints, played, saved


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
