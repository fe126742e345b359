import math
from dataclasses import replace

import numpy as np
import pytest
import torch

from limbwise.body import point_names, segment_points
from limbwise.model.config import TokeniserConfig
from limbwise.model.layers import Block, Convolution
from limbwise.model.limb_mask import limb_mask
from limbwise.model.quantiser import Quantiser
from limbwise.model.spatial import SpatialTransformer
from limbwise.model.tokeniser import Tokeniser
from limbwise.model.tokeniser_training import Windows

SEGMENTS = [
    {"spine1", "spine2", "spine3", "neck", "head"},
    {"spine3", "left_collar", "left_shoulder", "left_elbow", "left_wrist"},
    {"spine3", "right_collar", "right_shoulder", "right_elbow", "right_wrist"},
    {"left_hip", "left_knee", "left_ankle", "left_foot", "left leg contact"},
    {"right_hip", "right_knee", "right_ankle", "right_foot", "right leg contact"},
]
SMALL = TokeniserConfig(width=16, codes=32, code_width=8, codebooks=3)


def test_the_mask_is_the_methods_point_by_point(smpl):
    names, mask = point_names(smpl), limb_mask(segment_points(smpl))
    assert set(names) == {"pelvis"}.union(*SEGMENTS)
    for row, asks in enumerate(names):
        for column, answers in enumerate(names):
            joined = "pelvis" in (asks, answers) or any({asks, answers} <= segment for segment in SEGMENTS)
            assert mask[row, column] == (0 if joined else -math.inf), (asks, answers)


def test_control_points_share_out_every_column_once(smpl):
    assert sorted(column for point in smpl.layout.points for column in point) == list(range(smpl.layout.width))


@pytest.mark.parametrize("segments_ask", [True, False])
@pytest.mark.parametrize("masked", [True, False])
def test_in_one_masked_layer_the_left_arm_does_not_reach_the_right_leg(smpl, segments_ask, masked):
    config = replace(SMALL, segments_ask=segments_ask, limb_mask=masked)
    spatial = SpatialTransformer(config, smpl.layout.points, segment_points(smpl))
    frames = torch.randn(5, smpl.layout.width)
    moved = frames.clone()
    moved[:, smpl.layout.points[point_names(smpl).index("left_elbow")]] += 1
    changed = (spatial(moved) != spatial(frames)).any(2).any(0).tolist()
    names = ["root", *smpl.rig.anatomy.segments]
    reached = {"root", "left arm"} if segments_ask else {"root", "left arm", "torso", "right arm"}  # they hold spine3
    assert {name for name, differs in zip(names, changed, strict=True) if differs} == (
        reached if masked else set(names)
    )


def test_the_last_layer_gives_the_means_of_its_points_in_parts_of_any_size(smpl, monkeypatch):
    config = replace(SMALL, segments_ask=False, spatial_layers=2)
    tokeniser = Tokeniser(config, smpl.layout.points, segment_points(smpl))
    spatial, frames = tokeniser.spatial, torch.randn(8, smpl.layout.width)
    first, last = spatial.layers
    points = last(first(spatial.embed(frames), spatial.mask), spatial.mask)
    torch.testing.assert_close(spatial(frames), spatial.pooling @ points)
    whole = tokeniser.encode(frames[None])
    monkeypatch.setattr("limbwise.model.spatial.MOST_FRAMES", 3)
    torch.testing.assert_close(tokeniser.encode(frames[None]), whole)


def test_attention_is_the_methods_formula():
    block, x = Block(8, 2, 16), torch.randn(1, 3, 8)
    mask = torch.tensor([[0, 0, -math.inf], [0, 0, 0], [-math.inf, 0, 0]])
    normed = block.norm(x[0])
    query, (keys, values) = block.query(normed), block.key_value(normed).chunk(2, -1)
    heads = [((query[:, h] @ keys[:, h].T + mask) / 2).softmax(-1) @ values[:, h] for h in (slice(4), slice(4, 8))]
    attended = x[0] + block.out(torch.cat(heads, -1))
    torch.testing.assert_close(block(x, mask)[0], attended + block.feed_forward(attended))


@pytest.mark.parametrize(("stride", "dilation", "padding"), [(1, 1, 1), (1, 3, 3), (2, 1, 1), (4, 1, 2)])
def test_the_convolution_is_a_conv1d(stride, dilation, padding):
    ours, x = Convolution(5, 7, stride=stride, dilation=dilation), torch.randn(2, 16, 5)
    kernel = ours.linear.weight.unflatten(1, (-1, 5)).mT
    theirs = torch.nn.functional.conv1d(x.mT, kernel, ours.linear.bias, stride, padding, dilation)
    torch.testing.assert_close(ours(x), theirs.mT)


def test_each_codebook_takes_the_nearest_entry_to_what_is_left():
    quantiser, left = Quantiser(SMALL).eval(), torch.randn(50, 8)
    quantiser.codebooks.normal_()
    for codebook, chosen in zip(quantiser.codebooks, quantiser.indices(left).T, strict=True):
        assert torch.equal(chosen, torch.cdist(left, codebook).argmin(1))
        left = left - codebook[chosen]


def test_entries_follow_their_vectors_and_dead_ones_are_reset():
    quantiser = Quantiser(replace(SMALL, codes=2, code_width=2, codebooks=1))
    quantiser.codebooks[0] = torch.tensor([[1.0, 0.0], [50.0, 50.0]])
    quantiser.usage[0] = torch.tensor([2.0, 0.0])
    quantiser.indices(torch.tensor([[2.0, 0.0]] * 10))
    torch.testing.assert_close(quantiser.codebooks[0], torch.tensor([[0.99 * 1 + 0.01 * 2, 0], [2, 0]]))


@pytest.mark.parametrize("strides", [(4,), (2, 2)])
def test_a_take_has_a_token_for_every_four_frames_and_the_same_ones_in_any_batch(smpl, strides):
    tokeniser = Tokeniser(replace(SMALL, strides=strides), smpl.layout.points, segment_points(smpl)).eval()
    tokeniser.quantiser.codebooks.normal_(std=0.2)
    takes = [torch.randn(frames, smpl.layout.width) for frames in (1, 9, 40)]
    assert [tuple(indices.shape) for indices in tokeniser.tokenise(takes)] == [(1, 3), (3, 3), (10, 3)]
    for take, together in zip(takes, tokeniser.round_trip(takes), strict=True):
        assert together.shape == take.shape
        torch.testing.assert_close(together, tokeniser.round_trip([take])[0])


def test_windows_reach_every_frame_of_long_and_short_takes():
    takes = [np.arange(500.0)[:, None], np.arange(1000.0, 1005)[:, None]]
    assert set(Windows(takes, 16, 0).draw(2000).ravel()) == set(np.concatenate(takes).ravel())
