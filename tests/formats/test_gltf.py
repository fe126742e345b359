import base64
import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.interpolate import CubicHermiteSpline
from scipy.spatial.transform import Rotation

from limbwise import formats
from limbwise.errors import LimbwiseError
from limbwise.formats.bvh import dumps
from limbwise.formats.gltf_file import GltfFile
from limbwise.formats.gltf_writer import write_clips
from limbwise.formats.mannequin import mannequin
from tests.damage import plant

QUARTER_TURN_Z = [0, 0, 0.5**0.5, 0.5**0.5]


class Scene:
    """A synthetic glTF: an armature that holds a chain of three joints, each a metre above the last."""

    def __init__(self, **armature):
        self.data = b""
        self.document = {
            "asset": {"version": "2.0"},
            "nodes": [
                {"name": "hand", "translation": [0, 1, 0]},
                {"name": "arm", "translation": [0, 1, 0], "children": [0], "extras": "anything"},
                {"name": "hips", "translation": [0, 1, 0], "children": [1]},
                {"name": "Armature", "children": [2], **armature},
            ],
            "skins": [{"joints": [0, 1, 2]}],
            "accessors": [],
            "bufferViews": [],
            "animations": [],
        }

    def view(self, values, dtype="<f4", **more):
        raw = np.asarray(values, dtype).tobytes()
        self.document["bufferViews"].append({"buffer": 0, "byteOffset": len(self.data), "byteLength": len(raw), **more})
        self.data += raw + b"\0" * (-len(raw) % 4)
        return len(self.document["bufferViews"]) - 1

    def accessor(self, values, **more):
        kind = "SCALAR" if np.ndim(values) == 1 else f"VEC{np.shape(values)[1]}"
        plain = {"bufferView": self.view(values), "componentType": 5126, "count": len(values), "type": kind}
        self.document["accessors"].append(plain | more)
        return len(self.document["accessors"]) - 1

    def clip(self, node, path, times, values, interpolation="LINEAR", name="Wave", **output):
        sampler = {"input": self.accessor(times), "output": self.accessor(values, **output)}
        channels = [{"sampler": 0, "target": {"node": node, "path": path}}]
        samplers = [sampler | {"interpolation": interpolation}]
        self.document["animations"].append({"name": name, "samplers": samplers, "channels": channels})
        return self

    def bend(self, **options):
        return self.clip(1, "rotation", [0, 1], [[0, 0, 0, 1], QUARTER_TURN_Z], **options)

    def save(self, folder, uri=None):
        uri = uri or f"data:application/octet-stream;base64,{base64.b64encode(self.data).decode()}"
        buffers = [{"byteLength": len(self.data), "uri": uri}]
        (folder / "scene.gltf").write_text(json.dumps({"buffers": buffers} | self.document))
        return folder / "scene.gltf"


def test_linear_rotation_runs_at_an_even_pace_along_the_short_arc(tmp_path):
    scene = Scene().clip(1, "rotation", [1, 2], [[0, 0, 0, 1], np.negative(QUARTER_TURN_Z)])
    motion = formats.read(scene.save(tmp_path))
    assert (motion.name, motion.skeleton.names, motion.fps) == ("Wave", ("hips", "arm", "hand"), 30)
    angles = np.linspace(0, np.pi / 2, 31)
    np.testing.assert_allclose(motion.positions[:, 2, :2].T, [-np.sin(angles), 2 + np.cos(angles)], atol=1e-6)


def test_steps_change_on_their_key(tmp_path):
    scene = Scene().clip(2, "translation", [0, 0.1, 1], [[0, 0, 0], [1, 0, 0], [2, 0, 0]], "STEP")
    assert formats.read(scene.save(tmp_path)).positions[:, 0, 0].tolist() == [0] * 3 + [1] * 27 + [2]


def test_cubic_splines_agree_with_scipy(tmp_path):
    times, (points, slopes) = [0, 0.5, 2], np.random.default_rng(0).normal(size=(2, 3, 3))
    scene = Scene().clip(2, "translation", times, np.hstack([slopes, points, slopes]).reshape(-1, 3), "CUBICSPLINE")
    expected = CubicHermiteSpline(times, points, slopes)(np.arange(61) / 30)
    np.testing.assert_allclose(formats.read(scene.save(tmp_path)).positions[:, 0], expected, atol=1e-5)


