"""What fewer bits change in motions, beside float32 throughout. A small generator is also run as a large one is."""

import warnings
from dataclasses import replace
from functools import partial

import numpy as np

import limbwise
from benchmarks.speed.inputs import Inputs, some
from benchmarks.speed.measure import row, table
from limbwise.evaluation.assess import assess
from limbwise.evaluation.clips import clips_of
from limbwise.evaluation.scoring import load_matcher
from limbwise.generator_part import load_generator
from limbwise.model.clip import TextEncoder
from limbwise.params.evaluation import EvaluateParams
from limbwise.repertoire import UnfamiliarPromptWarning
from limbwise.tasks.dataset import Dataset
from limbwise.tasks.embed_text import load_text
from limbwise.tasks.train_evaluator import read_clips
from limbwise.workspace import Workspace

PROMPTS, ALONE = 128, 32
NEAR = 0.01
"""Metres. A motion in which another index was drawn strays much farther."""


def variants(inputs: Inputs) -> dict[str, limbwise.Model]:
    default = limbwise.load(inputs.model, device="cpu")
    exact, lowered = (replace(default, generator=load_generator(inputs.model, default.tokeniser)[0]) for _ in "12")
    exact.encoder = TextEncoder(default.text, default.device, exact=True)
    lowered.generator.large = True
    lowered.generator.freeze()
    return {"float32": exact, "The default": default, "As for a large generator": lowered}


def _share_near(motions: list[limbwise.Motion], others: list[limbwise.Motion], within: float) -> str:
    near = [
        len(one) == len(other) and np.linalg.norm(one.positions - other.positions, axis=-1).mean() < within
        for one, other in zip(motions, others, strict=False)
    ]
    return f"{sum(near)} of {len(near)}"


def quality(workspace: Workspace, models: dict[str, limbwise.Model]) -> None:
    """As the `evaluate` stage scores them, on the validation split, with the prompts through each one's own CLIP."""
    dataset, matcher, bank = Dataset(workspace.normalised), load_matcher(workspace.evaluator), load_text(workspace)
    table("Quality", "Products", "Top 1", "FID", "Foot slide")
    for name, model in models.items():
        clips, read = clips_of(dataset.captions), partial(read_clips, dataset)
        cells = assess(model, matcher, bank, clips, read, EvaluateParams(split="val")).table.cells
        found = (cells["generated", metric] for metric in ("top1", "fid", "foot_slide"))
        row(name, *(cell if isinstance(cell, str) else f"{cell.value:.3f} ± {cell.margin:.3f}" for cell in found))


def run(inputs: Inputs) -> None:
    warnings.simplefilter("ignore", UnfamiliarPromptWarning)
    prompts, models, made = some(inputs.prompts(), PROMPTS), variants(inputs), {}
    table("Precision", "Products", "Within 1 cm of float32's motion", "Alone within 0.1 mm of the batch's")
    for name, model in models.items():
        alone = [model.generate(prompt, seed=0)[0] for prompt in prompts[:ALONE]]
        made[name] = model.generate(prompts, seed=0)
        row(name, _share_near(made[name], made["float32"], NEAR), _share_near(alone, made[name], 1e-4))
    if (workspace := Workspace(inputs.model.parents[1])).model == inputs.model:
        quality(workspace, models)
