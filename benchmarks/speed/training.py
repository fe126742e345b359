"""Training steps and tokenising at the `paper` preset's size, through the loops that the stages run."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np
import psutil
import torch
from torch import nn

from benchmarks.speed.inputs import Inputs
from benchmarks.speed.machine import limits
from benchmarks.speed.measure import Cost, row, table, timed, watched
from benchmarks.speed.untrained import TEXT_WIDTH, tokeniser_of
from limbwise.model.generator import Generator
from limbwise.model.generator_training import ActionPair, Lessons, train_generator
from limbwise.model.hardware import autocast
from limbwise.model.text import TextBank
from limbwise.model.tokeniser_training import train_tokeniser
from limbwise.params import Params
from limbwise.params.loading import preset_params
from limbwise.tasks.train_vqvae import describe

WINDOWS, PAIRS = 32, 16
TOKENISER_STEPS = 6
POOL = 4
"""The generator's loop sorts this many batches by length, so only their mean time says anything."""


def lengths(count: int) -> np.ndarray:
    """Tokens, evenly from 10 to 49 with a quarter at 49: a mean of 7 s, as HumanML3D's clips have."""
    return np.linspace(10, 62, count).round().clip(max=49).astype(int)


def _paper() -> Params:
    sizes = {"train_vqvae": {"batch": WINDOWS, "device": "cpu"}, "train_generator": {"batch": PAIRS, "device": "cpu"}}
    return preset_params("paper", sizes)


class _Work:
    """Counts the operations of the forward matrix products of a network's `Linear` layers."""

    def __init__(self, network: nn.Module) -> None:
        self.operations = 0
        for module in network.modules():
            if isinstance(module, nn.Linear):
                module.register_forward_hook(self._count)

    def _count(self, module: nn.Linear, _: object, output: torch.Tensor) -> None:
        self.operations += 2 * module.in_features * output.numel()


class _EnoughError(Exception):
    pass


def _steps(network: nn.Module, each_step: nn.Module, train: Callable[[], object], skip: int, count: int) -> tuple:
    """The mean cost and operations of `count` whole steps after `skip`, told by the calls of `each_step`."""
    work, ticks = _Work(network), []

    def tick(*_: object) -> None:
        ticks.append((time.perf_counter(), work.operations))
        if len(ticks) > skip + count:
            raise _EnoughError

    each_step.register_forward_pre_hook(tick)
    with watched(psutil.Process()) as cost, suppress(_EnoughError):
        train()
    seconds, operations = np.subtract(ticks[-1], ticks[skip]) / count
    return replace(cost, seconds=seconds), 3 * operations


def tokeniser_step() -> tuple[Cost, float]:
    tokeniser, codec = tokeniser_of(_paper())
    takes = list((tokeniser.mean + tokeniser.scale * torch.randn(64, 196, len(tokeniser.mean))).numpy())
    train = partial(train_tokeniser, tokeniser, describe(codec, None), takes, [])
    return _steps(tokeniser, tokeniser.quantiser, train, 2, TOKENISER_STEPS)


def generator_step() -> tuple[Cost, float]:
    params = _paper()
    quantiser, random = tokeniser_of(params)[0].quantiser, np.random.default_rng(0)
    sizes = lengths(POOL * PAIRS)
    pairs = [ActionPair(str(row), random.integers(512, size=(size, 1))) for row, size in enumerate(sizes)]
    words = torch.from_numpy(random.integers(6, 25, len(pairs)))
    total = int(words.sum())
    features = torch.randn(total, TEXT_WIDTH), torch.arange(total), words, torch.randn(len(pairs), TEXT_WIDTH)
    lessons = Lessons(quantiser, TextBank([pair.caption for pair in pairs], *features), torch.randn(64, TEXT_WIDTH))
    generator = Generator(params.train_generator, quantiser.codebooks, TEXT_WIDTH)
    train = partial(train_generator, generator, lessons, pairs, [])
    return _steps(generator, generator.read_sentence, train, POOL, POOL)


def tokenising() -> tuple[Cost, float, int]:
    """The cost, operations and frames of one batch, as the `tokenise` stage makes them."""
    tokeniser = tokeniser_of(_paper())[0].eval()
    takes = list(tokeniser.mean + tokeniser.scale * torch.randn(16, 196, len(tokeniser.mean)))
    work = _Work(tokeniser)
    with autocast(torch.device("cpu"), tokeniser.config.precision):
        cost = timed(partial(tokeniser.tokenise, takes), 3)
    return cost, work.operations / 4, sum(map(len, takes))


def run(_: Inputs) -> None:
    table("Training at the `paper` preset's size", "Work", "Time", "Peak memory", "Share of the machine's limit")

    def case(name: str, cost: Cost, operations: float) -> None:
        row(name, *cost.cells(), f"{operations / cost.seconds / limits().fastest:.0%}")

    cost, operations, frames = tokenising()
    case(f"Tokenising {frames:,} frames ({frames / cost.seconds:,.0f} a second)", cost, operations)
    case(f"A tokeniser step: {WINDOWS} windows of 64 frames", *tokeniser_step())
    case(f"A generator step: {PAIRS} pairs", *generator_step())
