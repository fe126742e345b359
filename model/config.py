"""Sizes and training settings of the networks. The defaults are the `cpu` preset."""

from dataclasses import dataclass, field
from typing import Any, Literal


def setting(default: Any, **limits: float) -> Any:
    """A field with bounds (`gt`, `ge`, `lt`, `le`), which are enforced when `params.yaml` is read."""
    return field(default=default, metadata=limits)


@dataclass(frozen=True, kw_only=True)
class Training:
    steps: int = setting(4000, ge=1)
    """Optimiser steps."""
    max_epochs: int | None = setting(None, ge=1)
    """A small library stops sooner: after this many passes over it."""
    batch: int = setting(32, ge=1)
    """Examples in a step."""
    learning_rate: float = setting(2e-3, gt=0)
    """At its peak, after the warm-up."""
    weight_decay: float = setting(0.0, ge=0)
    seed: int = setting(0, ge=0)
    device: str = "auto"
    """`auto` (CUDA when present), `cpu`, `cuda` or `cuda:N`."""
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    """`auto` takes bfloat16 where the hardware has it."""


@dataclass(frozen=True, kw_only=True)
class TokeniserConfig(Training):
    width: int = setting(192, ge=8)


@dataclass(frozen=True, kw_only=True)
class TextConfig:
    encoder: str = "ViT-B-32-quickgelu/openai"


@dataclass(frozen=True, kw_only=True)
class GeneratorConfig(Training):
    width: int = setting(192, ge=8)
