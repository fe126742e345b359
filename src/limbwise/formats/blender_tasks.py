"""Runs inside Blender, not in Limbwise's Python: a task for each line of input, until the input ends."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

bpy: Any = None


def fbx_to_glb(source: str, target: str, meshes: bool, side_files: bool) -> None:
    images: Any = import_module("bpy_extras.image_utils")
    load_image = images.load_image

    def unread(name: str, *_: Any, **__: Any) -> Any:
        """An image with no file behind it, into which the importer packs the FBX's own copy if it has one."""
        image = bpy.data.images.new("Texture", 1, 1)
        image.source, image.filepath_raw = "FILE", str(Path(target).with_name(f"absent{len(bpy.data.images)}.png"))
        return image

    images.load_image = load_image if side_files else unread
    try:
        bpy.ops.import_scene.fbx(filepath=source, anim_offset=0, use_image_search=False, use_custom_props=False)
    finally:
        images.load_image = load_image
    for image in list(bpy.data.images):
        if not image.packed_file and not (side_files and Path(bpy.path.abspath(image.filepath)).is_file()):
            bpy.data.images.remove(image)
    for thing in list(bpy.data.objects):
        if thing.type == "ARMATURE":
            # The importer joins a bone to a parent that ends exactly at it, and a joined bone ignores its travel.
            with _bones(thing) as bones:
                for bone in bones:
                    bone.use_connect = False
        elif thing.type == "MESH" and not meshes and not thing.children:
            bpy.data.objects.remove(thing)
    _name_takes()
    bpy.context.scene.render.fps_base = 1  # the importer lays keys out by the whole rate
    bpy.ops.export_scene.gltf(filepath=target, export_format="GLB", export_frame_range=False)


@contextmanager
def _bones(armature: Any) -> Iterator[Any]:
    bpy.context.view_layer.objects.active = armature
    bpy.ops.object.mode_set(mode="EDIT")
    yield armature.data.edit_bones
    bpy.ops.object.mode_set(mode="OBJECT")


def _name_takes() -> None:
    """Each take of each object becomes a track with the take's name, and tracks of one name become one clip."""
    for thing in bpy.data.objects:
        actions = [action for action in bpy.data.actions if action.name.startswith(f"{thing.name}|")]
        if thing.animation_data and actions:
            thing.animation_data.action = None
            for action in actions:
                parts = [part for part in action.name.split("|") if part != thing.name] or [""]
                track = thing.animation_data.nla_tracks.new()
                track.name = parts[-2] if len(parts) > 1 and _is_layer(parts[-1], parts[-2]) else parts[-1]
                track.strips.new(track.name, int(action.frame_range[0]), action)


def _is_layer(name: str, take: str) -> bool:
    return "layer" in name.lower() or take.startswith(name)


def glb_to_fbx(source: str, target: str, fps: int, pace: float, travelling: list[str]) -> None:
    """The GLB is sampled `fps` times a second, and played at `pace` times that."""
    render = bpy.context.scene.render
    render.fps = fps
    # Any other heuristic would turn the joints' axes.
    bpy.ops.import_scene.gltf(filepath=source, bone_heuristic="BLENDER", guess_original_bind_pose=True)
    for thing in bpy.data.objects:
        if thing.type == "ARMATURE" and thing.animation_data:
            for track in thing.animation_data.nla_tracks:
                track.strips[0].action.name = track.name
            with _bones(thing) as bones:  # a hair to the side, or the user's own import would join them
                for bone in bones:
                    if bone.parent and bone.name in travelling:
                        bone.translate(bone.parent.x_axis * 1e-5 * (bone.head - bone.parent.head).length)
    for number, image in enumerate(bpy.data.images):  # the exporter tells images apart by path, and these have none
        kind = "jpg" if image.packed_file and image.packed_file.data.startswith(b"\xff\xd8") else "png"
        image.filepath_raw = str(Path(target).with_name(f"{bpy.path.clean_name(image.name)}_{number}.{kind}"))
    render.fps_base = 1 / pace
    bpy.ops.export_scene.fbx(
        filepath=target,
        object_types={"ARMATURE", "EMPTY", "MESH"},
        apply_scale_options="FBX_SCALE_ALL",
        use_mesh_modifiers=False,
        add_leaf_bones=False,
        bake_anim_use_nla_strips=False,
        bake_anim_simplify_factor=0,
        path_mode="COPY",
        embed_textures=True,
    )


def serve() -> None:
    global bpy
    bpy = import_module("bpy")
    vars(import_module("numpy")).setdefault("bool", bool)  # gone from the NumPy that Debian 12 gives Blender 3.4
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # Blender's own output would run into the answers
    for line in sys.stdin:
        arguments, fault = json.loads(line), ""
        try:
            bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
            globals()[arguments.pop("task")](**arguments)
        except Exception as error:  # an add-on's fault comes as its whole traceback
            lines = [line for line in str(error).splitlines() if line.strip() and not line.startswith("Location")]
            fault = (lines or [type(error).__name__])[-1].removeprefix("Error: ")[:200]
        print(f"\nlimbwise:{json.dumps(fault)}", file=answers, flush=True)


if __name__ == "__main__":
    serve()
