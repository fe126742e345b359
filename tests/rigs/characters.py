"""Characters as glTF documents, for tests to alter, save and play motion on."""

import json
from dataclasses import replace

from limbwise import formats
from limbwise.formats import gltf_writer


def document_of(take):
    """The take's skeleton with a skinned mannequin, and the take as a clip named Idle."""
    return json.loads(gltf_writer.dumps([replace(take, name="Idle")], binary=False))


def saved(document, folder, name="hero.gltf"):
    (folder / name).write_text(json.dumps(document))
    return folder / name


def joints(motion, names):
    return motion.positions[:, [motion.skeleton.names.index(name) for name in names]]


def played(character, motion, folder):
    """What the character's file holds once it has performed the motion."""
    character.perform(motion).save(folder / "out.glb")
    return formats.read(f"{folder / 'out.glb'}#{motion.name}")
