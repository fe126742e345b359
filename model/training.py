"""The one training loop, for one process or for several under DDP."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel
from tqdm import tqdm

from limbwise.errors import LimbwiseError
from limbwise.model import ranks
from limbwise.model.checkpoint import Checkpoint, Curve, State
from limbwise.model.config import Training
from limbwise.model.hardware import autocast, uses_bfloat16
from limbwise.model.muon import Muon

Losses = dict[str, Tensor]
"""Named scalars. `loss` is the one that is minimised; the others are only recorded."""

Example = TypeVar("Example")

CHECKS = 20
"""How often in a run the curve gets a point and the validation split a look."""


class _Scoring(nn.Module):
    """DDP follows only what happens inside a module's `forward`."""

    def __init__(self, network: nn.Module, losses: Callable[[Any], Losses]) -> None:
        super().__init__()
        self.network, self.losses = network, losses

    def forward(self, batch: Any) -> Losses:
        return self.losses(batch)


def fit(
    network: nn.Module,
    config: Training,
    steps: int,
    batches: Iterator[Sequence[Example]],
    losses: Callable[[Sequence[Example]], Losses],
    validate: Callable[[], float] | None,
    title: str,
    checkpoint: Checkpoint | None = None,
) -> Curve:
    """Train `network`. It ends with the weights that `validate` scored lowest, or without that with the last.

    `batches` must be the same in every run and on every rank, and quick to draw: a resumed run draws those that are
    done again, to find its place. `losses` scores a batch, or a rank's share of one.
    """
    state = State(network, _optimisers(network, config))
    if checkpoint:
        checkpoint.restore(state)
    progress, leading = state.progress, ranks.rank() == 0
    if progress.step == steps:
        network.eval()
        return progress.curve
    if progress.step and leading:
        print(f"{title}: resuming after step {progress.step} of {steps}", flush=True)
    score: nn.Module = _Scoring(network.train(), losses)
    if ranks.count() > 1:  # the quantiser combines its buffers itself, where DDP would keep only the first rank's
        score = DistributedDataParallel(score, broadcast_buffers=False, gradient_as_bucket_view=True)

    left = islice(batches, progress.step, steps)
    style: dict[str, Any] = {"unit": "step", "mininterval": 1, "smoothing": 0.05, "disable": not leading}
    with tqdm(left, title, steps, initial=progress.step, **style) as bar:
        for batch in bar:
            progress.step += 1
            for name, value in _step(state, score, batch, config, steps).items():
                progress.recent[name] = progress.recent.get(name, 0.0) + _finite(value, title, progress.step)
            if progress.step % math.ceil(steps / CHECKS) == 0 or progress.step == steps:
                point = _check(state, config, validate, title, config.may_keep(progress.step, steps))
                bar.set_postfix({name: f"{point[name]:.3f}" for name in ("loss", "val_loss") if name in point})
            if checkpoint and leading and checkpoint.due and progress.step < steps:
                checkpoint.save(state)
    if state.best_weights:
        network.load_state_dict(state.best_weights)
    if checkpoint and leading:  # a run that dies before its result is stored need not train again
        checkpoint.save(State(network, [], progress))
    network.eval()
    return progress.curve


def _step(state: State, score: nn.Module, batch: Sequence[Any], config: Training, steps: int) -> dict[str, float]:
    """Learn from a batch. Returns its losses, and the norm of the gradient before it was clipped."""
    step, rank, count = state.progress.step, ranks.rank(), ranks.count()
    if count > 1:  # each rank has its own noise, and no random state that the first would have to store
        torch.manual_seed(int(np.random.SeedSequence([config.seed, step, rank]).generate_state(1)[0]))
    own = batch[rank::count]
    weight = len(own) * count / len(batch)
    with autocast(state.device, config.precision):
        scored: Losses = score(own or batch[:1])  # a rank with no share still has to take part
    torch.autograd.backward(weight * scored["loss"])
    norm = nn.utils.clip_grad_norm_(state.network.parameters(), 1.0, foreach=True)
    for optimiser in state.optimisers:
        optimiser.param_groups[0]["lr"] = config.learning_rate * _schedule(step, steps)
        optimiser.step()
        optimiser.zero_grad()
    (means,) = ranks.averaged(weight * torch.stack([value.detach().float() for value in scored.values()]))
    return dict(zip([*scored, "gradient_norm"], [*means.tolist(), norm.item()], strict=True))


def _check(
    state: State, config: Training, validate: Callable[[], float] | None, title: str, eligible: bool
) -> dict[str, float]:
    """Add a point to the curve, and keep the weights if they are `eligible` and the best so far."""
    progress, network = state.progress, state.network
    since = progress.step - (progress.curve[-1]["step"] if progress.curve else 0)
    point = {"step": progress.step} | {name: total / since for name, total in progress.recent.items()}
    progress.recent.clear()
    if validate is not None:
        network.eval()
        with torch.no_grad(), autocast(state.device, config.precision):
            # Each rank scores the whole split. The mean makes sure that they choose the same weights.
            (score,) = ranks.averaged(torch.tensor(validate(), dtype=torch.float64, device=state.device))
        network.train()
        point["val_loss"] = _finite(score.item(), title, progress.step)
        if eligible and point["val_loss"] < progress.best_score:
            progress.best_score = point["val_loss"]
            state.best_weights = {name: value.clone() for name, value in network.state_dict().items()}
    progress.curve.append(point)
    return point


def _finite(value: float, title: str, step: int) -> float:
    if not math.isfinite(value):
        raise LimbwiseError(
            f"the {title}'s loss or gradient is not a number at step {step}. Lower its learning_rate in params.yaml."
        )
    return value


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
