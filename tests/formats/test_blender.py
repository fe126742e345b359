"""What we write, as Khronos' validator and Blender see it; and FBX, which goes through Blender."""

import json
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

from limbwise import formats
from limbwise.character import Character
from limbwise.cli import cli
from limbwise.errors import LimbwiseError
from limbwise.formats import blender, fbx, gltf_writer
from limbwise.library.lock import Lock
from limbwise.library.reading import read_library
from limbwise.library.scan import scan
from limbwise.motion.motion import Motion
from limbwise.motion.rig import Rig
from limbwise.motion.skeleton import Skeleton, unrotated
from limbwise.params.library import NormaliseParams
from limbwise.starter.actions import Action
from limbwise.starter.takes import act

needs_blender = pytest.mark.skipif(not fbx.installed(), reason="Blender is not installed")
BINARY = b"Kaydara FBX Binary  \0\x1a\0" + (7400).to_bytes(4, "little")

VALIDATE = """
const {validateBytes} = require("gltf-validator"), {readFileSync} = require("fs");
Promise.all(process.argv.slice(1).map(file => validateBytes(new Uint8Array(readFileSync(file)))))
  .then(reports => console.log(JSON.stringify(reports.map(report => report.issues.messages))));
"""

# Each importer with its defaults, but for the unit and axes that a BVH cannot state.
IMPORT = """
import json, sys, bpy, numpy
vars(numpy).setdefault("bool", bool)
import io_anim_bvh.import_bvh
io_anim_bvh.import_bvh.open = lambda path, mode: open(path)  # Blender 3.4 asks for a mode that Python 3.11 lacks
for job in json.loads(sys.argv[-1]):
    bpy.ops.wm.read_homefile(use_empty=True)
    scene, first = bpy.context.scene, 1
    if job["file"].endswith(".bvh"):
        bpy.ops.import_anim.bvh(filepath=job["file"], global_scale=job["unit"])
    elif job["file"].endswith(".fbx"):
        bpy.ops.import_scene.fbx(filepath=job["file"])
    else:
        scene.render.fps, first = round(job["fps"]), 0
        bpy.ops.import_scene.gltf(filepath=job["file"])
    (armature,) = (thing for thing in scene.objects if thing.type == "ARMATURE")
    places = []
    for frame in range(job["frames"]):
        scene.frame_set(first + frame)
        places.append([list(armature.matrix_world @ armature.pose.bones[name].head) for name in job["names"]])
    numpy.save(job["file"] + ".npy", places)
"""


def in_blender(script, argument):
    command = [blender.program(), "-b", "--factory-startup", "--python-exit-code", "1", "--python-expr", script]
    subprocess.run([*command, "--", json.dumps(argument)], check=True, env=blender.environment(), timeout=900)


def perform(kind):
    return replace(act([Action(kind, direction="forward")], np.random.default_rng(0)), name=kind)


def on_its_rig(take):
    rig = Rig.detect([take])
    return rig.restore(rig.adopt(take))


def with_a_root(motion):
    """Under a still joint on the floor, straight below the hips, as game rigs have."""
    old, frames = motion.skeleton, len(motion)
    offsets, parents = np.vstack([np.zeros(3), old.offsets]), (-1, *(parent + 1 for parent in old.parents))
    skeleton = Skeleton(("root", *old.names), parents, offsets, unrotated(len(parents)))
    translations = np.hstack([np.zeros((frames, 1, 3)), motion.translations])
    return Motion(skeleton, np.hstack([unrotated(frames, 1), motion.rotations]), translations, motion.fps)


