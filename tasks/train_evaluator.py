"""Training the text-motion matcher behind R-precision and FID."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import torch

from limbwise.atomic import replacing
from limbwise.evaluation.clips import FEWEST_CLIPS, Clip, clips_of, draw_pairs
from limbwise.evaluation.scoring import save_matcher, score_motions
from limbwise.model.hardware import pick_device
from limbwise.model.matcher import Matcher
from limbwise.model.matcher_training import Example, train_matcher
from limbwise.motion.arrays import Floats
from limbwise.params import Params
from limbwise.tasks.checkpoints import checkpoint_for
from limbwise.tasks.curves import trained
from limbwise.tasks.dataset import Dataset
from limbwise.tasks.embed_text import load_text
from limbwise.tasks.stage import Outcome, stage
from limbwise.workspace import Workspace

VALIDATION_PAIRS = 512


@stage
def train_evaluator(workspace: Workspace, params: Params) -> Outcome:
    config, dataset, bank = params.train_evaluator, Dataset(workspace.normalised), load_text(workspace)
    clips = clips_of(dataset.captions)
    training = [
        Example(features, clip.captions, dataset.mirror if clip.mirrored else None)
        for clip, features in read_clips(dataset, (clip for clip in clips if clip.split == "train"))
    ]
    held_out = [clip for clip in clips if clip.split == "val"]
    pairs = draw_pairs(held_out, lambda wanted: read_clips(dataset, wanted), VALIDATION_PAIRS, config.seed)
    validation = [Example(features, clip.captions) for clip, features in zip(pairs.clips, pairs.features, strict=True)]

    torch.manual_seed(config.seed)
    matcher = Matcher(dataset.codec.layout.width, bank.words.shape[1], config.width, config.embedding)
    matcher.to(pick_device(config.device))
    enough = len(validation) >= FEWEST_CLIPS
    checkpoint = checkpoint_for("train_evaluator", workspace, params, workspace.normalised, workspace.text)
    curve = train_matcher(matcher, config, training, validation if enough else [], bank, dataset.statistics, checkpoint)
    with replacing(workspace.evaluator) as draft:
        save_matcher(draft, matcher.cpu())

    outcome = trained(workspace, "train_evaluator", curve, matcher, params.train_evaluator)
    hits = score_motions(matcher, bank, pairs, pairs.real).hits[:, 0]
    if not enough or np.isnan(hits).any():
        return outcome
    summary = f"{outcome.summary}; top 1 of real validation pairs is {hits.mean():.2f}"
    return replace(outcome, summary=summary, metrics=outcome.metrics | {"val_top1": float(hits.mean())})


def read_clips(dataset: Dataset, clips: Iterable[Clip]) -> Iterator[tuple[Clip, Floats]]:
    """Stream clips with their features as recorded, holding one shard of the library at a time."""
    wanted = defaultdict(list)
    for clip in clips:
        wanted[clip.take].append(clip)
    for take, features in dataset.stream(wanted):
        yield from ((clip, features[clip.start : clip.end]) for clip in wanted[take])