@pytest.mark.parametrize("scale", [(0.5, 0.5, 0.5), (1, 2, 3), (-1, 1, 1)])
@pytest.mark.parametrize("as_matrix", [False, True])
def test_an_armature_s_transform_is_multiplied_in(tmp_path, scale, as_matrix):
    turn, matrix = Rotation.from_rotvec([1, 0.5, 0]), np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = turn.as_matrix() * scale, (1, 2, 3)
    parts = {"translation": [1, 2, 3], "rotation": turn.as_quat().tolist(), "scale": scale}
    plain = formats.read(Scene().bend().save(tmp_path))
    moved = formats.read(Scene(**({"matrix": matrix.T.ravel().tolist()} if as_matrix else parts)).bend().save(tmp_path))
    np.testing.assert_allclose(moved.positions, plain.positions @ matrix[:3, :3].T + (1, 2, 3), atol=1e-6)
    np.testing.assert_allclose(moved.skeleton.rest_positions, moved.positions[0], atol=1e-6)
    np.testing.assert_allclose(np.linalg.det(moved.rotations), 1)


def test_an_animated_armature_carries_the_root(tmp_path):
    scene = Scene(scale=[0.1] * 3).clip(3, "translation", [0, 1], [[0, 0, 0], [4, 0, 0]])
    np.testing.assert_allclose(formats.read(scene.save(tmp_path)).positions[-1, 2], (4, 0.3, 0), atol=1e-6)


def test_packed_strided_and_sparse_accessors(tmp_path):
    expected = formats.read(Scene().bend().save(tmp_path)).positions
    packed, strided, sparse = Scene(), Scene(), Scene()
    shorts = packed.view([[0, 0, 0, 32767], [0, 0, 23170, 23170]], "<i2")
    packed.bend(bufferView=shorts, componentType=5122, normalized=True)
    strided.bend(bufferView=strided.view([[9, 0, 0, 0, 1], [9, *QUARTER_TURN_Z]], byteStride=20), byteOffset=4)
    indices = {"bufferView": sparse.view([1], "u1"), "componentType": 5121}
    changes = {"count": 1, "indices": indices, "values": {"bufferView": sparse.view(QUARTER_TURN_Z)}}
    sparse.bend(bufferView=sparse.view([[0, 0, 0, 1]] * 2), sparse=changes)
    for scene in packed, strided, sparse:
        np.testing.assert_allclose(formats.read(scene.save(tmp_path)).positions, expected, atol=1e-4)


def test_joints_without_a_skin_or_a_common_joint(tmp_path):
    bare = Scene().bend()
    del bare.document["skins"]
    assert formats.read_poses(bare.save(tmp_path))[0].skeleton.names == ("arm", "hand")
    forked = Scene().bend()
    forked.document["nodes"].append({"name": "target"})
    forked.document["skins"].append({"joints": [1, 4]})
    assert formats.read_poses(forked.save(tmp_path))[0].skeleton.names == (
        "Scene",
        "Armature",
        "hips",
        "arm",
        "hand",
        "target",
    )


def test_clips_are_chosen_by_name(tmp_path):
    path = Scene().bend(name="Walk #1").bend(name="Run").bend(name="Run").save(tmp_path)
    assert [clip.name for clip in formats.read_clips(path)] == ["Walk #1", "Run", "Run.001"]
    assert formats.read(f"{path}#walk #1").name == "Walk #1"
    for ambiguous in path, f"{path}#Swim":
        with pytest.raises(LimbwiseError, match="Walk #1, Run"):
            formats.read(ambiguous)


def test_a_character_without_clips_has_a_skeleton_and_no_take(tmp_path):
    assert formats.read_poses(Scene().save(tmp_path))[0].skeleton.rest_positions[:, 1].tolist() == [1, 2, 3]
    with pytest.raises(LimbwiseError, match="no clips"):
        formats.read(tmp_path / "scene.gltf")


def test_side_files_are_read_only_from_the_file_s_own_folder(tmp_path):
    scene, folder = Scene().bend(), tmp_path / "inner"
    folder.mkdir()
    for place in tmp_path, folder:
        (place / "my data.bin").write_bytes(scene.data)
    path = scene.save(folder, "my%20data.bin")
    assert (len(formats.read(path)), formats.companions(path)) == (31, [folder / "my data.bin"])
    for uri in "../my data.bin", "%2e%2e%2fmy data.bin", "a\\..\\..\\my data.bin", str(tmp_path / "my data.bin"):
        with pytest.raises(LimbwiseError, match="outside its folder"):
            formats.read(scene.save(folder, uri))
    with pytest.raises(LimbwiseError, match=r"other\.bin is missing"):
        formats.read(scene.save(folder, "other.bin"))