@pytest.fixture(params=["synthetic", "real"])
def motions(request, mocap):
    walk = perform("walk")
    if request.param == "synthetic":
        smpl = Character.read("smpl").perform(walk)[20:50]
        return {"walk": walk[20:50], "smpl": smpl, "rooted": with_a_root(smpl), "still": walk[:1]}
    samples = mocap("samples")
    bandai = formats.read(mocap("bandai") / "dataset-2_walk-turn-left_normal_001.bvh")[:30]
    return {
        "bandai": bandai,
        "restored": on_its_rig(bandai),
        "male": Character.read(samples / "gltf/human-male.glb").perform(bandai),
        "acclaim": formats.read(samples / "twins/02_04.amc")[:30],
        "fox": formats.read(samples / "gltf/fox-animations.glb#Walk"),
        "dog": on_its_rig(formats.read(mocap("dog") / "dog_back_001.bvh"))[:30],
    }


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("npm"), reason="npm is not installed")
def test_khronos_validator_finds_no_error(request, tmp_path, motions, random_motion):
    home = request.config.cache.mkdir("gltf-validator")
    if not (home / "node_modules").exists():
        subprocess.run(["npm", "install", "--prefix", home, "--ignore-scripts", "gltf-validator"], check=True)
    for name, motion in (motions | {"random": random_motion(3), "lone": random_motion(4, joints=1)}).items():
        motion.save(tmp_path / f"{name}.glb")
        motion.save(tmp_path / f"{name}.gltf")
    first = next(iter(motions))
    again = Character.read(tmp_path / f"{first}.glb").perform(perform("run"))
    formats.write_clips([again, again[:1]], tmp_path / "again.glb")
    files = sorted(tmp_path.iterdir())
    done = subprocess.run(["node", "-e", VALIDATE, *files], cwd=home, check=True, capture_output=True)
    for file, messages in zip(files, json.loads(done.stdout), strict=True):
        assert [message for message in messages if message["severity"] == 0] == [], file.name


@pytest.mark.slow
@needs_blender
@pytest.mark.parametrize("suffix", [".bvh", ".glb", ".fbx"])
def test_blender_puts_every_joint_within_a_millimetre(tmp_path, motions, suffix):
    jobs = []
    for name, motion in motions.items():
        motion.save(file := tmp_path / f"{name}{suffix}")
        known = {"names": motion.skeleton.names, "unit": motion.skeleton.unit, "fps": motion.fps}
        jobs.append({"file": str(file), "frames": len(motion), **known})
    in_blender(IMPORT, jobs)
    errors = {}
    for name, motion in motions.items():
        x, y, z = np.moveaxis(np.load(tmp_path / f"{name}{suffix}.npy"), -1, 0)
        errors[name] = float(np.linalg.norm(np.stack([x, z, -y], axis=-1) - motion.positions, axis=-1).max())
    print(suffix, {name: f"{1000 * error:.3f} mm" for name, error in errors.items()})
    assert max(errors.values()) < 1e-3, errors


@pytest.mark.slow
@needs_blender
@pytest.mark.parametrize("fps", [20, 12.5, 30 / 1.001, 120])
def test_an_fbx_reads_back_whatever_it_is_called(tmp_path, fps):
    motion = replace(perform("walk")[20:50], fps=fps, name='it\'s a "walk", é')
    motion.save(path := tmp_path / "-x'); raise SystemExit #\n é.fbx")
    again = formats.read(path)
    assert again.fps == {12.5: 25}.get(fps, round(fps))
    order = [again.skeleton.names.index(name) for name in motion.skeleton.names]
    assert again.name == motion.name
    np.testing.assert_allclose(again.positions[:, order], motion.resample(again.fps).positions, atol=1e-3)
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.slow
@needs_blender
def test_an_fbx_character_keeps_its_mesh_texture_and_takes(tmp_path):
    document = json.loads(gltf_writer.dumps([perform("crouch")[:12]], binary=False))
    Image.new("RGB", (4, 4), "red").save(tmp_path / "skin.png")
    Image.new("RGB", (4, 4), "blue").save(tmp_path / "glow.jpg")
    document |= {"images": [{"uri": "skin.png"}, {"uri": "glow.jpg"}], "textures": [{"source": 0}, {"source": 1}]}
    document["materials"] = [{"pbrMetallicRoughness": {"baseColorTexture": {"index": index}}} for index in range(2)]
    document["meshes"][0]["primitives"].append(document["meshes"][0]["primitives"][0] | {"material": 1})
    (tmp_path / "hero.gltf").write_text(json.dumps(document))
    Character.read(tmp_path / "hero.gltf").perform(perform("run")[:9]).save(tmp_path / "hero.fbx")
    (tmp_path / "skin.png").unlink()

    done = Character.read(tmp_path / "hero.fbx", self_contained=True).perform(perform("walk")[:20])
    done.save(tmp_path / "out.fbx")
    clips = {clip.name: clip for clip in formats.read_clips(tmp_path / "out.fbx")}
    assert {name: len(clip) for name, clip in clips.items()} == {"crouch": 12, "run": 9, "walk": 20}
    np.testing.assert_allclose(clips["walk"].positions, done.positions, atol=1e-3)
    kept = json.loads(gltf_writer.dumps([Character.read(tmp_path / "out.fbx").perform(done)], binary=False))
    assert (len(kept["meshes"]), len(kept["images"])) == (1, 2)


