"""Settings of the matcher and of the evaluation."""

from dataclasses import dataclass
from typing import Literal

from limbwise.model.config import Training, setting


@dataclass(frozen=True, kw_only=True)
class EvaluatorParams(Training):
    steps: int = setting(600, ge=1)
    """Optimiser steps."""
    max_epochs: int | None = setting(60, ge=1)
    """A small library stops sooner: after this many passes over it."""
    batch: int = setting(48, ge=2)
    """Pairs in a step; each is the others' counter-example."""
    weight_decay: float = setting(0.05, ge=0)
    width: int = setting(96, ge=8)
    """Of the text and motion encoders."""
    embedding: int = setting(32, ge=2)
    """The size of the shared space. FID needs more held-out clips than this, and several times as many to be steady."""

    def __post_init__(self) -> None:
        if self.width % 4:
            raise ValueError(f"width: {self.width} is not a multiple of 4")


@dataclass(frozen=True, kw_only=True)
class EvaluateParams:
    split: Literal["test", "val"] = "test"
    """The held-out takes to score. Use `val` while you tune."""
    protocol: Literal["default", "guo"] = "default"
    """`guo` adds the papers' protocol with the official matcher, for HumanML3D and KIT-ML."""
    guo_folder: str | None = None
    """The official matcher's files, absolute or relative to the workspace."""
    guo_repeats: int = setting(20, ge=1)
    """How often the `guo` protocol is repeated. The papers use 20."""
    max_pairs: int = setting(512, ge=1, le=10_000)
    """At most this many held-out captions are generated from, spread over as many clips as possible."""
    variety_prompts: int = setting(12, ge=1)
    """MModality is measured on this many prompts."""
    variety_seeds: int = setting(10, ge=2)
    """Motions for each of those prompts."""
    samples: int = setting(4, ge=1)
    """Prompts animated in the report, and as many of the worst."""
    suspects: int = setting(30, ge=0)
    """How many takes the report lists as contradicting their captions."""
    seed: int = setting(0, ge=0)
    device: str = "auto"
    """`auto` (CUDA when present), `cpu`, `cuda` or `cuda:N`."""

    def __post_init__(self) -> None:
        if self.protocol == "guo" and not self.guo_folder:
            raise ValueError("protocol: guo needs guo_folder, the folder of the official matcher's files")
