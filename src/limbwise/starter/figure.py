"""The starter rig: 22 joints in a T-pose, facing +Z with its left at +X."""

from functools import cache

import numpy as np

from limbwise.motion.skeleton import Skeleton, unrotated

FPS = 30
SIDES = (("Left", 1), ("Right", -1))
"""Each side's prefix and its sign along X, in the order that every per-side array has."""

THIGH = SHIN = 0.42
ANKLE_HEIGHT = 0.08
BALL = (0.0, -0.06, 0.14)
HEEL = (0.0, -ANKLE_HEIGHT, -0.04)
"""The two points, from the ankle, on which a foot pivots."""

_TRUNK = (
    ("Hips", None, (0.0, ANKLE_HEIGHT + SHIN + THIGH + 0.06, 0.0)),
    ("Spine", "Hips", (0.0, 0.10, 0.0)),
    ("Spine1", "Spine", (0.0, 0.12, 0.0)),
    ("Spine2", "Spine1", (0.0, 0.13, 0.0)),
    ("Neck", "Spine2", (0.0, 0.16, 0.0)),
    ("Head", "Neck", (0.0, 0.09, 0.01)),
)
_ARM = (("Shoulder", (0.04, 0.11, 0)), ("Arm", (0.14, 0, 0)), ("ForeArm", (0.28, 0, 0)), ("Hand", (0.25, 0, 0)))
_LEG = (("UpLeg", (0.09, -0.06, 0)), ("Leg", (0, -THIGH, 0)), ("Foot", (0, -SHIN, 0)), ("ToeBase", BALL))
_TIPS = {"Hand": (0.12, 0.0, 0.0), "ToeBase": (0.0, 0.0, 0.06)}


@cache
def skeleton() -> Skeleton:
    joints: list[tuple[str, str | None, tuple[float, float, float]]] = list(_TRUNK)
    tips = {len(joints) - 1: (0.0, 0.18, 0.0)}
    for anchor, limb in (("Spine2", _ARM), ("Hips", _LEG)):
        for side, sign in SIDES:
            for place, (name, (x, y, z)) in enumerate(limb):
                joints.append((side + name, joints[-1][0] if place else anchor, (sign * x, y, z)))
            x, y, z = _TIPS[name]
            tips[len(joints) - 1] = (sign * x, y, z)
    names = tuple(name for name, _, _ in joints)
    parents = tuple(names.index(parent) if parent else -1 for _, parent, _ in joints)
    offsets = np.array([offset for _, _, offset in joints], dtype=float)
    return Skeleton(names, parents, offsets, unrotated(len(names)), tips, unit=0.01)


def pair(name: str) -> list[int]:
    """The left and the right joint of that name."""
    return [skeleton().names.index(side + name) for side, _ in SIDES]
