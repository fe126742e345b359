import numpy as np
import pytest
import torch

from limbwise.evaluation.clips import Clip, draw_pairs
from limbwise.evaluation.suspects import find_suspects
from limbwise.model import metrics
from limbwise.model.matcher import Matcher
from limbwise.model.matcher_training import contrastive_loss


def clip(take, *captions):
    return Clip(take, "test", 0, 8, False, captions, ("",) * len(captions))


def read(clips):
    return ((each, np.zeros((8, 2))) for each in clips)


def test_clips_that_share_a_caption_are_not_rivals():
    unlike = metrics.unlike([["A person walks.", "strolls"], ["a person  walks", "ambles"], ["ambles"], ["runs"]])
    assert unlike.astype(int).tolist() == [[0, 0, 1, 1], [0, 0, 0, 1], [1, 0, 0, 1], [1, 1, 1, 0]]


def test_equal_captions_are_no_misses_by_default_but_are_in_the_published_metric():
    points = np.eye(32).repeat(2, axis=0)
    unlike = metrics.unlike([[f"action {row // 2}"] for row in range(64)])
    assert metrics.r_precision(points, points, points, unlike) == pytest.approx(1)
    assert metrics.grouped_r_precision(points, points)[0] < 0.51


def test_a_cap_on_pairs_reaches_every_clip_before_any_second_caption():
    clips = [clip(f"{take}", *(f"{take} {text}" for text in "abc")) for take in range(5)]
    pairs = draw_pairs(clips, read, 7, seed=0)
    assert pairs.owners.tolist() == [0, 1, 2, 3, 4, 0, 1]
    assert len(set(pairs.captions)) == 7
    assert [caption.split()[0] for caption in pairs.captions] == pairs.takes.tolist()
    assert len(draw_pairs(clips, read, 3, seed=0).clips) == 3


def test_equal_captions_do_not_push_each_other_apart():
    points = torch.eye(2).repeat_interleave(2, 0)
    assert contrastive_loss(points, points, metrics.unlike([["a"], ["a"], ["b"], ["b"]])) < 1e-3
    assert contrastive_loss(points, points, ~np.eye(4, dtype=bool)) == pytest.approx(np.log(2), abs=1e-3)


def test_an_embedding_does_not_depend_on_its_batch():
    torch.manual_seed(0)
    matcher = Matcher(columns=5, text_width=4, width=16, embedding=4).eval()
    clips = [np.random.default_rng(frames).normal(size=(frames, 5)) for frames in (30, 1, 600, 8)]
    alone = np.concatenate([matcher.embed_motions([each]) for each in clips])
    np.testing.assert_allclose(matcher.embed_motions(clips), alone, atol=1e-5)


def test_swapped_captions_are_the_most_suspect():
    rng = np.random.default_rng(0)
    actions = np.arange(60) % 3
    labels = actions.copy()
    labels[[4, 7, 20]] = 0
    motions = np.eye(3)[actions] + rng.normal(0, 0.05, (60, 3))
    clips = [clip(f"{row}", f"action {label}") for row, label in enumerate(labels)]
    suspects = find_suspects(clips, motions, np.eye(3)[labels], 30)
    found = {suspect.clip.take: suspect.lookalike.captions[0] for suspect in suspects}
    assert found == {"4": "action 1", "7": "action 1", "20": "action 2"}
    assert find_suspects(clips[:5], motions[:5], np.eye(3)[labels[:5]], 30) == []