@pytest.mark.parametrize(
    ("scene", "words"),
    [
        (Scene().clip(2, "translation", [0, 1], [[0, 0, 0], [np.nan, 0, 0]]), "NaN"),
        (Scene().clip(2, "translation", [0, 1e9], np.zeros((2, 3))), "over the limit"),
        (Scene().clip(2, "translation", [1, 0], np.zeros((2, 3))), "back in time"),
        (Scene().bend(count=10**9, bufferView=None), "1,000,000,000 keys"),
        (Scene().bend(count=50), "too short"),
        (Scene(children=[2, 3]).bend(), "loop"),
        (Scene(children=[2, 1]).bend(), "two parents"),
        (Scene(scale="big").bend(), "nodes/3/scale"),
    ],
)
def test_a_fault_is_named(tmp_path, scene, words):
    with pytest.raises(LimbwiseError, match=words):
        formats.read(scene.save(tmp_path))


@settings(max_examples=200)
@given(st.randoms(use_true_random=False), st.sampled_from([None, -1, 0, 1, 2, 3, 99, 10**30, 0.5, "x", [], {}, [0, 0]]))
def test_damage_gives_a_motion_or_a_message(scratch, read_or_refuse, random, value):
    scene = Scene(rotation=[0, 0, 0, 1], scale=[1, 1, 1]).bend()
    plant(scene.document, value, random)
    read_or_refuse(scene.save(scratch))


@given(st.integers(0, 999), st.integers(1, 9), st.integers(3, 40), st.sampled_from([12.5, 20, 24, 30 / 1.001, 120, 37]))
def test_any_motion_survives_writing(scratch, random_motion, seed, joints, frames, fps):
    motion = replace(random_motion(seed, joints, max(frames, 10 * (fps < 15))), fps=fps)
    path = scratch / f"any.{'glb' if seed % 2 else 'gltf'}"
    motion.save(path)
    again = formats.read(path)
    order = [again.skeleton.names.index(name) for name in motion.skeleton.names]
    assert (again.name, again.fps) == ("take", pytest.approx(fps))
    np.testing.assert_allclose(again.positions[:, order], motion.positions, atol=1e-4)
    np.testing.assert_allclose(again.skeleton.rest[order], motion.skeleton.rest, atol=1e-6)


def test_bvh_conventions_survive_a_trip_through_glb(tmp_path, random_motion):
    channels = (("Yrotation", "Xrotation", "Zrotation"),) * 7
    motion = random_motion(1, turned_rest=False, unit=0.01, up="z", channels=channels)
    write_clips([motion, motion[:2]], tmp_path / "takes.glb")
    first, second = formats.read_clips(tmp_path / "takes.glb")
    assert len(second) == 2
    assert dumps(first).partition("MOTION")[0] == dumps(motion).partition("MOTION")[0]


def test_the_mannequin_is_bound_in_the_rest_pose_and_faces_outwards(tmp_path, random_motion):
    motion = random_motion(2, sliding=False)
    motion.save(tmp_path / "take.glb")
    file = GltfFile(tmp_path / "take.glb")
    view = file.document.buffer_views[0]
    content = (tmp_path / "take.glb").read_bytes()[-file.document.buffers[0].byte_length :]
    unbind = np.frombuffer(content, "<f4", view.byte_length // 4).reshape(-1, 4, 4).mT
    places = np.hstack([motion.skeleton.rest_positions, np.ones((7, 1))])
    np.testing.assert_allclose((unbind @ places[..., None])[..., 0], [[0, 0, 0, 1]] * 7, atol=1e-6)
    figure = mannequin(motion)
    a, b, c = figure.vertices[figure.triangles.T]
    assert ((np.cross(b - a, c - a) * figure.normals[figure.triangles].sum(axis=1)).sum(axis=1) > 0).all()
    assert set(figure.joints) == set(range(7))


def test_real_characters(mocap):
    folder = mocap("samples") / "gltf"
    clips = {clip.name: clip for clip in formats.read_clips(folder / "fox-animations.glb")}
    assert (len(clips), len(clips["Walk"]), clips["Walk"].fps) == (14, 30, 30)
    assert 1.5 < np.ptp(formats.read_poses(folder / "human-male.glb")[0].skeleton.rest_positions[:, 1]) < 1.9
