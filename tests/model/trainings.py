"""Small trainings on synthetic data. Run by torchrun, each rank does them and saves what it ends with."""

import json
import sys
from contextlib import suppress
from itertools import cycle
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file

from limbwise.model import ranks
from limbwise.model.checkpoint import Checkpoint
from limbwise.model.config import GeneratorConfig, TokeniserConfig, Training
from limbwise.model.generator import Generator
from limbwise.model.generator_training import ActionPair, Lessons, train_generator
from limbwise.model.matcher import Matcher
from limbwise.model.matcher_training import Example, train_matcher
from limbwise.model.quantiser import Quantiser
from limbwise.model.text import TextBank
from limbwise.model.tokeniser import Tokeniser
from limbwise.model.tokeniser_training import Body, train_tokeniser
from limbwise.model.training import fit

SHORT = {"steps": 45, "max_epochs": None, "batch": 8}
CAPTIONS = list("abcd")


def waves():
    return [
        np.sin(np.outer(np.arange(20 + take), np.arange(1, 10)) / 9 + take).astype(np.float32) for take in range(12)
    ]


def bank():
    return TextBank(CAPTIONS, torch.randn(10, 16), torch.arange(10), torch.tensor([1, 2, 3, 4]), torch.randn(4, 16))


def tokeniser(checkpoint=None):
    torch.manual_seed(0)
    sizes = {"window": 8, "width": 16, "blocks": 1, "codes": 16, "code_width": 4, "codebooks": 2, "codebook_decay": 0.8}
    config = TokeniserConfig(**SHORT, **sizes, pose_weight=0, path_weight=0, learning_rate=0.01)
    network = Tokeniser(config, [[0, 1, 2], [3, 4, 5], [6, 7, 8]], np.array([[False, True, True]]))
    body = Body(None, None, None, np.negative, 1.0, slice(0, 3), slice(3, 6), slice(6, 9), slice(0, 0), ())
    return network, train_tokeniser(network, body, waves()[:10], waves()[10:], checkpoint)


def generator(checkpoint=None):
    torch.manual_seed(0)
    quantiser = Quantiser(TokeniserConfig(codes=16, code_width=8, codebooks=2))
    quantiser.codebooks.normal_()
    config = GeneratorConfig(
        **SHORT, width=16, feed_forward=16, generative_layers=1, residual_width=8, residual_blocks=1
    )
    network = Generator(config, quantiser.codebooks, 16)
    pairs = [ActionPair(CAPTIONS[n % 4], (np.arange(6 + n % 5 * 2).reshape(-1, 2) + n % 4) % 16) for n in range(29)]
    lessons = Lessons(quantiser, bank(), torch.randn(20, 16))
    return network, train_generator(network, lessons, pairs[:25], pairs[25:], checkpoint)


def matcher(checkpoint=None):
    torch.manual_seed(0)
    network = Matcher(9, 16, 8, 4)
    examples = [Example(take, CAPTIONS[n % 3 : n % 3 + 2], np.negative) for n, take in enumerate(waves())]
    statistics = np.zeros(9), np.ones(9)
    return network, train_matcher(
        network, Training(**SHORT), examples[:9], examples[9:], bank(), statistics, checkpoint
    )


def line(checkpoint=None):
    """With no noise in it, and batches that two ranks cannot share evenly."""
    torch.manual_seed(0)
    network, inputs, targets = torch.nn.Linear(4, 4), torch.randn(8, 4), torch.randn(8, 4)

    def losses(rows):
        return {"loss": (network(inputs[rows]) - targets[rows]).square().mean()}

    config, batches = Training(precision="float32", learning_rate=0.05), cycle([[0, 1, 2], [3], [4, 5, 6, 7]])
    return network, fit(network, config, 12, batches, losses, None, "line", checkpoint)


def codebook():
    """One update of a codebook in which the last two entries die, from this rank's share of a batch."""
    torch.manual_seed(0)
    quantiser, vectors = Quantiser(TokeniserConfig(codes=8, code_width=4, codebooks=1)), torch.randn(64, 4)
    quantiser.codebooks.normal_()[0, 6:] = 99
    quantiser.usage[0, :6] = 1
    quantiser.indices(vectors[ranks.rank() :: ranks.count()])
    return quantiser, vectors.tolist()


class Interrupted(Checkpoint):
    """As Ctrl-C would, just after the checkpoint of a given step."""

    def __init__(self, path, step):
        super().__init__(path, seconds=0)
        self.step = step

    def save(self, state):
        if state.progress.step == self.step:
            super().save(state)
            raise KeyboardInterrupt


class Kept(Interrupted):
    """Holds that step's checkpoint, while the training goes on."""

    def save(self, state):
        with suppress(KeyboardInterrupt):
            super().save(state)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    with ranks.joined(torch.device("cpu"), folder / "meeting"):
        for name, train in {
            "tokeniser": lambda: tokeniser(Kept(folder / "checkpoint", 22)),
            "resumed": lambda: tokeniser(Checkpoint(folder / "checkpoint")),
            "generator": generator,
            "line": line,
            "codebook": codebook,
        }.items():
            network, curve = train()
            save_file(network.state_dict(), folder / f"{name}-{ranks.rank()}.safetensors")
            (folder / f"{name}-{ranks.rank()}.json").write_text(json.dumps(curve))
