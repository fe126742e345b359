"""Frame rates from the rounded times that files hold."""

_USUAL = (10, 12, 12.5, 15, 20, 24, 25, 30, 48, 50, 60, 72, 90, 100, 120, 240)
_BROADCAST = tuple(rate / 1.001 for rate in (24, 30, 60, 120, 240))


def frame_rate(step: float, error: float) -> float:
    """The rate that was meant by frames `step` seconds apart, give or take `error` seconds."""
    # The less usual a rate, the nearer the file must come to it.
    for rates, share in (_USUAL, 0.021), ((max(round(1 / step), 1),), 0.002), (_BROADCAST, 0.001):
        nearest = min(rates, key=lambda rate: abs(1 / rate - step))
        if abs(1 / nearest - step) <= min(error, step * share):
            return float(nearest)
    return 1 / step