@pytest.mark.slow
@needs_blender
def test_a_self_contained_fbx_gets_no_texture_from_the_disk(tmp_path):
    script = """
import json, sys, bpy, numpy
vars(numpy).setdefault("bool", bool)
folder = json.loads(sys.argv[-1])
bpy.ops.wm.read_homefile(use_empty=True)
bpy.ops.import_scene.gltf(filepath=folder + "/hero.glb")
tree = bpy.data.materials[0].node_tree
texture = tree.nodes.new("ShaderNodeTexImage")
texture.image = bpy.data.images.load(folder + "/secret.png")
tree.links.new(texture.outputs[0], tree.nodes["Principled BSDF"].inputs[0])
bpy.ops.export_scene.fbx(filepath=folder + "/hero.fbx", path_mode="ABSOLUTE", bake_anim=False)
"""
    perform("crouch")[:2].save(tmp_path / "hero.glb")
    Image.new("RGB", (4, 4), "red").save(tmp_path / "secret.png")
    in_blender(script, str(tmp_path))
    for self_contained in False, True:
        done = Character.read(tmp_path / "hero.fbx", self_contained=self_contained).perform(perform("run")[:3])
        assert (b"\x89PNG" in gltf_writer.dumps([done])) != self_contained


@pytest.mark.slow
@needs_blender
def test_a_library_of_fbx_files_is_read_by_one_blender_past_a_broken_file(tmp_path):
    for action in "walk", "run", "crouch":
        replace(perform(action), name="mixamo.com").save(tmp_path / f"{action}.fbx")
    (tmp_path / "cut.fbx").write_bytes((tmp_path / "run.fbx").read_bytes()[:9000])
    before = blender._started(blender.program()).pid
    takes = read_library(NormaliseParams(library=str(tmp_path)), tmp_path, Lock()).survey.tables["takes"]
    assert takes.loc[takes["frames"] > 0, "take"].tolist() == ["crouch.fbx", "run.fbx", "walk.fbx"]
    assert "cut short" in takes.set_index("take")["error"]["cut.fbx"]
    assert blender._started(blender.program()).pid == before
    blender._started(blender.program()).kill()
    blender._started(blender.program()).wait()
    assert Character.read(tmp_path / "walk.fbx").rig.humanoid


def test_without_blender_fbx_gets_a_message_and_a_library_passes_over_it(tmp_path, monkeypatch, random_motion):
    monkeypatch.setenv(blender.SETTING, str(tmp_path / "absent"))
    (tmp_path / "take.fbx").write_bytes(BINARY)
    for attempt in formats.read, Character.read, random_motion(0).save:
        with pytest.raises(LimbwiseError, match=r"take\.fbx: FBX needs Blender"):
            attempt(tmp_path / "take.fbx")
    result = CliRunner().invoke(cli, ["convert", str(tmp_path / "take.fbx"), str(tmp_path / "take.bvh")])
    assert result.exit_code == 1 and "needs Blender" in result.stderr
    assert [source.refused for source in scan(tmp_path)] == [True]
    assert (tmp_path / "take.fbx").read_bytes() == BINARY


def test_a_blender_that_crashes_is_reported_and_leaves_nothing(tmp_path, monkeypatch, random_motion):
    monkeypatch.setenv(blender.SETTING, "false")
    for _ in range(2):
        with pytest.raises(LimbwiseError, match="crashed"):
            random_motion(0).save(tmp_path / "take.fbx")
    assert not list(tmp_path.iterdir())


def test_an_fbx_beside_its_own_export_is_not_a_second_take(tmp_path, monkeypatch):
    monkeypatch.setenv(blender.SETTING, "false")
    for name in "FBX/anna/walk.fbx", "bvh/anna/walk.bvh", "FBX/bob/walk.fbx", "run.fbx", "Run.glb":
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(BINARY)
    assert [source.name for source in scan(tmp_path) if source.refused] == ["FBX/anna/walk.fbx", "run.fbx"]
