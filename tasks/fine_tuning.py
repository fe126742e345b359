"""Networks that start from the parent's weights, in `data/parent`."""

from dataclasses import replace
from typing import TypeVar

import torch

from limbwise.body import segment_points
from limbwise.errors import LimbwiseError
from limbwise.folder import load_tokeniser, open_part
from limbwise.model.config import GeneratorConfig, TokeniserConfig
from limbwise.model.generator import Generator
from limbwise.model.tokeniser import Tokeniser
from limbwise.workspace import Workspace

Config = TypeVar("Config", TokeniserConfig, GeneratorConfig)


def parents_tokeniser(workspace: Workspace, config: TokeniserConfig) -> Tokeniser:
    """It keeps the parent's statistics and codebooks, without which the weights would mean nothing."""
    parent, codec = load_tokeniser(workspace.parent)
    tokeniser = Tokeniser(_inherited(config, parent.config, workspace), codec.layout.points, segment_points(codec))
    tokeniser.load_state_dict(parent.state_dict())
    tokeniser.quantiser.frozen = True
    return tokeniser


def parents_generator(workspace: Workspace, config: GeneratorConfig, codebooks: torch.Tensor) -> Generator:
    """It makes motions as long as the parent's, or longer if `config` says so."""
    with open_part(workspace.parent, "generator") as (description, weights):
        theirs = GeneratorConfig(**description["config"])
        config = replace(_inherited(config, theirs, workspace), max_tokens=max(config.max_tokens, theirs.max_tokens))
        generator = Generator(config, codebooks, weights["text_mean"].shape[1])
        for table in weights.keys() & {"position", "countdown"}:  # further rows start as copies of the last
            rows = torch.arange(len(generator.get_parameter(table)))
            weights[table] = weights[table][rows.clamp(max=len(weights[table]) - 1)]
        generator.load_state_dict(weights)
    return generator


def _inherited(config: Config, parents: Config, workspace: Workspace) -> Config:
    sizes = {name: getattr(parents, name) for name in config.INHERITED}
    try:
        return replace(config, **sizes, learning_rate=config.learning_rate * config.fine_tune_rate)
    except ValueError as error:
        reason = f"with the sizes of `parent.model` (see data/parent/tokeniser.json), {error}."
        raise LimbwiseError(reason, workspace.params) from error
