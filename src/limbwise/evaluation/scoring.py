"""A score for each pair of a caption and a motion, by the matcher."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from limbwise.evaluation.clips import Pairs
from limbwise.folder import open_part, save_part
from limbwise.model import metrics
from limbwise.model.matcher import Matcher
from limbwise.model.text import TextBank
from limbwise.motion.arrays import Floats


@dataclass(frozen=True, eq=False)
class Scores:
    """A row for each pair."""

    features: Sequence[Floats]
    """The motion that was scored."""
    texts: Floats
    motions: Floats
    """Embeddings [pairs, size]."""
    hits: Floats
    """[pairs, 3]: R-precision at top 1, 2 and 3; NaN where fewer than 31 clips are unlike the pair's own."""
    distances: Floats
    """[pairs]: MM-Dist."""


def save_matcher(folder: Path, matcher: Matcher) -> None:
    save_part(folder, "matcher", {"sizes": matcher.sizes}, matcher.state_dict())


def load_matcher(folder: Path) -> Matcher:
    with open_part(folder, "matcher") as (description, weights):
        matcher = Matcher(**description["sizes"])
        matcher.load_state_dict(weights)
    return matcher.eval()


def score_motions(matcher: Matcher, bank: TextBank, pairs: Pairs, features: Sequence[Floats]) -> Scores:
    """Score a motion for each pair. Its rivals are the motions of the other clips' first pairs."""
    texts, motions = matcher.embed_texts(bank, pairs.captions), matcher.embed_motions(features)
    hits = metrics.r_precision(texts, motions, motions[: len(pairs.clips)], pairs.unlike)
    return Scores(features, texts, motions, hits, metrics.paired_distance(texts, motions))
