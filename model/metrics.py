"""The field's metrics over embeddings [count, size], and their intervals."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist, pdist

GROUP = 32
"""R-precision looks for a text's own motion among this many."""
TOPS = (1, 2, 3)
FEWEST_RESAMPLED = 5
"""Resampling fewer takes than this says nothing of a mean's spread."""
Z95 = 1.96


class TooFewError(ValueError):
    """The sample is too small for the metric. The message says what it needs."""


@dataclass(frozen=True)
class Estimate:
    value: float
    margin: float | None = None
    """Half of the 95% interval, where there is one."""


def require(count: int, fewest: int, what: str) -> None:
    if count < fewest:
        raise TooFewError(f"needs {fewest} or more {what}, and has {count}")


def wording(caption: str) -> str:
    """The same for captions that differ only in case, spacing and punctuation."""
    return " ".join(re.findall(r"\w+", caption.casefold())) or caption


def unlike(captions: Sequence[Sequence[str]]) -> NDArray[np.bool_]:
    """[clips, clips], from each clip's captions: true where two share none, so that mixing them up is a miss."""
    sharing = defaultdict(list)
    for clip, texts in enumerate(captions):
        for text in texts:
            sharing[wording(text)].append(clip)
    apart = ~np.eye(len(captions), dtype=bool)
    for alike in sharing.values():
        if len(alike) > 1:
            apart[np.ix_(alike, alike)] = False
    return apart


def r_precision(
    texts: NDArray[Any], motions: NDArray[Any], rivals: NDArray[Any], allowed: NDArray[np.bool_]
) -> NDArray[Any]:
    """[texts, 3]: the chance that a text's own motion is among its nearest 1, 2 and 3 in a random group of 32.

    The rest of the group is drawn from the `rivals` that are `allowed` [texts, rivals]. The chance is the exact mean
    over all such groups, so no shuffle adds noise. A tie is a miss. A text with too few rivals gets NaN.
    """
    from scipy.stats import hypergeom  # slow to import

    own = paired_distance(texts, motions)[:, None]
    ahead = (allowed & ~(cdist(texts, rivals) > own + 1e-9)).sum(axis=1, keepdims=True)
    chances: NDArray[Any] = hypergeom.cdf(np.array(TOPS) - 1, allowed.sum(axis=1, keepdims=True), ahead, GROUP - 1)
    return chances


def grouped_r_precision(texts: NDArray[Any], motions: NDArray[Any]) -> NDArray[Any]:
    """[3]: R-precision as published, in consecutive groups of 32 and with no allowance for equal captions."""
    require(len(texts), GROUP, "clips")
    others = ~np.eye(GROUP, dtype=bool)
    groups = [slice(start, start + GROUP) for start in range(0, len(texts) - GROUP + 1, GROUP)]
    hits = np.concatenate([r_precision(texts[group], motions[group], motions[group], others) for group in groups])
    return np.asarray(hits.mean(axis=0))


def paired_distance(first: NDArray[Any], second: NDArray[Any]) -> NDArray[Any]:
    """The distance of each row from its partner; between texts and their motions, MM-Dist."""
    return np.asarray(np.linalg.norm(first.astype(np.float64) - second, axis=-1))


def fid(first: NDArray[Any], second: NDArray[Any]) -> float:
    """The Fréchet distance between Gaussians fitted to two samples, each larger than the embedding."""
    require(min(len(first), len(second)), first.shape[1] + 1, "clips")
    means, roots = [], []
    for sample in (first, second):
        means.append(sample.mean(axis=0, dtype=np.float64))
        roots.append(np.asarray(np.linalg.qr((sample - means[-1]) / np.sqrt(len(sample) - 1), mode="r")))
    # With C = RᵀR, tr √(C₁C₂) is the sum of the singular values of R₁R₂ᵀ: real and stable even where C is singular.
    shared = np.linalg.svd(roots[0] @ roots[1].T, compute_uv=False).sum()
    spread = np.square(roots[0]).sum() + np.square(roots[1]).sum() - 2 * shared
    return max(0.0, float(np.square(means[0] - means[1]).sum() + spread))


def spread(motions: NDArray[Any]) -> float:
    """The mean distance over all pairs: Diversity among a split's motions, MModality among one prompt's."""
    require(len(motions), 2, "motions")
    return float(pdist(motions).mean())


def sampled_spread(motions: NDArray[Any], pairs: int, rng: np.random.Generator) -> float:
    """`spread` of motions [..., count, size] as published: over `pairs` pairs, each side drawn without replacement."""
    count = motions.shape[-2]
    require(count, pairs + 1, "clips")
    first, second = (motions[..., rng.choice(count, pairs, replace=False), :] for _ in range(2))
    return float(paired_distance(first, second).mean())


def resampled(
    statistic: Callable[[NDArray[np.intp]], float], takes: Sequence[object] | NDArray[Any], rounds: int = 200
) -> Estimate:
    """A statistic of the rows that it is given, with an interval from resampling whole takes.

    `takes` names each row's take. Rows of one take are not independent, so they are drawn together.
    """
    names, owner = np.unique(np.asarray(takes), return_inverse=True)
    rows = np.arange(len(owner))
    value = statistic(rows)
    if len(names) < FEWEST_RESAMPLED:
        return Estimate(value)
    draws = np.random.default_rng(0).multinomial(len(names), np.full(len(names), 1 / len(names)), size=rounds)
    try:
        return Estimate(value, Z95 * float(np.std([statistic(rows.repeat(counts[owner])) for counts in draws])))
    except TooFewError:  # takes differ in their number of rows, so a draw can fall short where the sample does not
        return Estimate(value)


def mean(values: NDArray[Any], takes: Sequence[object] | NDArray[Any]) -> Estimate:
    """The mean of a value for each row, with an interval from resampling takes."""
    require(len(values), 1, "clips")
    return resampled(lambda rows: float(values[rows].mean()), takes)


def repeated(values: Sequence[float]) -> Estimate:
    """The mean of repeats of a whole experiment ± 1.96 standard errors, as the papers give it."""
    margin = Z95 * float(np.std(values) / np.sqrt(len(values))) if len(values) > 1 else None
    return Estimate(float(np.mean(values)), margin)
