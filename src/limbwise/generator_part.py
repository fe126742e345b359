"""A model folder's generator. It is apart from `folder`, so that earlier stages do not depend on its code."""

from pathlib import Path

from limbwise.folder import open_part
from limbwise.model.config import GeneratorConfig, TextConfig
from limbwise.model.generator import Generator
from limbwise.model.kernels import Unfilled
from limbwise.model.tokeniser import Tokeniser


def load_generator(folder: Path, tokeniser: Tokeniser) -> tuple[Generator, TextConfig]:
    with open_part(folder, "generator") as (description, weights):
        config = GeneratorConfig(**description["config"])
        with Unfilled():
            generator = Generator(config, tokeniser.quantiser.codebooks, weights["text_mean"].shape[1])
        generator.load_state_dict(weights, assign=True)
        return generator.eval(), TextConfig(**description["text"])
