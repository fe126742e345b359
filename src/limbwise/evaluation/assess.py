"""The default protocol: generate once from the held-out captions, and resample takes for the intervals."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from limbwise.api import Model
from limbwise.evaluation import physical
from limbwise.evaluation.clips import FEWEST_CLIPS, Clip, Pairs, Reader, draw_pairs
from limbwise.evaluation.scoring import Scores, score_motions
from limbwise.evaluation.survey import Survey, survey
from limbwise.evaluation.suspects import Suspect, find_suspects
from limbwise.evaluation.table import Table
from limbwise.model import metrics
from limbwise.model.matcher import Matcher
from limbwise.model.metrics import Estimate, TooFewError, wording
from limbwise.model.text import TextBank
from limbwise.motion.arrays import Floats
from limbwise.motion.codec import joint_errors
from limbwise.params.evaluation import EvaluateParams

SHUFFLES = 20


@dataclass(frozen=True, eq=False)
class Assessment:
    table: Table
    pairs: Pairs
    """Held-out captions; training's where the split is empty, and then nothing is measured on them."""
    generated: Scores
    suspects: Sequence[Suspect]

    @property
    def held_out(self) -> bool:
        return self.pairs.clips[0].split != "train"


def assess(
    model: Model, matcher: Matcher, bank: TextBank, clips: Sequence[Clip], read: Reader, params: EvaluateParams
) -> Assessment:
    """Measure a model on `params.split` of the library's `clips`."""
    rng = np.random.default_rng(params.seed)
    held_out = [clip for clip in clips if clip.split == params.split]
    if held_out:
        pairs = draw_pairs(held_out, read, params.max_pairs, params.seed)
    else:
        training = [clip for clip in clips if clip.split == "train" and not clip.mirrored]
        pairs = draw_pairs(training, read, params.samples, params.seed)
    raw = model.sample(pairs.prompts, rng.integers(2**31, size=len(pairs)).tolist())
    generated = score_motions(matcher, bank, pairs, finished(model, raw))
    library = survey(clips, read, model.codec, matcher, bank, [*generated.features, *pairs.features])
    table = Table("With this library's own matcher")
    table.cells["reconstruction", "bits_per_second"] = Estimate(physical.bits_per_second(model))

    if held_out:
        rebuilt = model.round_trip(pairs.features)
        scores = {"generated": generated}
        for source, features in (("reconstruction", finished(model, rebuilt)), ("real", pairs.features)):
            scores[source] = score_motions(matcher, bank, pairs, [features[owner] for owner in pairs.owners])
        taught = {wording(caption) for clip in clips if clip.split == "train" for caption in clip.captions}
        _retrieval(table, pairs, scores, taught, rng)
        _distributions(table, pairs, scores, library, rng)
        table.measure("generated", "mmodality", _mmodality, model, matcher, pairs, params, rng)
        _bodies(table, model, pairs, {"generated": generated.features, "unlocked": raw}, library)
        _tokeniser(table, model, pairs, rebuilt, scores["reconstruction"].features[: len(pairs.clips)])
    else:
        gaps = [
            ("generated", metric) for metric in ("top1", "top2", "top3", "fid", "mm_dist", "diversity", "mmodality")
        ]
        gaps += [("generated", metric) for metric in physical.QUALITIES]
        gaps += [("reconstruction", metric) for metric in physical.ERRORS]
        table.cells.update(dict.fromkeys(gaps, f"needs takes in the {params.split} split, which has none"))
    suspects = find_suspects(library.clips, library.motions, library.texts, params.suspects)
    return Assessment(table, pairs, generated, suspects)


def finished(model: Model, raw: Sequence[Floats]) -> list[Floats]:
    """The features of the motions that users get: decoded, with their feet locked."""
    return [model.codec.encode(model.finish(features)) for features in raw]


def known_mean(values: Floats, takes: NDArray[Any], need: str) -> Estimate:
    """The mean of the values that are not NaN. `need` says what is lacking when all are."""
    known = ~np.isnan(values)
    if not known.any():
        raise TooFewError(need)
    return metrics.mean(values[known], takes[known])


def r_precision(hits: Floats, pairs: Pairs) -> Estimate:
    """The mean of one column of `Scores.hits`, if most pairs have rivals enough: else it would speak for a rare few."""
    if np.isnan(hits).mean() > 0.5:
        kinds = int(np.median(pairs.unlike.sum(axis=1))) + 1
        raise TooFewError(
            f"needs groups of {metrics.GROUP} clips that share no caption with the first, and has {kinds}"
        )
    return known_mean(hits, pairs.takes, "needs more captions")


