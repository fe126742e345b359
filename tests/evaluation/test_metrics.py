import numpy as np
import pytest
from scipy.linalg import sqrtm

from limbwise.model import metrics
from limbwise.model.metrics import TooFewError


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def others(count):
    return ~np.eye(count, dtype=bool)


def test_perfect_matches_score_one():
    points = normal(40, 8)
    assert metrics.r_precision(points, points, points, others(40)) == pytest.approx(1)
    assert metrics.grouped_r_precision(points, points) == pytest.approx(1)


def test_r_precision_counts_the_rivals_that_are_nearer():
    rivals = np.arange(1.0, 32)[:, None]
    own = np.array([[0.5], [1.5], [2.5], [3.5]])
    chances = metrics.r_precision(np.zeros((4, 1)), own, rivals, np.ones((4, 31), bool))
    assert chances.tolist() == [[1, 1, 1], [0, 1, 1], [0, 0, 1], [0, 0, 0]]


def test_one_nearer_rival_of_62_is_in_half_of_the_groups():
    chances = metrics.r_precision(
        np.zeros((1, 1)), np.array([[1.5]]), np.arange(1.0, 63)[:, None], np.ones((1, 62), bool)
    )
    assert chances[0] == pytest.approx([0.5, 1, 1])


def test_exact_r_precision_is_the_mean_over_shuffled_groups():
    texts = normal(96, 8)
    motions = texts + normal(96, 8, seed=1)
    orders = [np.random.default_rng(seed).permutation(96) for seed in range(100)]
    shuffled = np.mean([metrics.grouped_r_precision(texts[order], motions[order]) for order in orders], axis=0)
    assert metrics.r_precision(texts, motions, motions, others(96)).mean(axis=0) == pytest.approx(shuffled, abs=0.015)


def test_unrelated_captions_score_at_chance():
    motions = normal(1500, 8, seed=1)
    chances = metrics.r_precision(normal(1500, 8), motions, motions, others(1500))
    assert chances.mean(axis=0) == pytest.approx(np.array([1, 2, 3]) / 32, abs=0.015)


def test_one_motion_for_every_prompt_scores_nothing():
    same = np.ones((40, 8), np.float32)
    assert not metrics.r_precision(normal(40, 8), same, same, others(40)).any()


def test_too_few_rivals_give_no_number():
    points = normal(31, 8)
    assert np.isnan(metrics.r_precision(points, points, points, others(31))).all()
    with pytest.raises(TooFewError, match="32 or more"):
        metrics.grouped_r_precision(points, points)


def test_fid_of_a_shift_and_of_a_scaling():
    points = normal(200, 6)
    points -= points.mean(axis=0)
    assert metrics.fid(points, points) == pytest.approx(0, abs=1e-10)
    assert metrics.fid(points, points + 2) == pytest.approx(6 * 2**2)
    assert metrics.fid(points, 3 * points) == pytest.approx((3 - 1) ** 2 * points.var(axis=0, ddof=1).sum())


def test_fid_agrees_with_the_textbook_formula():
    first, second = normal(90, 5) @ normal(5, 5, seed=1), normal(70, 5, seed=2) @ normal(5, 5, seed=3) + 1
    a, b = np.cov(first.T), np.cov(second.T)
    expected = np.square(first.mean(axis=0) - second.mean(axis=0)).sum() + np.trace(a + b - 2 * sqrtm(a @ b).real)
    assert metrics.fid(first, second) == pytest.approx(expected)


def test_fid_is_exact_where_covariances_are_singular():
    flat = normal(100, 2) @ normal(2, 16, seed=1)
    assert metrics.fid(flat, flat + 1) == pytest.approx(16)
    collapsed = np.tile(flat.mean(axis=0), (100, 1))
    assert metrics.fid(flat, collapsed) == pytest.approx(flat.var(axis=0, ddof=1).sum())


def test_fid_refuses_a_sample_no_larger_than_the_embedding():
    with pytest.raises(TooFewError, match="needs 33 or more clips, and has 32"):
        metrics.fid(normal(32, 32), normal(500, 32))


def test_spread():
    assert metrics.spread(np.array([[0.0, 0], [3, 0], [0, 4]])) == pytest.approx(4)
    assert metrics.sampled_spread(np.eye(400), 300, np.random.default_rng(0)) == pytest.approx(2**0.5, abs=0.02)
    per_prompt = np.repeat(normal(5, 1, 4), 30, axis=1)
    assert metrics.sampled_spread(per_prompt, 10, np.random.default_rng(0)) == 0


def test_intervals_resample_takes_and_not_their_captions():
    values = normal(400)
    once = metrics.mean(values, np.arange(400))
    assert once.margin == pytest.approx(1.96 * values.std() / 20, rel=0.15)
    assert metrics.mean(values.repeat(9), np.arange(400).repeat(9)).margin == pytest.approx(once.margin)
    assert metrics.mean(np.array([1.0, 3.0]), ["a", "b"]) == metrics.Estimate(2.0, None)


def test_repeats_are_given_as_in_the_papers():
    estimate = metrics.repeated([0.0, 2.0] * 10)
    assert (estimate.value, estimate.margin) == pytest.approx((1, 1.96 / 20**0.5))
