"""Settings of the synthetic starter library."""

from dataclasses import dataclass

from limbwise.model.config import setting


@dataclass(frozen=True, kw_only=True)
class StarterParams:
    takes: int = setting(800, ge=1)
    """How many takes to make."""
    seed: int = setting(0, ge=0)
    epoch_share: float = setting(0.41, gt=0, le=1)
    """Of `train_vqvae.max_epochs`, while this library is in use: takes without capture noise are learnt sooner."""
