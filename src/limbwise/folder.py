"""A model on disk: JSON and safetensors, with nothing pickled and no data set beside it."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor

from limbwise.atomic import write_json
from limbwise.body import segment_points
from limbwise.errors import LimbwiseError
from limbwise.model.config import TokeniserConfig
from limbwise.model.kernels import Unfilled
from limbwise.model.tokeniser import Tokeniser
from limbwise.motion.codec import Codec
from limbwise.motion.codecs import codec_from_dict, codec_to_dict

FORMAT_VERSION = 1


def save_part(folder: Path, part: str, description: dict[str, Any], tensors: dict[str, Tensor]) -> None:
    """Write `<part>.json` and `<part>.safetensors`."""
    write_json(folder / f"{part}.json", {"format_version": FORMAT_VERSION} | description)
    weights = folder / f"{part}.safetensors"
    save_file({name: tensor.contiguous() for name, tensor in tensors.items()}, weights)
    shutil.copymode(folder / f"{part}.json", weights)  # safetensors makes a file that only its owner can read


@contextmanager
def open_part(folder: Path, part: str) -> Iterator[tuple[dict[str, Any], dict[str, Tensor]]]:
    """Yield what `save_part` wrote. Whatever goes wrong while it is put to use is reported as damage."""
    try:
        description = json.loads((folder / f"{part}.json").read_text(encoding="utf-8"))
        if description["format_version"] > FORMAT_VERSION:
            raise LimbwiseError(f"this model has format {description['format_version']}; upgrade Limbwise", folder)
        yield description, load_file(folder / f"{part}.safetensors")
    except FileNotFoundError as error:
        raise LimbwiseError(f"not a whole model folder: it needs {part}.json and {part}.safetensors", folder) from error
    except (ValueError, LookupError, TypeError, RuntimeError, SafetensorError) as error:
        raise LimbwiseError(f"the model's {part} files are damaged; export or copy it again", folder) from error


def save_tokeniser(folder: Path, tokeniser: Tokeniser, codec: Codec) -> None:
    description = {"config": asdict(tokeniser.config), "codec": codec_to_dict(codec)}
    save_part(folder, "tokeniser", description, tokeniser.state_dict())


def load_tokeniser(folder: Path) -> tuple[Tokeniser, Codec]:
    with open_part(folder, "tokeniser") as (description, weights):
        codec = codec_from_dict(description["codec"])
        config = TokeniserConfig(**description["config"] | {"strides": tuple(description["config"]["strides"])})
        with Unfilled():
            tokeniser = Tokeniser(config, codec.layout.points, segment_points(codec))
        tokeniser.load_state_dict(weights, assign=True)
    return tokeniser.eval(), codec
