"""Statistics of more frames than fit in memory."""

import numpy as np

from limbwise.motion.arrays import Floats


class Moments:
    """The mean and standard deviation of each column of all the rows that were added."""

    def __init__(self) -> None:
        self._count = 0
        self._origin = self._sum = self._squares = np.zeros(())

    def add(self, rows: Floats) -> None:
        """Count in one row or more, [rows, columns]."""
        if not self._count:
            self._origin = rows[0].astype(float)  # sums about a real row give a constant column exactly 0
        offsets = rows - self._origin
        self._count += len(rows)
        self._sum = self._sum + offsets.sum(axis=0)
        self._squares = self._squares + np.einsum("ij,ij->j", offsets, offsets)

    @property
    def mean(self) -> Floats:
        return self._origin + self._sum / self._count

    @property
    def std(self) -> Floats:
        return np.sqrt(np.maximum(self._squares / self._count - (self._sum / self._count) ** 2, 0))
