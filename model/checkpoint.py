"""All that a training needs to go on from where it stopped, in one safetensors file."""

import json
import math
import os
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.optim import Optimizer

from limbwise.atomic import replacing

Curve = list[dict[str, float]]


@dataclass
class Progress:
    step: int = 0
    """Steps done, which is also the position in the stream of batches."""
    curve: Curve = field(default_factory=list)
    recent: dict[str, float] = field(default_factory=dict)
    """The sum of each loss since the curve's last point."""
    best_score: float = math.inf


@dataclass
class State:
    network: nn.Module
    """The codebooks and their moving averages are among its buffers."""
    optimisers: Sequence[Optimizer]
    progress: Progress = field(default_factory=Progress)
    best_weights: dict[str, Tensor] = field(default_factory=dict)

    @property
    def device(self) -> torch.device:
        return next(self.network.parameters()).device


@dataclass
class Checkpoint:
    """A file that belongs to one training: the caller names it after the settings, the data and the code."""

    path: Path
    seconds: float = 60.0
    """From the end of one write to the next."""
    _written: float = field(default_factory=time.monotonic, init=False)

    @property
    def due(self) -> bool:
        return time.monotonic() - self._written >= self.seconds

    def save(self, state: State) -> None:
        groups = {"network": state.network.state_dict(), "best": state.best_weights, "random": _random(state.device)}
        for number, optimiser in enumerate(state.optimisers):
            groups |= {f"optimiser{number}/{place}": own for place, own in optimiser.state_dict()["state"].items()}
        tensors = {f"{group}/{name}": value.contiguous() for group in groups for name, value in groups[group].items()}
        with replacing(self.path) as draft:
            save_file(tensors, draft, {"progress": json.dumps(vars(state.progress))})
            with draft.open("r+b") as file:
                os.fsync(file)  # else a power cut could leave the name on a file with holes in it
        self._written = time.monotonic()

    def restore(self, state: State) -> None:
        """With no file, or one that is cut short, `state` stays at the start."""
        groups: dict[str, dict[str, Tensor]] = {}
        try:
            with safe_open(self.path, "pt") as file:
                progress = Progress(**json.loads(file.metadata()["progress"]))
                for key in file.offset_keys():
                    group, _, name = key.rpartition("/")
                    groups.setdefault(group, {})[name] = file.get_tensor(key).clone()
        except (FileNotFoundError, SafetensorError):
            return
        state.progress, state.best_weights = progress, groups.get("best", {})
        state.network.load_state_dict(groups["network"])
        for number, optimiser in enumerate(state.optimisers):
            prefix = f"optimiser{number}/"
            own = {int(group.removeprefix(prefix)): groups[group] for group in groups if group.startswith(prefix)}
            optimiser.load_state_dict(optimiser.state_dict() | {"state": own})
        torch.set_rng_state(groups["random"]["cpu"])
        if state.device.type == "cuda" and "cuda" in groups["random"]:
            torch.cuda.set_rng_state(groups["random"]["cuda"], state.device)


def _random(device: torch.device) -> dict[str, Tensor]:
    on_gpu = {"cuda": torch.cuda.get_rng_state(device)} if device.type == "cuda" else {}
    return {"cpu": torch.get_rng_state()} | on_gpu
