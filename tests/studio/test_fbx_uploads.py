"""Blender would follow an FBX's texture paths, were it let."""

import subprocess

import pytest
from PIL import Image

from limbwise.formats import blender

TEXTURED = """
import bpy, sys
source, picture, target, mode = sys.argv[-4:]
bpy.ops.wm.read_factory_settings(use_empty=True)
bpy.ops.import_scene.fbx(filepath=source)
for material in bpy.data.materials:
    texture = material.node_tree.nodes.new("ShaderNodeTexImage")
    texture.image = bpy.data.images.load(picture)
    material.node_tree.links.new(texture.outputs[0], material.node_tree.nodes["Principled BSDF"].inputs[0])
for mesh in bpy.data.meshes:
    mesh.uv_layers.new()
bpy.ops.export_scene.fbx(filepath=target, path_mode=mode, embed_textures=True, add_leaf_bones=False)
"""


@pytest.mark.slow
@pytest.mark.skipif(blender.program() is None, reason="Blender is not installed")
@pytest.mark.parametrize(("mode", "kept"), [("COPY", True), ("ABSOLUTE", False)])
def test_only_embedded_textures_come_back(client, tmp_path, mode, kept):
    order = {"prompt": "walk", "seconds": 0.2}
    plain, picture, textured = (tmp_path / name for name in ("plain.fbx", "private.png", "textured.fbx"))
    plain.write_bytes(client.post("/api/generate?format=fbx", json=order).raise_for_status().content)
    Image.new("RGB", (4, 4), "red").save(picture)
    command = [blender.program(), "-b", "--python-exit-code", "1", "--python-expr", TEXTURED]
    subprocess.run([*command, "--", plain, picture, textured, mode], check=True, capture_output=True)

    character = client.post("/api/characters?format=fbx", content=textured.read_bytes()).json()["id"]
    response = client.post("/api/generate", params={"format": "glb", "character": character}, json=order)
    assert (b"\x89PNG" in response.raise_for_status().content) == kept
