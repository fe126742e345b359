"""Settings of the evaluation."""

from dataclasses import dataclass

from limbwise.model.config import Training, setting


@dataclass(frozen=True, kw_only=True)
class EvaluatorParams(Training):
    pass


@dataclass(frozen=True, kw_only=True)
class EvaluateParams:
    seed: int = setting(0, ge=0)
