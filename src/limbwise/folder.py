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
from limbwise.digests import digest_file
from limbwise.errors import LimbwiseError
from limbwise.model.config import TokeniserConfig
from limbwise.model.kernels import Unfilled
from limbwise.model.tokeniser import Tokeniser
from limbwise.motion.codec import Codec
from limbwise.motion.codecs import codec_from_dict, codec_to_dict

FORMAT_VERSION = 1


def save_part(folder: Path, part: str, description: dict[str, Any], tensors: dict[str, Tensor]) -> None:
    """Write `<part>.json` and `<part>.safetensors`."""
    weights = folder / f"{part}.safetensors"
    folder.mkdir(parents=True, exist_ok=True)
    save_file({name: tensor.contiguous() for name, tensor in tensors.items()}, weights)
    head = {"format_version": FORMAT_VERSION, "sha256": digest_file(weights).hex()}
    write_json(folder / f"{part}.json", head | description)
    shutil.copymode(folder / f"{part}.json", weights)  # safetensors makes a file that only its owner can read


@contextmanager
def open_part(folder: Path, part: str) -> Iterator[tuple[dict[str, Any], dict[str, Tensor]]]:
    """Yield what `save_part` wrote. Whatever goes wrong while it is put to use is reported as damage."""
    try:
        description = json.loads((folder / f"{part}.json").read_text(encoding="utf-8"))
        if description["format_version"] > FORMAT_VERSION:
            raise LimbwiseError(f"this model has format {description['format_version']}; upgrade Limbwise", folder)
        weights = folder / f"{part}.safetensors"
        if digest_file(weights).hex() != description["sha256"]:  # a flipped bit would load, and give other motion
            raise ValueError("the weights are not those that were saved")
        yield description, load_file(weights)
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
