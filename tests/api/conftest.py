from dataclasses import asdict
from itertools import islice

import pytest
import torch

import limbwise
from limbwise.body import segment_points
from limbwise.folder import save_part, save_tokeniser
from limbwise.model.clip import TextEncoder
from limbwise.model.config import TextConfig
from limbwise.model.generator import Generator
from limbwise.model.tokeniser import Tokeniser
from limbwise.motion.features import RotationCodec
from limbwise.motion.prepare import normalise_take
from limbwise.motion.rig import Rig
from limbwise.params.loading import preset_params
from limbwise.repertoire import Repertoire
from limbwise.starter.takes import takes


@pytest.fixture(scope="session")
def take(tmp_path_factory):
    """A synthetic take as a BVH file."""
    path = tmp_path_factory.mktemp("take") / "take.bvh"
    next(islice(takes(0), 1)).motion.save(path)
    return path


@pytest.fixture(scope="session")
def folder(take, tmp_path_factory):
    """An untrained model on that take's rig."""
    torch.manual_seed(0)
    params, motion, target = preset_params("smoke"), limbwise.read(take), tmp_path_factory.mktemp("model")
    codec = RotationCodec(Rig.detect([motion]), 20)
    tokeniser = Tokeniser(params.train_vqvae, codec.layout.points, segment_points(codec))
    tokeniser.mean.copy_(torch.from_numpy(codec.encode(normalise_take(motion, codec.rig, 20)).mean(0)))
    tokeniser.scale.fill_(0.1)
    tokeniser.quantiser.codebooks.normal_()
    generator = Generator(params.train_generator, tokeniser.quantiser.codebooks, 512)
    save_tokeniser(target, tokeniser, codec)
    save_part(
        target, "generator", {"config": asdict(generator.config), "text": asdict(TextConfig())}, generator.state_dict()
    )
    captions = ["a person waves", "wave", "walk", "run", "someone jumps very high", "wave, twice"]
    Repertoire.of(captions, TextEncoder(TextConfig(), torch.device("cpu")).encode(captions)).save(target)
    return target


@pytest.fixture(scope="session")
def model(folder):
    return limbwise.load(folder)
