"""glTF keyframes as values at a steady rate."""

from collections.abc import Sequence

import numpy as np

from limbwise.formats.limits import MAX_FPS
from limbwise.formats.rates import frame_rate
from limbwise.motion.arrays import Floats

_SPARSE_RATES = (30.0, 24.0, 25.0, 60.0, 50.0, 120.0, 30 / 1.001, 24 / 1.001)


def key_rate(curves: Sequence[Floats]) -> float:
    """The rate at which a clip was made, from the times of its curves' keys: glTF states none."""
    densest = max(curves, key=len)
    gaps = np.diff(densest)
    span = float(densest[-1] - densest[0])
    # Times are single precision, so a long clip's late keys are rough.
    noise = float(np.abs(densest).max()) * 2e-7
    times = np.unique(np.concatenate(curves)) - min(curve[0] for curve in curves)

    def fits(rate: float) -> bool:
        frames = times * rate
        return bool((np.abs(frames - np.rint(frames)) < 0.03 + noise * rate).mean() >= 0.9)

    usual_gap = float(np.median(gaps)) if len(gaps) else 1.0
    even = np.abs(gaps - usual_gap) < 0.05 * usual_gap + noise
    widest = 0.26 if len(gaps) > 8 else 0.07  # a few keys far apart are poses to move between, not frames
    if 1 / MAX_FPS <= usual_gap < widest and even.mean() > 0.8:
        step = float(gaps[even].mean())
        rate = frame_rate(step, max(step * 2e-5, step * min(5e-4 / span, 4e-4)))
        if fits(rate):
            return rate
    return next(filter(fits, _SPARSE_RATES), 60.0 if usual_gap < 1 / 31 else 30.0)


def sample(keys: Floats, values: Floats, interpolation: str, times: Floats) -> Floats:
    """[times, width] from `values` at `keys`, held at either end. Four values to a key are a quaternion.

    A cubic spline has three rows for each key: the tangent in, the value and the tangent out.
    """
    points = values[1::3] if interpolation == "CUBICSPLINE" else values
    # A frame that is on a key but for rounding counts as on it.
    before = np.clip(np.searchsorted(keys, times * (1 + 2e-7) + 2e-5, side="right") - 1, 0, len(keys) - 1)
    after = np.minimum(before + 1, len(keys) - 1)
    gap = (keys[after] - keys[before])[:, None]
    share = np.clip((times - keys[before])[:, None] / np.maximum(gap, 1e-9), 0, 1)
    start, end = points[before], points[after]
    result: Floats = start
    if interpolation == "CUBICSPLINE":
        leaving, arriving, rest = values[2::3][before] * gap, values[::3][after] * gap, 1 - share
        result = rest**2 * ((1 + 2 * share) * start + share * leaving)
        result += share**2 * ((1 + 2 * rest) * end - rest * arriving)
    elif interpolation == "LINEAR" and values.shape[1] == 4:
        cosine = (start * end).sum(axis=1, keepdims=True)
        turns = np.arccos(np.minimum(np.abs(cosine), 1)) / np.pi
        # Spherical interpolation up to its length, which the rotation does not depend on.
        result = (1 - share) * np.sinc((1 - share) * turns) * start
        result += np.copysign(share, cosine) * np.sinc(share * turns) * end
    elif interpolation == "LINEAR":
        result = start + (end - start) * share
    return result
