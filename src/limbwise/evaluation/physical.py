"""Measures that need no matcher: of joint positions in physical units, and of the tokeniser."""

from collections.abc import Sequence

import numpy as np
import torch

from limbwise.api import Model
from limbwise.model.training import by_length
from limbwise.motion.arrays import Floats
from limbwise.motion.codec import Codec
from limbwise.motion.contacts import foot_slide, penetration

MILLIMETRES = 1000
OUTLINE_POSES = 16
QUALITIES = ("foot_slide", "penetration_mm", "jitter", "seconds")
ERRORS = ("joint_error_mm", "world_error_mm")


def jitter(positions: Floats, fps: float) -> float:
    """The mean jerk of joints [frames, joints, 3] in m/s³; NaN under four frames."""
    if len(positions) < 4:
        return float("nan")
    return float(np.linalg.norm(np.diff(positions, n=3, axis=0), axis=-1).mean() * fps**3)


def qualities(codec: Codec, motions: Sequence[Floats]) -> Floats:
    """[motions, QUALITIES] of features."""
    # Joints lie inside the foot, so its sole goes through the floor well before a joint does.
    sole = np.array([0, codec.rig.body.rest_positions[:, 1].min(), 0])
    rows = []
    for features in motions:
        positions = codec.positions(features)
        slide = foot_slide(positions, codec.rig, codec.fps) if codec.rig.anatomy.contacts else float("nan")
        sunk = MILLIMETRES * penetration(positions - sole)
        rows.append((slide, sunk, jitter(positions, codec.fps), len(features) / codec.fps))
    return np.array(rows).reshape(-1, len(QUALITIES))


def bits_per_second(model: Model) -> float:
    config = model.tokeniser.config
    return float(config.codebooks * np.log2(config.codes) * model.codec.fps / config.frames_per_token)


def codebook_use(model: Model, motions: Sequence[Floats]) -> float:
    """The share of the first codebook's entries that these features choose."""
    used: set[int] = set()
    for rows in by_length([len(features) for features in motions], 16):
        for indices in model.tokeniser.tokenise([torch.tensor(motions[row]) for row in rows]):
            used.update(indices[:, 0].tolist())
    return len(used) / model.tokeniser.config.codes


def outline(codec: Codec, features: Floats) -> Floats:
    """Poses at even times as one vector: two outlines are their joints' RMS distance apart, in mm."""
    poses = codec.pose(features[np.linspace(0, len(features) - 1, OUTLINE_POSES).round().astype(int)])
    return np.asarray(poses.ravel() * MILLIMETRES / np.sqrt(poses.size / 3))


def nearest(outlines: Floats, others: Floats) -> Floats:
    """[outlines]: the distance to the nearest of `others`."""
    # Unlike SciPy's, torch's distances are a matrix product. In double precision that is exact enough.
    return torch.cdist(torch.from_numpy(outlines).double(), torch.from_numpy(others).double()).amin(1).numpy()
