"""Whether the evidence shows a model to be no worse than others: paired tests of non-inferiority, and floors."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from limbwise.model import metrics
from limbwise.model.metrics import TooFewError
from limbwise.motion.arrays import Floats
from limbwise.params.gate import GateParams

FEWEST_TAKES = 20
"""The spread among fewer takes says too little of a mean's error."""
MOST_BLOCKS = 200
"""Beyond this many takes, the jackknife leaves out several at a time."""
NAMES = {"top1": "text match", "fid": "FID", "slide": "foot slide"}

Rows = NDArray[np.bool_]
Verdict = Literal["passed", "failed", "unclear"]


class Sheet(NamedTuple):
    """The scores of one model, or of the real takes. Row `i` of every sheet has the same caption and seed."""

    hits: Floats
    """[rows]: top 1 among real rivals; NaN in every sheet where a row has too few."""
    points: Floats
    """[rows, size]: the matcher's embeddings."""
    slides: Floats
    """[rows]; NaN for a rig without feet."""

    @property
    def sound(self) -> bool:
        return bool(np.isfinite(self.points).all())


class Bounds(NamedTuple):
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Check:
    metric: str
    rival: str | None
    """None for a floor."""
    verdict: Verdict
    reason: str
    bounds: Bounds | None = None
    """Of the loss against the rival, which is negative for a gain."""


@dataclass(frozen=True, eq=False)
class Evidence:
    takes: NDArray[Any]
    """[rows]: a label shared by the rows of one take, which are not independent."""
    real: Sheet
    challenger: Sheet
    rivals: Mapping[str, Sheet]

    def measure(self, metric: str, sheet: Sheet, rows: Rows) -> float:
        if metric == "fid":
            return metrics.fid(self.real.points[rows], sheet.points[rows])
        return float(np.nanmean((sheet.hits if metric == "top1" else sheet.slides)[rows]))

    def require(self, metric: str) -> None:
        known = np.ones(len(self.takes), bool)
        if metric == "top1":
            known = ~np.isnan(self.real.hits)
            if 2 * known.sum() <= len(known):
                raise TooFewError(f"needs {metrics.GROUP} or more validation clips with different captions")
        if metric == "fid":
            clips, size = np.unique(self.real.points, axis=0).shape
            metrics.require(clips, size + 1, "validation clips")
        metrics.require(len(np.unique(self.takes[known])), FEWEST_TAKES, "validation takes")

    def bounds(self, statistic: Callable[[Rows], float], confidence: float) -> Bounds:
        """One-sided bounds from a jackknife that leaves out whole takes, and Student's t."""
        blocks = np.unique(self.takes, return_inverse=True)[1] % MOST_BLOCKS
        count = int(blocks.max()) + 1
        error = np.sqrt((count - 1) * np.var([statistic(blocks != block) for block in range(count)]))
        value, reach = statistic(blocks >= 0), float(stdtrit(count - 1, confidence) * error)
        return Bounds(value, value - reach, value + reach)

    def figures(self) -> dict[str, float]:
        """`source.metric`, for those that the sample is large enough for."""
        figures = {"takes": float(len(np.unique(self.takes))), "motions": float(len(self.takes))}
        for metric in self.metrics:
            try:
                self.require(metric)
            except TooFewError:
                continue
            for source, sheet in {"challenger": self.challenger, **self.rivals, "real": self.real}.items():
                if (source, metric) != ("real", "fid") and sheet.sound:
                    figures[f"{source}.{metric}"] = self.measure(metric, sheet, np.ones(len(self.takes), bool))
        return figures

    @property
    def metrics(self) -> list[str]:
        return [metric for metric in NAMES if metric != "slide" or not np.isnan(self.real.slides).all()]


def checks(evidence: Evidence, params: GateParams) -> list[Check]:
    """All must pass, so each can have the whole confidence: a model that is too bad on one fails that one."""
    if not evidence.challenger.sound:
        return [Check("top1", None, "failed", "Its motion holds values that are not numbers.")]
    found: list[Check] = []
    for metric in evidence.metrics:
        try:
            evidence.require(metric)
            found += _floors(evidence, metric, params)
            found += [_loss(evidence, metric, rival, params) for rival, own in evidence.rivals.items() if own.sound]
        except TooFewError as lack:
            found.append(Check(metric, None, "unclear", f"Too little evidence: {NAMES[metric]} {lack}."))
    return found


def verdict(found: list[Check]) -> Verdict:
    verdicts = {check.verdict for check in found}
    return "failed" if "failed" in verdicts else "unclear" if "unclear" in verdicts else "passed"


def _loss(evidence: Evidence, metric: str, rival: str, params: GateParams) -> Check:
    margin = {"top1": params.top1_margin, "fid": params.fid_margin, "slide": params.slide_margin}[metric]
    sign, sheets = -1 if metric == "top1" else 1, (evidence.challenger, evidence.rivals[rival])

    def loss(rows: Rows) -> float:
        return sign * (evidence.measure(metric, sheets[0], rows) - evidence.measure(metric, sheets[1], rows))

    bounds = evidence.bounds(loss, params.confidence)
    value, low, high = bounds
    # A rejection needs a loss that is both real and, at the best estimate, too large.
    result: Verdict = "passed" if high <= margin else "failed" if value > margin and low > 0 else "unclear"
    place = {"passed": "within", "failed": "beyond", "unclear": "which may be beyond"}[result]
    reason = (
        f"The loss in {NAMES[metric]} against {rival} is {value:.3f} ({low:.3f} to {high:.3f}), "
        f"{place} the margin of {margin:g}."
    )
    return Check(metric, rival, result, reason, bounds)


def _floors(evidence: Evidence, metric: str, params: GateParams) -> Iterator[Check]:
    def level(sheet: Sheet) -> Callable[[Rows], float]:
        return lambda rows: evidence.measure(metric, sheet, rows)

    def floor(subject: str, statistic: Callable[[Rows], float], least: float, most: float, mend: str = "") -> Check:
        value, low, high = evidence.bounds(statistic, params.confidence)
        clear = least <= max(low, 0) and high <= most
        result: Verdict = "passed" if clear else "failed" if high < least or low > most else "unclear"
        limit = f"at least {least:g}" if most == np.inf else f"at most {most:g}"
        reason = f"{subject} is {value:.3f} ({low:.3f} to {high:.3f}), and must be {limit}."
        return Check(metric, None, result, reason if clear else reason + mend)

    made, real = level(evidence.challenger), level(evidence.real)
    if metric == "top1":
        yield floor("Its text match", made, params.least_top1, np.inf)
        # A matcher learns wrong captions by heart as the model does, and then praises it. Held-out takes expose both.
        mend = " The matcher cannot tell real takes by their captions: check the captions."
        yield floor("The real takes' text match", real, params.least_top1, np.inf, mend)
    if metric == "slide":
        yield floor(
            "Its foot slide beyond the real takes'", lambda rows: made(rows) - real(rows), -np.inf, params.most_slide
        )
