from dataclasses import replace
from itertools import islice, repeat

import numpy as np
import pytest
import torch

from limbwise.body import segment_points
from limbwise.model.config import GeneratorConfig, TokeniserConfig, Training
from limbwise.model.generator import Generator
from limbwise.model.generator_training import ActionPair, Lessons, train_generator
from limbwise.model.muon import Muon
from limbwise.model.quantiser import Quantiser
from limbwise.model.sampling import Choice, sample
from limbwise.model.text import TextBank
from limbwise.model.tokeniser import Tokeniser
from limbwise.model.tokeniser_training import Windows, tokeniser_losses, train_tokeniser
from limbwise.model.training import fit, like_lengths
from limbwise.motion.features import RotationCodec
from limbwise.motion.prepare import normalise_take
from limbwise.motion.rig import Rig
from limbwise.params.loading import preset_params
from limbwise.starter.takes import takes
from limbwise.tasks.train_vqvae import describe


def bank_of(width):
    return TextBank(["up", "down"], torch.randn(5, width), torch.arange(5), torch.tensor([2, 3]), torch.randn(2, width))


def millions(network):
    return sum(weight.numel() for weight in network.parameters()) / 1e6


@pytest.mark.parametrize(("best_after", "least", "most"), [(0, 0.9, 1.1), (0.8, 1.5, 3)])
def test_the_checkpoint_that_validates_best_is_kept(best_after, least, most):
    network = torch.nn.Linear(1, 1, bias=False)
    torch.nn.init.zeros_(network.weight)
    config = Training(learning_rate=0.05, best_after=best_after)
    losses, validate = lambda _: {"loss": -network.weight.sum()}, lambda: abs(network.weight.item() - 1)
    curve = fit(network, config, 60, repeat([0]), losses, validate, "")
    assert curve[-1]["val_loss"] > 0.5
    assert least < network.weight.item() < most


def test_an_epoch_holds_each_example_once_with_little_padding():
    lengths = np.random.default_rng(0).integers(1, 50, 256)
    batches = like_lengths(lengths, 16, np.random.default_rng(0))
    epoch = [next(batches) for _ in range(16)]
    assert sorted(np.concatenate(epoch)) == list(range(256))
    assert sum(lengths[rows].max() * len(rows) for rows in epoch) < 1.3 * lengths.sum()


def test_the_generator_learns_each_captions_indices_and_where_they_end():
    quantiser = Quantiser(TokeniserConfig(codes=8, code_width=8, codebooks=1))
    quantiser.codebooks.normal_()
    config = GeneratorConfig(steps=150, max_epochs=None, batch=16, width=32, feed_forward=32, precision="float32")
    generator, bank = Generator(config, quantiser.codebooks, 64), bank_of(64)
    pairs = [ActionPair("up", np.arange(6)[:, None]), ActionPair("down", np.array([[7], [5], [3]]))]
    train_generator(generator, Lessons(quantiser, bank, torch.randn(50, 64)), 8 * pairs, [])
    text = generator.standardise(bank.batch(["up", "down"]))
    indices, lengths = sample(generator, text, [Choice((0,), greedy=True)] * 2)
    assert lengths.tolist() == [6, 3]
    assert [indices[0].tolist(), indices[1, :3].tolist()] == [[0, 1, 2, 3, 4, 5], [7, 5, 3]]


def test_the_tokeniser_learns_synthetic_takes_with_every_loss_on():
    motions = [take.motion for take in islice(takes(0), 4)]
    codec = RotationCodec(Rig.detect(motions), 20)
    features = [codec.encode(normalise_take(motion, codec.rig, 20)) for motion in motions]
    sizes = {"window": 16, "width": 32, "codes": 32, "codebook_decay": 0.9}
    config = TokeniserConfig(steps=100, batch=8, learning_rate=0.02, planted_weight=1, precision="float32", **sizes)
    tokeniser = Tokeniser(config, codec.layout.points, segment_points(codec))
    tokeniser.mean.copy_(torch.from_numpy(np.concatenate(features).mean(0)))
    tokeniser.scale.copy_(torch.from_numpy(np.concatenate(features).std(0) + 0.01))
    body, batch = describe(codec, None), torch.from_numpy(Windows(features, 16, 1).draw(32))
    before = tokeniser_losses(tokeniser.eval(), body, batch)
    train_tokeniser(tokeniser, body, features, [])
    after = tokeniser_losses(tokeniser, body, batch)
    for loss in ("features", "pose", "path", "planted"):
        assert 0 < after[loss] < 0.9 * before[loss], loss


def test_the_paper_preset_builds_at_its_published_sizes_and_takes_a_step(smpl):
    params = preset_params("paper")
    tokeniser = Tokeniser(replace(params.train_vqvae, steps=1, batch=2), smpl.layout.points, segment_points(smpl))
    before = tokeniser.spatial.embedding.clone()
    take = np.random.default_rng(0).normal(size=(80, smpl.layout.width)).astype(np.float32)
    (point,) = train_tokeniser(tokeniser, describe(smpl, None), [take], [])
    assert millions(tokeniser) == pytest.approx(20, rel=0.05)
    assert tokeniser.quantiser.codebooks.shape == (1, 512, 512)
    assert point["loss"] == pytest.approx(point["features"] + 0.5 * point["velocities"] + 0.02 * point["commitment"])
    assert not torch.equal(before, tokeniser.spatial.embedding)

    generator = Generator(replace(params.train_generator, steps=1), tokeniser.quantiser.codebooks, 512)
    before = generator.local[0].query.weight.clone()
    lessons = Lessons(tokeniser.quantiser, bank_of(512), torch.randn(9, 512))
    (point,) = train_generator(generator, lessons, [ActionPair("up", np.arange(6)[:, None])], [])
    assert millions(generator) == pytest.approx(254, rel=0.01)
    assert [len(generator.local), len(generator.global_), len(generator.generative)] == [2, 9, 9]
    assert point["loss"] == point["indices"] == pytest.approx(np.log(513), rel=0.15)
    assert not torch.equal(before, generator.local[0].query.weight)


def test_the_gpu_preset_has_about_45_million_parameters(smpl):
    params = preset_params("gpu")
    tokeniser = Tokeniser(params.train_vqvae, smpl.layout.points, segment_points(smpl))
    generator = Generator(params.train_generator, tokeniser.quantiser.codebooks, 512)
    assert millions(tokeniser) + millions(generator) == pytest.approx(45, rel=0.05)


def test_muon_takes_the_steps_of_pytorchs_own():
    ours, theirs = (torch.nn.Parameter(torch.ones(24, 16)) for _ in range(2))
    optimisers = (
        Muon([ours], 0.1, torch.float32),
        torch.optim.Muon([theirs], 0.01, 0.1, ns_steps=4, adjust_lr_fn="match_rms_adamw"),
    )
    optimisers[0].param_groups[0]["lr"] = 0.01
    for _ in range(3):
        ours.grad = theirs.grad = torch.randn(24, 16)
        for optimiser in optimisers:
            optimiser.step()
    assert (ours - theirs).norm() < 0.05 * (theirs - 1).norm()
