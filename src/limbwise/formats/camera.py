"""The camera of a preview: a three-quarter view from the front that keeps a figure and its path in the picture."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.ndimage import gaussian_filter1d

from limbwise.motion.arrays import Floats
from limbwise.motion.rotations import about

YAW = np.radians(28)
PITCH = np.radians(19)
FOCAL = 2.2
"""In picture heights."""
ROOM = 0.9
"""Figure sizes that the root may stray from the middle of its path before the camera follows it."""


@dataclass(frozen=True)
class Camera:
    axes: Floats
    """[3, 3]: right, up and backwards, as columns."""
    targets: Floats
    """[frames, 3]: the point in the middle of the picture."""
    distance: float
    size: tuple[int, int]
    """Pixels across and down."""

    @classmethod
    def framing(cls, points: Floats, fps: float, facing: float, figure: float, size: tuple[int, int]) -> Self:
        """A camera for `points` [frames, n, 3], root first, of a body `figure` metres big that starts `facing` so."""
        axes = about(1, np.array(facing + YAW)) @ about(0, np.array(-PITCH))
        ground = points[:, 0] * (1, 0, 1)
        middle = (ground.min(axis=0) + ground.max(axis=0)) / 2
        room = ROOM * figure * min(size[0] / size[1], 1.5) ** 2 / 1.5
        follow = max(0.0, 1 - room / (np.linalg.norm(ground - middle, axis=1).max() + 1e-9))
        margin = max(round(1.2 * fps), 1)  # carried on past both ends, or the camera would lag there
        longer = np.pad(ground, ((margin, margin), (0, 0)), "reflect", reflect_type="odd")
        targets = middle + follow * (gaussian_filter1d(longer, margin / 4, axis=0)[margin:-margin] - middle)
        targets[:, 1] = (points[..., 1].min() + points[..., 1].max()) * 0.48
        seen = (points - targets[:, None]) @ axes
        half_view = np.array([0.45 * size[0] / size[1], 0.42]) / FOCAL
        distance = ((np.abs(seen[..., :2]) + 0.07 * figure) / half_view + seen[..., 2:]).max()
        return cls(axes, targets, max(float(distance), 2 * figure), size)

    def project(self, points: Floats, frame: int) -> tuple[Floats, Floats]:
        """Pixels [..., 2] of `points` [..., 3], and the pixels a metre [...] at each: negative behind the camera."""
        seen = (points - self.targets[frame]) @ self.axes
        depth = self.distance - seen[..., 2]
        scale = FOCAL * self.size[1] / np.where(depth > 0.1 * self.distance, depth, -self.distance)
        return np.array(self.size) / 2 + seen[..., :2] * (1, -1) * scale[..., None], scale
