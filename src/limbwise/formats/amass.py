"""SMPL pose parameters, under the keys and in the axes of AMASS."""

from typing import Any

import numpy as np

from limbwise.motion.motion import Motion
from limbwise.motion.names import plain
from limbwise.motion.retarget import retarget
from limbwise.motion.rotations import about, to_vectors
from limbwise.motion.smpl import smpl_rig

PELVIS = np.array([0.0, -0.22, 0.03])
"""About where SMPL's mean body has its pelvis. `trans` is measured from there, and the body turns about it."""
HAND_JOINTS = 30


def parameters(motion: Motion) -> dict[str, Any]:
    """For SMPL+H's mean body with flat hands, in metres with Z up; nothing for a motion on another skeleton."""
    rig = smpl_rig()
    if not {*map(plain, rig.skeleton.names)} <= {*map(plain, motion.skeleton.names)}:
        return {}
    body = retarget(motion, rig)
    z_up = about(0, np.asarray(np.pi / 2))
    rotations = np.concatenate([z_up @ body.rotations[:, :1], body.rotations[:, 1:]], axis=1)
    return {
        "poses": np.pad(to_vectors(rotations).reshape(len(body), -1), ((0, 0), (0, 3 * HAND_JOINTS))),
        "trans": body.translations[:, 0] @ z_up.T - PELVIS,
        "betas": np.zeros(16),
        "dmpls": np.zeros((len(body), 8)),
        "gender": "neutral",
        "mocap_framerate": float(motion.fps),
    }
