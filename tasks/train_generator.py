"""Training the generator, which completes the model folder."""

import shutil
from dataclasses import asdict, replace

import numpy as np
import pandas as pd
import torch

from limbwise.atomic import replacing
from limbwise.folder import load_tokeniser, open_part, save_part
from limbwise.model import generator_training
from limbwise.model.checkpoint import Checkpoint, Curve
from limbwise.model.config import GeneratorConfig
from limbwise.model.generator import Generator
from limbwise.model.generator_training import ActionPair, Lessons
from limbwise.model.hardware import pick_device
from limbwise.params import Params
from limbwise.repertoire import Repertoire
from limbwise.tasks.checkpoints import checkpoint_for
from limbwise.tasks.curves import LEAST_VALIDATION_TAKES, trained
from limbwise.tasks.embed_text import load_everyday_words, load_text
from limbwise.tasks.fine_tuning import inherited
from limbwise.tasks.stage import Outcome, stage
from limbwise.tasks.torchrun import spread
from limbwise.workspace import Workspace


@stage
def train_generator(workspace: Workspace, params: Params) -> Outcome:
    inputs = workspace.pairs, workspace.text, workspace.tokeniser, workspace.parent
    checkpoint = checkpoint_for("train_generator", workspace, params, *inputs)
    generator, curve, repertoire = spread(train, params.train_generator, workspace, params, checkpoint)
    with replacing(workspace.model) as draft:
        shutil.copytree(workspace.tokeniser, draft, copy_function=shutil.copyfile)  # with the lineage
        description = {"config": asdict(generator.config), "text": asdict(params.embed_text)}
        save_part(draft, "generator", description, generator.cpu().state_dict())
        repertoire.save(draft)
    return trained(workspace, "train_generator", curve, generator, params.train_generator)


def train(workspace: Workspace, params: Params, checkpoint: Checkpoint) -> tuple[Generator, Curve, Repertoire]:
    config, bank = params.train_generator, load_text(workspace)
    device, quantiser = pick_device(config.device), load_tokeniser(workspace.tokeniser)[0].quantiser
    pairs, validation = _pairs(workspace, "train"), _pairs(workspace, "val", LEAST_VALIDATION_TAKES)
    # Positions that no pair reaches would stay untrained, and a library of short loops could give no longer motion.
    config = replace(config, max_tokens=min(config.max_tokens, max(4, *(len(pair.indices) for pair in pairs))))
    torch.manual_seed(config.seed)
    if params.parent.model is None:
        generator = Generator(config, quantiser.codebooks, bank.sentences.shape[1])
    else:
        generator = _parents_generator(workspace, config, quantiser.codebooks)
    lessons = Lessons(quantiser.to(device), bank, load_everyday_words(workspace).to(device))
    curve = generator_training.train_generator(generator.to(device), lessons, pairs, validation, checkpoint)
    return generator, curve, Repertoire.of([pair.caption for pair in pairs], bank)


def _parents_generator(workspace: Workspace, config: GeneratorConfig, codebooks: torch.Tensor) -> Generator:
    """It makes motions as long as the parent's, or longer if `config` says so."""
    with open_part(workspace.parent, "generator") as (description, weights):
        theirs = GeneratorConfig(**description["config"])
        config = replace(inherited(config, theirs, workspace), max_tokens=max(config.max_tokens, theirs.max_tokens))
        generator = Generator(config, codebooks, weights["text_mean"].shape[1])
        for table in weights.keys() & {"position", "countdown"}:  # further rows start as copies of the last
            rows = torch.arange(len(generator.get_parameter(table)))
            weights[table] = weights[table][rows.clamp(max=len(weights[table]) - 1)]
        generator.load_state_dict(weights)
    return generator


def _pairs(workspace: Workspace, split: str, least_takes: int = 0) -> list[ActionPair]:
    table = pd.read_parquet(workspace.pairs, filters=[("split", "==", split)])
    if table["take"].nunique() < least_takes:
        return []
    return [
        ActionPair(caption, np.column_stack([first, rest.reshape(len(first), len(rest) // len(first))]))
        for caption, first, rest in zip(table["caption"], table["tokens"], table["residual_tokens"], strict=True)
    ]
