"""Training the tokeniser on windows of motion. It uses no text."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import cycle, repeat
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from limbwise.model.checkpoint import Checkpoint, Curve
from limbwise.model.tokeniser import Tokeniser
from limbwise.model.training import Losses, fit

Takes = Sequence[NDArray[Any]]

VALIDATION_BATCHES = 4


@dataclass(frozen=True)
class Body:
    """What the losses need to know of the features."""

    pose: Callable[[Tensor], Tensor]
    """Features to joint positions around the root, by forward kinematics."""
    path: Callable[[Tensor], tuple[Tensor, Tensor]]
    """Features to the root's heading and place on the floor."""
    positions: Callable[[Tensor], Tensor]
    """Features to joint positions in the world."""
    mirror: Callable[[NDArray[Any]], NDArray[Any]] | None
    """Features to their mirror image's, where half of the windows are to be mirrored."""
    size: float
    """Metres across the body: losses on positions are relative to it."""
    root: slice
    rotations: slice
    velocities: slice
    contacts: slice
    contact_joints: Sequence[int]


class Window(NamedTuple):
    take: int
    start: int
    mirrored: bool
    """Where the body has a mirror image."""


class Windows:
    """Draws windows in which every frame of the library is about equally likely."""

    def __init__(self, takes: Takes, frames: int, seed: int) -> None:
        self.takes, self.frames = takes, frames
        self.lengths = np.array([len(take) for take in takes])
        self.weights = np.maximum(self.lengths, frames // 2).cumsum()
        self.random = np.random.default_rng(seed)

    def choose(self, count: int) -> list[Window]:
        chosen = np.searchsorted(self.weights, self.random.integers(self.weights[-1], size=count), side="right")
        spare = np.maximum(self.lengths[chosen] - self.frames, 0)
        margin = self.frames // 4  # without it, the first and last frames would hardly ever be seen
        starts = self.random.integers(-margin, spare + margin + 1).clip(0, spare)
        return list(map(Window, chosen.tolist(), starts.tolist(), cycle([True, False])))

    def cut(self, windows: Sequence[Window]) -> NDArray[Any]:
        """[windows, frames, columns]. Takes shorter than a window are followed by themselves, as a loop plays."""
        frames = np.arange(self.frames)
        return np.stack([self.takes[take].take(start + frames, 0, mode="wrap") for take, start, _ in windows])

    def draw(self, count: int) -> NDArray[Any]:
        return self.cut(self.choose(count))


def tokeniser_losses(tokeniser: Tokeniser, body: Body, features: Tensor) -> Losses:
    """The weighted sum as `loss`, and its parts, for features [batch, frames, columns]."""
    config = tokeniser.config

    def smooth_l1(error: Tensor) -> Tensor:
        return functional.smooth_l1_loss(error, torch.zeros_like(error), beta=config.smooth_l1_beta, reduction="none")

    quantised, commitment = tokeniser.quantiser(tokeniser.encode(features))
    rebuilt = tokeniser.decode(quantised)
    with torch.autocast(features.device.type, enabled=False):
        error = (rebuilt - features) / tokeniser.scale
        errors = smooth_l1(error).mean((0, 1))
        weights = torch.ones_like(errors)
        weights[body.root] = config.root_weight
        parts = {
            "features": (1.0, (errors * weights).mean()),
            "velocities": (config.velocity_weight, errors[body.velocities].mean()),
            "commitment": (config.commitment_weight, commitment),
        }
        if config.acceleration_weight:
            parts["acceleration"] = config.acceleration_weight, smooth_l1(error[..., body.rotations].diff(2, 1)).mean()
        if config.pose_weight:
            step = 2 * config.frames_per_token + 1  # a few frames say enough, and these fall on each place in a token
            apart = body.pose(rebuilt[:, ::step]) - body.pose(features[:, ::step])
            parts["pose"] = config.pose_weight, _distance(apart.flatten(-2), body) / apart.shape[-2] ** 0.5
        if config.path_weight:
            (heading, ground), (true_heading, true_ground) = body.path(rebuilt), body.path(features)
            parts["path"] = config.path_weight, _distance(ground - true_ground, body)
            parts["heading"] = config.path_weight, 10 * (heading - true_heading).abs().mean()
        if config.planted_weight and body.contact_joints:
            steps = body.positions(rebuilt)[:, :, list(body.contact_joints)].diff(dim=1)
            parts["planted"] = config.planted_weight, _distance(steps * features[:, :-1, body.contacts, None], body)
    total = torch.stack([weight * value for weight, value in parts.values()]).sum()
    return {"loss": total} | {name: value for name, (_, value) in parts.items()}


def _distance(apart: Tensor, body: Body) -> Tensor:
    """The mean length of [..., 3], in tenths of the body's size: about the scale of standardised features."""
    return torch.linalg.vector_norm(apart, dim=-1).mean() * 10 / body.size  # type: ignore[no-any-return]


def train_tokeniser(
    tokeniser: Tokeniser, body: Body, train: Takes, validation: Takes, checkpoint: Checkpoint | None = None
) -> Curve:
    """Takes are features [frames, columns]."""
    config = tokeniser.config

    def score(windows: NDArray[Any]) -> Losses:
        return tokeniser_losses(tokeniser, body, torch.from_numpy(windows).to(tokeniser.mean.device))

    def validate() -> float:
        held_out = Windows(validation, config.window, 0)
        return float(np.mean([score(held_out.draw(config.batch))["loss"].item() for _ in range(VALIDATION_BATCHES)]))

    def losses(batch: Sequence[Window]) -> Losses:
        features, mirrored = windows.cut(batch), [window.mirrored for window in batch]
        if body.mirror is not None and any(mirrored):
            features[mirrored] = body.mirror(features[mirrored])
        return score(features)

    windows = Windows(train, config.window, config.seed)
    steps = config.steps_for(math.ceil(windows.weights[-1] / config.window))
    batches = map(windows.choose, repeat(config.batch))
    return fit(tokeniser, config, steps, batches, losses, validate if validation else None, "tokeniser", checkpoint)
