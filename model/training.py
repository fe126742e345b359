"""The one training loop."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from tqdm import trange

from limbwise.errors import LimbwiseError
from limbwise.model.config import Training
from limbwise.model.hardware import autocast, uses_bfloat16
from limbwise.model.muon import Muon

Losses = dict[str, Tensor]
"""Named scalars. `loss` is the one that is minimised; the others are only recorded."""

Curve = list[dict[str, float]]

CHECKS = 20
"""How often in a run the curve gets a point and the validation split a look."""


def fit(
    network: nn.Module,
    config: Training,
    steps: int,
    losses: Callable[[], Losses],
    validate: Callable[[], float] | None,
    title: str,
) -> Curve:
    """Train `network`, where `losses` scores the next batch. It ends with the weights that `validate` scored lowest.

    With nothing to validate on, it ends with the last weights.
    """
    device = next(network.parameters()).device
    optimisers = _optimisers(network, config)
    curve: Curve = []
    recent: dict[str, list[Tensor]] = defaultdict(list)
    best_score, best_weights = math.inf, None
    network.train()
    progress = trange(1, steps + 1, desc=title, unit="step", mininterval=1, smoothing=0.05)
    for step in progress:
        with autocast(device, config.precision):
            scored = losses()
        torch.autograd.backward(scored["loss"])
        nn.utils.clip_grad_norm_(network.parameters(), 1.0, foreach=True)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = config.learning_rate * _schedule(step, steps)
            optimiser.step()
            optimiser.zero_grad()
        for name, value in scored.items():
            recent[name].append(value.detach())
        if step % math.ceil(steps / CHECKS) and step < steps:
            continue

        point = {"step": step} | {name: torch.stack(values).float().mean().item() for name, values in recent.items()}
        recent.clear()
        if not math.isfinite(point["loss"]):
            raise LimbwiseError(f"{title}: the loss is not a number at step {step}; lower learning_rate in params.yaml")
        if validate is not None:
            network.eval()
            with torch.no_grad(), autocast(device, config.precision):
                point["val_loss"] = validate()
            network.train()
            if point["val_loss"] < best_score:
                best_score = point["val_loss"]
                best_weights = {name: value.clone() for name, value in network.state_dict().items()}
        curve.append(point)
        progress.set_postfix({name: f"{point[name]:.3f}" for name in ("loss", "val_loss") if name in point})
    if best_weights is not None:
        network.load_state_dict(best_weights)
    network.eval()
    return curve


def _schedule(step: int, steps: int) -> float:
    """A short warm-up, a plateau, then a straight line down over the last 60%."""
    return min(step / min(1000, math.ceil(0.03 * steps)), 1.0, (steps - step + 1) / (0.6 * steps))


def _optimisers(network: nn.Module, config: Training) -> list[torch.optim.Optimizer]:
    matrices: list[Tensor] = [module.weight for module in network.modules() if isinstance(module, nn.Linear)]
    others = [weight for weight in network.parameters() if not any(weight is matrix for matrix in matrices)]
    adamw = partial(torch.optim.AdamW, betas=(0.9, 0.99), fused=True)
    if config.optimiser == "muon":
        dtype = torch.bfloat16 if uses_bfloat16(matrices[0].device, config.precision) else torch.float32
        first: torch.optim.Optimizer = Muon(matrices, config.weight_decay, dtype)
    else:
        first = adamw(matrices, weight_decay=config.weight_decay)
    return [first, adamw([{"params": others}], weight_decay=0.0)]


def by_length(lengths: Sequence[int] | NDArray[Any], batch: int) -> list[NDArray[np.intp]]:
    """Each index once, in batches of like length."""
    order = np.argsort(lengths, kind="stable")
    return [order[start : start + batch] for start in range(0, len(order), batch)]


def like_lengths(lengths: NDArray[Any], batch: int, random: np.random.Generator) -> Iterator[NDArray[np.intp]]:
    """Endless shuffled epochs of indices, in batches that need little padding.

    Only a few batches at a time are sorted together: length goes with the kind of action, and a batch of one kind
    gives a poor gradient.
    """
    while True:
        shuffled = random.permutation(len(lengths))
        for pool in np.array_split(shuffled, math.ceil(len(shuffled) / (4 * batch))):
            batches = by_length(lengths[pool], batch)
            for index in random.permutation(len(batches)):
                yield pool[batches[index]]
