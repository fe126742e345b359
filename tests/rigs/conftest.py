"""Synthetic creatures that play one known performance on rigs laid out in many ways."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from limbwise.motion.kinematics import local_rotations, world_rotations
from limbwise.motion.motion import Motion
from limbwise.motion.rig import Rig
from limbwise.motion.rotations import about, between, rotate
from limbwise.motion.skeleton import Skeleton, unrotated
from limbwise.starter.actions import Action
from limbwise.starter.takes import act

FPS = 30
TRUNK = {
    "pelvis": (None, (0, 0.97, 0)),
    "spine": ("pelvis", (0, 1.08, 0)),
    "chest": ("spine", (0, 1.25, 0)),
    "neck": ("chest", (0, 1.48, 0)),
    "head": ("neck", (0, 1.58, 0)),
}
SIDE = {
    "collar": ("chest", (0.03, 1.42, 0)),
    "shoulder": ("collar", (0.18, 1.42, 0)),
    "elbow": ("shoulder", (0.47, 1.42, 0)),
    "wrist": ("elbow", (0.72, 1.42, 0)),
    "finger": ("wrist", (0.81, 1.42, 0)),
    "thumb": ("wrist", (0.75, 1.42, 0.03)),
    "hip": ("pelvis", (0.09, 0.92, 0)),
    "knee": ("hip", (0.09, 0.5, 0)),
    "ankle": ("knee", (0.09, 0.08, 0)),
    "toe": ("ankle", (0.09, 0.02, 0.13)),
}


def both_sides(trunk, side):
    """{joint: (parent, position)}, with each joint of `side` as `left NAME` and `right NAME`."""
    joints = dict(trunk)
    for word, sign in (("left", 1), ("right", -1)):
        for name, (parent, (x, y, z)) in side.items():
            joints[f"{word} {name}"] = (parent if parent in trunk else f"{word} {parent}", (sign * x, y, z))
    return joints


def animate(joints, bends, path, *, rest="standing", names=None, tips=None):
    """A take in which each joint turns by its `bends` [frames, 3, 3] from the standing pose.

    `rest` lays the joints' frames: "standing", "lowered" (an A-pose) or "bones" (along X, so that it is no pose).
    """
    keys = list(joints)
    parents = tuple(keys.index(parent) if parent else -1 for parent, _ in joints.values())
    places = np.array([place for _, place in joints.values()], dtype=float)
    frames = unrotated(len(keys))
    for joint, key in enumerate(keys):
        below = [child for child, parent in enumerate(parents) if parent == joint]
        if rest == "bones":
            aim = (
                between(np.eye(3)[0], places[below[0]] - places[joint]) @ about(0, np.asarray(joint * np.pi / 2))
                if below
                else None
            )
            frames[joint] = frames[parents[joint]] if aim is None else aim
        elif rest == "lowered" and key.endswith("shoulder"):
            frames[joint] = about(2, np.asarray(0.8 * np.sign(places[joint, 0])))
        elif joint:
            frames[joint] = frames[parents[joint]]
    offsets = rotate(frames[list(parents)].mT, places - places[list(parents)])
    offsets[0] = places[0]
    local = np.stack([bends.get(key, unrotated(len(path))) for key in keys], axis=1)
    rotations = local_rotations(parents, world_rotations(parents, local) @ frames)
    ends = {keys.index(key): tuple(frames[keys.index(key)].T @ tip) for key, tip in (tips or {}).items()}
    skeleton = Skeleton(tuple(map(names or str, keys)), parents, offsets, unrotated(len(keys)), ends)
    return Motion.rigid(skeleton, rotations, path + places[0], FPS)


def human(*, trunk=None, side=None, scale=1.0, frames=60, pelvis=None, wrist=0.0, **layout):
    """A stride with flat feet, the arms swinging and the left forearm and hand turning."""
    merged = {**SIDE, **(side or {})}
    ordered = {}
    while len(ordered) < len(merged):  # parents first
        ordered |= {key: row for key, row in merged.items() if row[0] in ordered or row[0] not in merged}
    joints = both_sides(trunk or TRUNK, ordered)
    joints = {key: (parent, np.multiply(place, scale)) for key, (parent, place) in joints.items()}
    time = np.arange(frames) / FPS
    wave = np.sin(2 * np.pi * time)
    bends = {"pelvis": about(1, 0.12 * wave) if pelvis is None else pelvis, "head": about(1, 0.3 * wave)}
    for word, sign in (("left", 1), ("right", -1)):
        hip, knee = 0.4 * sign * wave - 0.1, 0.5 - 0.4 * sign * wave
        bends |= {
            f"{word} hip": about(0, hip),
            f"{word} knee": about(0, knee),
            f"{word} ankle": about(0, -hip - knee),
            f"{word} shoulder": about(0, -0.4 * sign * wave) @ about(2, -sign * (1.2 + 0 * wave)),
            f"{word} elbow": about(1, -sign * (0.8 + 0.3 * wave)),
        }
    bends["left wrist"] = about(0, 0.5 * wave)
    bends["right wrist"] = about(2, np.full(frames, wrist))
    return animate(joints, bends, np.outer(time, (0, 0, scale)) - (0, 0.01 * scale, 0), **layout)


def dog(*, leg=1.0, **layout):
    trunk = {
        "hips": (None, (0, 0.5 * leg, 0)),
        "spine": ("hips", (0, 0.5 * leg, 0.25)),
        "chest": ("spine", (0, 0.5 * leg, 0.55)),
        "neck": ("chest", (0, 0.5 * leg + 0.05, 0.65)),
        "head": ("neck", (0, 0.5 * leg + 0.15, 0.75)),
        "jaw": ("head", (0, 0.5 * leg + 0.1, 0.8)),
        "tail 1": ("hips", (0, 0.5 * leg, -0.1)),
        "tail 2": ("tail 1", (0, 0.5 * leg, -0.25)),
    }
    side = {
        "thigh": ("hips", (0.08, 0.48 * leg, 0)),
        "shin": ("thigh", (0.08, 0.28 * leg, 0.06)),
        "foot": ("shin", (0.08, 0.05 * leg, -0.04)),
        "toe": ("foot", (0.08, 0, 0.02)),
        "arm": ("chest", (0.08, 0.46 * leg, 0.55)),
        "forearm": ("arm", (0.08, 0.26 * leg, 0.5)),
        "hand": ("forearm", (0.08, 0.05 * leg, 0.55)),
        "finger": ("hand", (0.08, 0, 0.6)),
        "armour": ("arm", (0.14, 0.46 * leg, 0.55)),
    }
    wave = np.sin(np.arange(40) * np.pi / 10)
    swings = {"left thigh": 1, "right thigh": -1, "left arm": -1, "right arm": 1, "neck": 0.3, "tail 1": 0.5}
    bends = {key: about(0, 0.3 * size * wave) for key, size in swings.items()}
    return animate(both_sides(trunk, side), bends, np.outer(np.arange(40), (0, 0, 0.03 * leg)), **layout)


def spider(**layout):
    """Eight legs alike, each of which reaches the ground only with its End Site."""
    trunk = {"body": (None, (0, 0.2, 0)), "head": ("body", (0, 0.2, 0.15)), "belly": ("body", (0, 0.22, -0.15))}
    side, tips, bends = {}, {}, {}
    wave = np.sin(np.arange(40) * np.pi / 10)
    for number, angle in enumerate((-0.9, -0.3, 0.3, 0.9)):
        out = np.array([np.cos(angle), 0, np.sin(angle)])
        side[f"coxa {number}"] = ("body", 0.08 * out + (0, 0.2, 0))
        side[f"femur {number}"] = (f"coxa {number}", 0.12 * out + (0, 0.2, 0))
        side[f"tibia {number}"] = (f"femur {number}", 0.32 * out + (0, 0.33, 0))
        for word, sign in (("left", 1), ("right", -1)):
            tips[f"{word} tibia {number}"] = 0.2 * out * (sign, 1, 1) - (0, 0.33, 0)
            bends[f"{word} coxa {number}"] = about(1, 0.2 * wave * (-1) ** number)
    bends |= {"head": about(1, 0.1 * wave), "belly": about(0, 0.1 * wave)}
    return animate(both_sides(trunk, side), bends, np.outer(np.arange(40), (0, 0, 0.02)), tips=tips, **layout)


def numbered():
    """Names that say nothing."""
    seen = {}
    return lambda key: f"Bone{seen.setdefault(key, len(seen) * 7 % 101):03}"


@pytest.fixture(scope="session")
def make():
    return SimpleNamespace(human=human, dog=dog, spider=spider, animate=animate, numbered=numbered, TRUNK=TRUNK)


@pytest.fixture(scope="module")
def walk():
    take = act([Action("walk", direction="forward")], np.random.default_rng(0))
    rig = Rig.detect([take])
    return replace(rig.restore(rig.adopt(take)), name="walks")
