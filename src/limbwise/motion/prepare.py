"""A take as it was captured, made into one that the model can learn from."""

from dataclasses import replace

import numpy as np

from limbwise.motion.calibration import performance
from limbwise.motion.floor import on_floor
from limbwise.motion.heading import heading
from limbwise.motion.joint_map import JointMap
from limbwise.motion.motion import Motion
from limbwise.motion.rig import Rig
from limbwise.motion.rotations import about


def normalise_take(motion: Motion, rig: Rig, fps: float, joint_map: JointMap | None = None) -> Motion:
    """The take on `rig.body` at `fps`, without calibration poses, on the floor, starting at the origin facing +Z."""
    motion = on_floor(rig.adopt(motion[performance(motion, joint_map)].resample(fps), joint_map), rig.anatomy)
    turn = about(1, np.asarray(-heading(motion)[0]))
    rotations, translations = motion.rotations.copy(), motion.translations.copy()
    rotations[:, 0] = turn @ rotations[:, 0]
    translations[:, 0] = (translations[:, 0] - translations[0, 0] * (1, 0, 1)) @ turn.T
    return replace(motion, rotations=rotations, translations=translations)
