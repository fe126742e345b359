"""A plain figure for any skeleton: a rounded limb along each bone, which moves rigidly with its joint."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from limbwise.motion.arrays import Floats
from limbwise.motion.joint_map import JointMap
from limbwise.motion.motion import Motion
from limbwise.motion.rotations import between, rotate, unit
from limbwise.motion.survey import Survey

_SIDES = 10
_LATITUDES = np.radians([-89.9, -55, -25, 0, 0, 25, 55, 89.9])


@dataclass(frozen=True, eq=False)
class Mannequin:
    """A triangle mesh in the rest pose."""

    vertices: Floats
    """[vertices, 3], in metres."""
    normals: Floats
    """[vertices, 3]."""
    joints: NDArray[Any]
    """[vertices]: the joint that each follows."""
    triangles: NDArray[Any]
    """[triangles, 3]: numbers of vertices."""


def mannequin(motion: Motion) -> Mannequin:
    skeleton = motion.skeleton
    joints, bones, size = _bones(motion)
    lengths = np.linalg.norm(bones, axis=1)
    radii = np.clip(lengths * 0.3, size * 0.004, size * 0.028)
    world = skeleton.rest_world
    if head := _head(motion):
        upwards = rotate(world[joints], unit(bones))[:, 1] > 0.9
        kept = ~((joints == head[0]) & upwards)  # a bone to the crown would poke through the head
        joints, radii = np.append(joints[kept], head[0]), np.append(radii[kept], size * 0.05)
        bones = np.vstack([bones[kept], head[1] * size * 0.05])
    around = np.linspace(0, 2 * np.pi, _SIDES, endpoint=False)
    latitude = _LATITUDES[:, None]
    rings = np.broadcast_arrays(np.cos(latitude) * np.cos(around), np.sin(latitude), np.cos(latitude) * np.sin(around))
    ball = np.stack(rings, axis=-1).reshape(-1, 3)
    far = (np.arange(len(ball)) >= len(ball) // 2)[:, None]  # the half that caps the bone's end, a little thinner

    frames = world[joints]
    normals = rotate((frames @ between(np.array([0.0, 1, 0]), bones))[:, None], ball)
    centres = skeleton.rest_positions[joints, None] + far * rotate(frames, bones)[:, None]
    vertices = centres + normals * radii[:, None, None] * np.where(far, 0.75, 1)

    corner = np.arange(len(ball) - _SIDES)
    beside = corner - corner % _SIDES + (corner + 1) % _SIDES
    faces = np.stack([corner, corner + _SIDES, beside, beside, corner + _SIDES, beside + _SIDES], axis=1)
    triangles = faces + len(ball) * np.arange(len(joints))[:, None, None]
    return Mannequin(
        vertices.reshape(-1, 3), normals.reshape(-1, 3), joints.repeat(len(ball)), triangles.reshape(-1, 3)
    )


def _head(motion: Motion) -> tuple[int, Floats] | None:
    """The joint that is called the head, and the way that its neck points, in the head's frame."""
    skeleton = motion.skeleton
    for joint, name in enumerate(skeleton.names[1:], 1):
        if name.lower().endswith("head"):
            return joint, unit(skeleton.rest[joint].T @ motion.translations[0, joint])
    return None


def _shown(motion: Motion) -> list[int]:
    """The joints without props, controls and armour; of a known rig, its body and what hangs from its ends."""
    survey, rig = Survey(motion[:1], JointMap()), motion.rig
    if rig is None or rig.skeleton.names != motion.skeleton.names:
        return survey.below(0)
    ends = [joint for place, joint in enumerate(rig.joints) if place not in rig.parents]
    return sorted({*rig.joints[1:], *(joint for end in ends for joint in survey.below(end))})


def _bones(motion: Motion) -> tuple[NDArray[Any], Floats, float]:
    """The joint that each bone starts at, the bone [bones, 3] in that joint's frame, and the figure's size."""
    skeleton = motion.skeleton
    some = motion[:: len(motion) // 32 + 1]
    spans = np.median(some.translations, axis=0)
    lengths = np.linalg.norm(spans, axis=1)
    steady = np.ptp(some.translations, axis=0).max(axis=1) <= 0.2 * lengths
    size = float(np.ptp(some.positions[:, min(len(skeleton) - 1, 1) :], axis=1).max(axis=1).mean()) or 1.0
    # Above the first fork a long bone is the leash from a marker on the floor to the hips, and no part of the body.
    fork = next((joint for joint, children in enumerate(skeleton.children) if len(children) != 1), 0)
    steady[: fork + 1] &= lengths[: fork + 1] < 0.2 * size
    shown = _shown(some)
    bones = [(skeleton.parents[joint], spans[joint]) for joint in shown if joint and steady[joint]]
    bones += [(joint, np.array(tip)) for joint, tip in skeleton.tips.items() if joint in shown]
    bones = [bone for bone in bones if np.linalg.norm(bone[1]) > 1e-3 * size] or [(0, np.array([0, 0.1 * size, 0]))]
    return np.array([joint for joint, _ in bones]), np.array([span for _, span in bones]), size
