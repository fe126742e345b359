"""Training the tokeniser."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch

from limbwise.atomic import replacing
from limbwise.body import segment_points
from limbwise.folder import save_tokeniser
from limbwise.lineage import Lineage
from limbwise.model.checkpoint import Checkpoint, Curve
from limbwise.model.config import TokeniserConfig
from limbwise.model.hardware import pick_device
from limbwise.model.tokeniser import Tokeniser
from limbwise.model.tokeniser_training import Body, train_tokeniser
from limbwise.motion.arrays import Floats
from limbwise.motion.codec import Codec
from limbwise.motion.layout import HEIGHT, TURN, VELOCITY, Layout
from limbwise.params import Params
from limbwise.tasks.checkpoints import checkpoint_for
from limbwise.tasks.curves import LEAST_VALIDATION_TAKES, trained
from limbwise.tasks.dataset import Dataset
from limbwise.tasks.fine_tuning import parents_tokeniser
from limbwise.tasks.stage import Outcome, stage
from limbwise.tasks.torchrun import spread
from limbwise.workspace import Workspace


@stage
def train_vqvae(workspace: Workspace, params: Params) -> Outcome:
    dataset, tuned = Dataset(workspace.normalised), params.parent.model is not None
    if (epochs := params.train_vqvae.max_epochs) and dataset.starter_mark.exists():
        fewer = replace(params.train_vqvae, max_epochs=math.ceil(epochs * params.starter.epoch_share))
        params = replace(params, train_vqvae=fewer)
    config = params.train_vqvae
    if tuned and not config.fine_tune_rate:
        tokeniser, curve = parents_tokeniser(workspace, config), Curve()
    else:
        checkpoint = checkpoint_for("train_vqvae", workspace, params, workspace.normalised, workspace.parent)
        tokeniser, curve = spread(train, config, workspace, params, checkpoint)
    inherited = Lineage.read(workspace.parent) if tuned else Lineage()
    with replacing(workspace.tokeniser) as draft:
        save_tokeniser(draft, tokeniser.cpu(), dataset.codec)
        inherited.taught(dataset.digests(["train"])).save(draft)
    return trained(workspace, "train_vqvae", curve, tokeniser, config)


def train(workspace: Workspace, params: Params, checkpoint: Checkpoint) -> tuple[Tokeniser, Curve]:
    config, dataset = params.train_vqvae, Dataset(workspace.normalised)
    torch.manual_seed(config.seed)
    tokeniser = _untrained(config, dataset) if params.parent.model is None else parents_tokeniser(workspace, config)
    tokeniser.to(pick_device(config.device))
    takes, validation = (list(dataset.features([split]).values()) for split in ("train", "val"))
    if len(validation) < LEAST_VALIDATION_TAKES:
        validation = []
    return tokeniser, train_tokeniser(tokeniser, describe(dataset.codec, dataset.mirror), takes, validation, checkpoint)


def _untrained(config: TokeniserConfig, dataset: Dataset) -> Tokeniser:
    layout, (mean, deviation) = dataset.codec.layout, dataset.statistics
    tokeniser = Tokeniser(config, layout.points, segment_points(dataset.codec))
    tokeniser.mean.copy_(torch.from_numpy(mean))
    tokeniser.scale.copy_(torch.from_numpy(_scales(deviation, layout)))
    return tokeniser


def _scales(deviation: Floats, layout: Layout) -> Floats:
    """One scale for each kind of column, so that a joint which hardly moves is not magnified into noise."""
    scales = deviation.copy()
    rotations = np.r_[layout.rotations, layout.root_rotation]
    for kind in (VELOCITY, layout.positions, rotations, layout.velocities):
        scales[kind] = np.sqrt(np.mean(deviation[kind] ** 2))
    scales[layout.contacts] = 1.0
    # A library that never leaves its spot, or its height, has next to no spread there.
    scales[VELOCITY] = np.maximum(scales[VELOCITY], 0.3 * scales[layout.velocities][0])
    scales[HEIGHT] = max(scales[HEIGHT], 0.5 * scales[layout.positions][0])
    scales[TURN] = max(scales[TURN], 0.005)
    return np.maximum(scales, 1e-6)


def describe(codec: Codec, mirror: Callable[[Floats], Floats] | None) -> Body:
    layout = codec.layout
    return Body(
        pose=codec.pose,
        path=codec.path,
        positions=codec.positions,
        mirror=mirror,
        size=codec.rig.body.size,
        root=slice(0, HEIGHT + 1),
        rotations=layout.rotations,
        velocities=layout.velocities,
        contacts=layout.contacts,
        contact_joints=codec.rig.anatomy.contacts,
    )
