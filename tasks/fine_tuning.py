"""Starting from the parent in `data/parent`: the settings that it hands down, and its tokeniser."""

from dataclasses import replace
from typing import TypeVar

from limbwise.body import segment_points
from limbwise.errors import LimbwiseError
from limbwise.folder import load_tokeniser
from limbwise.model.config import GeneratorConfig, TokeniserConfig
from limbwise.model.tokeniser import Tokeniser
from limbwise.workspace import Workspace

Config = TypeVar("Config", TokeniserConfig, GeneratorConfig)


def parents_tokeniser(workspace: Workspace, config: TokeniserConfig) -> Tokeniser:
    """It keeps the parent's statistics and codebooks, without which the weights would mean nothing."""
    parent, codec = load_tokeniser(workspace.parent)
    tokeniser = Tokeniser(inherited(config, parent.config, workspace), codec.layout.points, segment_points(codec))
    tokeniser.load_state_dict(parent.state_dict())
    tokeniser.quantiser.frozen = True
    return tokeniser


def inherited(config: Config, parents: Config, workspace: Workspace) -> Config:
    sizes = {name: getattr(parents, name) for name in config.INHERITED}
    try:
        return replace(config, **sizes, learning_rate=config.learning_rate * config.fine_tune_rate)
    except ValueError as error:
        reason = f"with the sizes of `parent.model` (see data/parent/tokeniser.json), {error}."
        raise LimbwiseError(reason, workspace.params) from error