def _retrieval(
    table: Table, pairs: Pairs, scores: dict[str, Scores], taught: set[str], rng: np.random.Generator
) -> None:
    unseen = np.array([wording(caption) not in taught for caption in pairs.captions])

    def new_wording(hits: Floats) -> Estimate:
        r_precision(hits, pairs)
        metrics.require(int(unseen.sum()), FEWEST_CLIPS, "captions that training never saw")
        return known_mean(hits[unseen], pairs.takes[unseen], "needs more clips that share no caption")

    def distance(values: Floats) -> Estimate:
        metrics.require(len(pairs.clips), FEWEST_CLIPS, "clips")
        return metrics.mean(values, pairs.takes)

    for source, scored in scores.items():
        for top, hits in zip(metrics.TOPS, scored.hits.T, strict=True):
            table.measure(source, f"top{top}", r_precision, hits, pairs)
            table.measure(source, f"unseen_top{top}", new_wording, hits)
        table.measure(source, "mm_dist", distance, scored.distances)
    table.measure("real", "shuffled_top1", r_precision, _shuffled(scores["real"], pairs, rng), pairs)


def _shuffled(real: Scores, pairs: Pairs, rng: np.random.Generator) -> Floats:
    """[pairs]: top 1 when each motion is given another's caption. A sound matcher and metric score at chance."""
    rivals = real.motions[: len(pairs.clips)]
    hits = [
        metrics.r_precision(rng.permutation(real.texts), real.motions, rivals, pairs.unlike) for _ in range(SHUFFLES)
    ]
    return np.asarray(np.mean(hits, axis=0)[:, 0])


def _distributions(
    table: Table, pairs: Pairs, scores: dict[str, Scores], library: Survey, rng: np.random.Generator
) -> None:
    """FID falls as a sample grows, so every sample here has one motion for each held-out clip."""
    count = len(pairs.clips)
    takes, real = pairs.takes[:count], scores["real"].motions[:count]
    training = library.motions[[clip.split == "train" for clip in library.clips]]

    def fid(motions: Floats) -> Estimate:
        return metrics.resampled(lambda rows: metrics.fid(real[rows], motions[rows]), takes, rounds=50)

    def yardstick() -> Estimate:
        metrics.require(len(training), count, "training clips")
        draws = [metrics.fid(real, rng.choice(training, count, replace=False)) for _ in range(50)]
        return Estimate(float(np.mean(draws)), metrics.Z95 * float(np.std(draws)))

    def diversity(motions: Floats) -> Estimate:
        metrics.require(count, FEWEST_CLIPS, "clips")
        return metrics.resampled(lambda rows: metrics.spread(motions[rows]), takes, rounds=50)

    for source, scored in scores.items():
        table.measure(source, "diversity", diversity, scored.motions[:count])
        if source != "real":
            table.measure(source, "fid", fid, scored.motions[:count])
    table.measure("training", "fid", yardstick)


def _mmodality(
    model: Model, matcher: Matcher, pairs: Pairs, params: EvaluateParams, rng: np.random.Generator
) -> Estimate:
    metrics.require(len(pairs.clips), FEWEST_CLIPS, "clips")
    prompts = list(dict.fromkeys(pairs.prompts))[: params.variety_prompts]
    repeated = [prompt for prompt in prompts for _ in range(params.variety_seeds)]
    motions = finished(model, model.sample(repeated, rng.integers(2**31, size=len(repeated)).tolist()))
    embeddings = matcher.embed_motions(motions).reshape(len(prompts), params.variety_seeds, -1)
    return metrics.mean(np.array([metrics.spread(group) for group in embeddings]), prompts)


def _bodies(table: Table, model: Model, pairs: Pairs, made: dict[str, Sequence[Floats]], library: Survey) -> None:
    for source, motions in {**made, "real": pairs.features}.items():
        _qualities(table, source, model, motions, pairs)
    for source, distances in zip(("generated", "real"), np.split(library.nearest, [len(pairs)]), strict=True):
        table.measure(source, "nearest_take_mm", metrics.mean, distances, pairs.takes[: len(distances)])


def _qualities(table: Table, source: str, model: Model, motions: Sequence[Floats], pairs: Pairs) -> None:
    needs = {"foot_slide": "needs a rig with feet"}
    for metric, values in zip(physical.QUALITIES, physical.qualities(model.codec, motions).T, strict=True):
        need = needs.get(metric, "needs longer clips")
        table.measure(source, metric, known_mean, values, pairs.takes[: len(motions)], need)


def _tokeniser(table: Table, model: Model, pairs: Pairs, raw: Sequence[Floats], locked: Sequence[Floats]) -> None:
    _qualities(table, "reconstruction", model, locked, pairs)
    errors = [joint_errors(model.codec, true, rebuilt) for true, rebuilt in zip(pairs.features, raw, strict=True)]
    for metric, values in zip(physical.ERRORS, physical.MILLIMETRES * np.transpose(errors), strict=True):
        table.measure("reconstruction", metric, metrics.mean, values, pairs.takes[: len(raw)])
    table.cells["reconstruction", "codebook_use"] = Estimate(physical.codebook_use(model, pairs.features))
