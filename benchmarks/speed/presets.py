"""Text to 196 frames at each preset's size, beside the plain baseline and the machine's limits."""

from collections.abc import Iterator
from functools import partial

import torch

import limbwise
from benchmarks.speed.baseline import Baseline
from benchmarks.speed.inputs import Inputs, some
from benchmarks.speed.machine import limits
from benchmarks.speed.measure import Cost, duration, row, table, timed, times
from limbwise.model.generator import Generator
from limbwise.model.kernels import packs

PRESETS = ("cpu", "gpu", "paper")
FRAMES = 196
CPU = torch.device("cpu")


def generation(model: limbwise.Model, prompts: Iterator[str], count: int) -> Cost:
    """Each call gets prompts that the model has not seen."""

    def work() -> None:
        assert all(len(motion) == FRAMES for motion in model.generate(some(prompts, count), seed=0, fps=20))

    return timed(work, 5 if count == 1 else 2)


def _least_seconds(generator: Generator, count: int) -> float:
    """For the decoding steps alone: each reads the blocks' weights from memory, and multiplies each row by them."""
    config, machine = generator.config, limits()
    blocks = config.local_layers + config.global_layers + config.generative_layers
    weights = config.width * (blocks * (4 * config.width + 2 * config.feed_forward))
    weights -= 2 * config.local_layers * config.width**2  # the words' keys and values are made once
    rows = count * (1 if config.guidance == 1 else 2)
    size = 1 if packs(CPU, torch.int8) else 2 if packs(CPU, torch.bfloat16) else 4
    return (
        config.max_tokens
        * weights
        * max(size / machine.reading, 2 * rows / (machine.fastest if size < 4 else machine.float32))
    )


def run(inputs: Inputs) -> None:
    prompts, found = inputs.prompts(), {}
    for preset in PRESETS:
        model = limbwise.load(inputs.untrained(preset), device="cpu")
        found[preset] = model.generator.config, {count: generation(model, prompts, count) for count in (1, 32)}
    columns = "Preset", "Prompts", "Time", "Peak memory", "Plain baseline", "Faster by", "Share of the machine's limit"
    table(f"Text to {FRAMES} frames on the CPU, with random weights", *columns)
    del model
    for preset, (config, costs) in found.items():  # only now, or the baseline's memory would count in ours
        baseline = Baseline(inputs.untrained(preset))
        baseline.generate(next(prompts), 2)
        plain = timed(partial(baseline.generate, next(prompts), config.max_tokens), 0 if preset == "paper" else 3)
        for count, cost in costs.items():
            slow, share = plain.seconds * count, _least_seconds(baseline.generator, count) / cost.seconds
            row(f"`{preset}`", str(count), *cost.cells(), duration(slow), times(slow / cost.seconds), f"{share:.0%}")
