"""A skeleton with SMPL's 22 body joints, as `--skeleton smpl` names it."""

from functools import cache

import numpy as np

from limbwise.motion.rig import Rig
from limbwise.motion.skeleton import Skeleton, unrotated
from limbwise.motion.survey import at_rest

# Name, parent, and offset in metres: an average adult in a T-pose, rounded and symmetric. No SMPL model file is used.
_JOINTS = (
    ("pelvis", -1, (0.0, 0.95, 0.0)),
    ("left_hip", 0, (0.065, -0.09, -0.01)),
    ("right_hip", 0, (-0.065, -0.09, -0.01)),
    ("spine1", 0, (0.0, 0.115, -0.03)),
    ("left_knee", 1, (0.035, -0.38, 0.0)),
    ("right_knee", 2, (-0.035, -0.38, 0.0)),
    ("spine2", 3, (0.0, 0.135, 0.01)),
    ("left_ankle", 4, (-0.015, -0.405, -0.04)),
    ("right_ankle", 5, (0.015, -0.405, -0.04)),
    ("spine3", 6, (0.0, 0.055, 0.02)),
    ("left_foot", 7, (0.025, -0.055, 0.12)),
    ("right_foot", 8, (-0.025, -0.055, 0.12)),
    ("neck", 9, (0.0, 0.215, -0.04)),
    ("left_collar", 9, (0.08, 0.12, -0.03)),
    ("right_collar", 9, (-0.08, 0.12, -0.03)),
    ("head", 12, (0.0, 0.075, 0.05)),
    ("left_shoulder", 13, (0.1, 0.035, -0.01)),
    ("right_shoulder", 14, (-0.1, 0.035, -0.01)),
    ("left_elbow", 16, (0.26, -0.015, -0.025)),
    ("right_elbow", 17, (-0.26, -0.015, -0.025)),
    ("left_wrist", 18, (0.255, 0.01, 0.0)),
    ("right_wrist", 19, (-0.255, 0.01, 0.0)),
)
_TIPS = {10: (0.0, 0.0, 0.06), 11: (0.0, 0.0, 0.06), 15: (0.0, 0.16, 0.0), 20: (0.1, 0.0, 0.0), 21: (-0.1, 0.0, 0.0)}


def smpl_skeleton() -> Skeleton:
    """In SMPL's order, with its names and about its mean proportions, standing on the floor."""
    names, parents, offsets = zip(*_JOINTS, strict=True)
    return Skeleton(names, parents, np.array(offsets), unrotated(len(names)), dict(_TIPS))


@cache
def smpl_rig() -> Rig:
    return Rig.detect([at_rest(smpl_skeleton())])
