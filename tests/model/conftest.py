import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch

from limbwise.formats import read_rig
from limbwise.model.config import GeneratorConfig
from limbwise.model.generator import Generator
from limbwise.model.layers import length_mask
from limbwise.model.text import Text
from limbwise.motion.features import RotationCodec


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture(scope="session")
def smpl():
    return RotationCodec(read_rig("smpl"), 20)


@pytest.fixture
def generator(seeded):
    """Small and untrained, with 24 codes and at most 12 tokens. No weight is left at zero."""
    config = GeneratorConfig(width=32, feed_forward=64, local_layers=2, max_tokens=12, residual_passes=2)
    network = Generator(config, torch.randn(2, 24, 8), 16).eval().requires_grad_(False)
    for weight in network.parameters():
        weight += 0.1 * torch.randn_like(weight)
    return network


@pytest.fixture
def text(seeded):
    """Three texts of 7, 2 and 4 words."""
    return Text(torch.randn(3, 7, 16), length_mask(torch.tensor([7, 2, 4]), 7), torch.randn(3, 16))


@pytest.fixture(scope="session")
def trainings():
    """The module beside this one, which is also a script."""
    return SimpleNamespace(**runpy.run_path(str(Path(__file__).with_name("trainings.py"))))
