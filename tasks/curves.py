"""What the training stages have in common."""

import pandas as pd
from torch import nn

from limbwise.atomic import write_text
from limbwise.model.checkpoint import Curve
from limbwise.model.config import Training
from limbwise.tasks.stage import Outcome
from limbwise.workspace import Workspace

LEAST_VALIDATION_TAKES = 10
"""Fewer cannot choose a checkpoint: where they show actions that training does not, an untrained one scores best."""


def trained(workspace: Workspace, stage: str, curve: Curve, network: nn.Module, config: Training) -> Outcome:
    """Write the stage's loss curve, and say which checkpoint it kept."""
    table = pd.DataFrame(curve)
    table = table.reindex(columns=list(dict.fromkeys(["step", "loss", "val_loss", *table])))
    write_text(workspace.curve(stage), table.to_csv(index=False, float_format="%.5g"))
    weights = sum(weight.numel() for weight in network.parameters())
    if not curve:
        return Outcome(f"{weights / 1e6:.1f}M parameters, kept as the parent has them", {"parameters": weights})
    summary = f"{weights / 1e6:.1f}M parameters, {curve[-1]['step']} steps"
    if "val_loss" not in curve[0]:
        return Outcome(f"{summary}; too few validation takes, so the last checkpoint is kept", {"parameters": weights})
    eligible = [point for point in curve if config.may_keep(point["step"], curve[-1]["step"])]
    best = min(eligible, key=lambda point: point["val_loss"])
    return Outcome(
        f"{summary}; kept step {best['step']}, with validation loss {best['val_loss']:.3f}",
        {"parameters": weights, "best_val_loss": best["val_loss"], "best_step": best["step"]},
    )
