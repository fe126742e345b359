"""Training the generator, which completes the model folder."""

from dataclasses import asdict, replace

import numpy as np
import pandas as pd
import torch

from limbwise.atomic import replacing
from limbwise.folder import load_tokeniser, save_part, save_tokeniser
from limbwise.model import generator_training
from limbwise.model.generator import Generator
from limbwise.model.generator_training import ActionPair, Lessons
from limbwise.model.hardware import pick_device
from limbwise.params import Params
from limbwise.repertoire import Repertoire
from limbwise.tasks.curves import trained
from limbwise.tasks.embed_text import load_everyday_words, load_text
from limbwise.tasks.stage import Outcome, stage
from limbwise.workspace import Workspace


@stage
def train_generator(workspace: Workspace, params: Params) -> Outcome:
    config, bank = params.train_generator, load_text(workspace)
    device = pick_device(config.device)
    tokeniser, codec = load_tokeniser(workspace.tokeniser)
    train, validation = (_pairs(workspace, split) for split in ("train", "val"))
    # Positions that no pair reaches would stay untrained, and a library of short loops could give no longer motion.
    config = replace(config, max_tokens=min(config.max_tokens, max(4, *(len(pair.indices) for pair in train))))
    torch.manual_seed(config.seed)
    generator = Generator(config, tokeniser.quantiser.codebooks, bank.sentences.shape[1]).to(device)
    lessons = Lessons(tokeniser.quantiser.to(device), bank, load_everyday_words(workspace).to(device))
    curve = generator_training.train_generator(generator, lessons, train, validation)
    with replacing(workspace.model) as draft:
        save_tokeniser(draft, tokeniser.cpu(), codec)
        description = {"config": asdict(config), "text": asdict(params.embed_text)}
        save_part(draft, "generator", description, generator.cpu().state_dict())
        Repertoire.of([pair.caption for pair in train], bank).save(draft)
    return trained(workspace, "train_generator", curve, generator)


def _pairs(workspace: Workspace, split: str) -> list[ActionPair]:
    table = pd.read_parquet(workspace.pairs, filters=[("split", "==", split)])
    return [
        ActionPair(caption, np.column_stack([first, rest.reshape(len(first), len(rest) // len(first))]))
        for caption, first, rest in zip(table["caption"], table["tokens"], table["residual_tokens"], strict=True)
    ]
