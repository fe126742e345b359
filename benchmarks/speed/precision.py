"""What fewer bits change in motions, beside float32 throughout. A small generator is also run as a large one is."""

import warnings
from dataclasses import replace

import numpy as np

import limbwise
from benchmarks.speed.inputs import Inputs, some
from benchmarks.speed.measure import row, table
from limbwise.generator_part import load_generator
from limbwise.model.clip import TextEncoder
from limbwise.repertoire import UnfamiliarPromptWarning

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


def run(inputs: Inputs) -> None:
    warnings.simplefilter("ignore", UnfamiliarPromptWarning)
    prompts, made = some(inputs.prompts(), PROMPTS), {}
    table("Precision", "Products", "Within 1 cm of float32's motion", "Alone within 0.1 mm of the batch's")
    for name, model in variants(inputs).items():
        alone = [model.generate(prompt, seed=0)[0] for prompt in prompts[:ALONE]]
        made[name] = model.generate(prompts, seed=0)
        row(name, _share_near(made[name], made["float32"], NEAR), _share_near(alone, made[name], 1e-4))
