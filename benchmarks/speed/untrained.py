"""A preset's networks with random weights, on SMPL's 22 joints at 20 fps. Their speed is that of trained ones."""

from dataclasses import asdict
from pathlib import Path

import torch

from limbwise.body import segment_points
from limbwise.folder import save_part, save_tokeniser
from limbwise.formats import read_rig
from limbwise.model.generator import Generator
from limbwise.model.tokeniser import Tokeniser
from limbwise.motion.features import RotationCodec
from limbwise.motion.prepare import normalise_take
from limbwise.params import Params
from limbwise.params.loading import preset_params
from limbwise.repertoire import MAX_CAPTIONS, Repertoire
from limbwise.starter.takes import takes

TEXT_WIDTH = 512


def tokeniser_of(params: Params) -> tuple[Tokeniser, RotationCodec]:
    """It decodes to about the mean pose of a synthetic take, so that foot locking has its usual work."""
    torch.manual_seed(0)
    codec = RotationCodec(read_rig("smpl"), 20)
    tokeniser = Tokeniser(params.train_vqvae, codec.layout.points, segment_points(codec))
    tokeniser.mean.copy_(torch.from_numpy(codec.encode(normalise_take(next(takes(0)).motion, codec.rig, 20)).mean(0)))
    tokeniser.scale.fill_(0.1)
    tokeniser.quantiser.codebooks.normal_()
    return tokeniser, codec


def save_model(preset: str, folder: Path) -> None:
    """It never chooses the end token, so each motion has the longest length: 196 frames."""
    params = preset_params(preset)
    tokeniser, codec = tokeniser_of(params)
    generator = Generator(params.train_generator, tokeniser.quantiser.codebooks, TEXT_WIDTH).requires_grad_(False)
    generator.head[1].bias[generator.end] = -100
    save_tokeniser(folder, tokeniser, codec)
    description = {"config": asdict(generator.config) | {"least_likeness": -1}, "text": asdict(params.embed_text)}
    save_part(folder, "generator", description, generator.state_dict())
    directions = torch.nn.functional.normalize(torch.randn(MAX_CAPTIONS, TEXT_WIDTH))
    Repertoire([f"motion {index}" for index in range(MAX_CAPTIONS)], directions).save(folder)
