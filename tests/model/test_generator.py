import numpy as np
import pytest
import torch

from limbwise.model.config import GeneratorConfig
from limbwise.model.generator_training import ActionPair, in_windows
from limbwise.model.rewording import reworded
from limbwise.model.sampling import Choice, sample, sample_vectors
from limbwise.model.text import Text

OPEN = torch.zeros(3, dtype=torch.long)


def row(text, index):
    words = int(text.mask[index].sum())
    return Text(text.words[index, None, :words], text.mask[index, None, :words], text.sentence[index, None])


def lists(sampled):
    return [indices[:length].tolist() for indices, length in zip(*sampled, strict=True)]


def test_the_first_token_sees_the_last_word_through_local_attention(generator, text):
    generator.adapter = None  # or the word would also arrive by way of the sentence
    indices, changed = torch.randint(24, (3, 5)), text.words.clone()
    changed[0, -1] += 1
    before, after = (generator(generator.read(own), indices, OPEN)[0] for own in (text, text._replace(words=changed)))
    assert torch.equal(before[0], after[0])  # generation starts from the sentence alone
    assert (before[1] - after[1]).abs().max() > 1e-3


def test_padding_is_never_seen(generator, text):
    indices = torch.randint(24, (3, 5))
    spoilt = text._replace(words=torch.where(text.mask[..., None], text.words, 99.0))
    assert torch.equal(generator(generator.read(text), indices, OPEN), generator(generator.read(spoilt), indices, OPEN))


@pytest.mark.parametrize("step", range(5))
def test_no_step_sees_the_future(generator, text, step):
    indices = torch.randint(24, (3, 5))
    changed = indices.clone()
    changed[:, step:] = (changed[:, step:] + 1) % 24
    before, after = (generator(generator.read(text), own, OPEN) for own in (indices, changed))
    assert torch.equal(before[:, : step + 1], after[:, : step + 1])
    assert not torch.allclose(before[:, step + 1], after[:, step + 1])


def test_indices_are_looked_up_in_the_codebook(generator, text):
    generator.codebook[7] = generator.codebook[3]
    three, seven = (generator(generator.read(text), torch.full((3, 2), index), OPEN) for index in (3, 7))
    assert torch.equal(three, seven)


def test_cached_and_plain_decoding_agree(generator, text):
    condition, indices, lengths = generator.read(text), torch.randint(24, (3, 12)), torch.tensor([0, 12, 5])
    caches = generator.caches()
    steps = [generator(condition, indices[:, max(step - 1, 0) : step], lengths, caches) for step in range(13)]
    torch.testing.assert_close(torch.cat(steps, 1), generator(condition, indices, lengths))


def test_greedy_sampling_is_the_plain_loop(generator, text):
    generator.head[1].bias[generator.end] += 1
    expected = []
    for index in range(3):
        condition, chosen = generator.read(row(text, index)), []
        while len(chosen) < 12:
            logits = generator(condition, torch.tensor([chosen], dtype=torch.long), OPEN[:1])[0, -1]
            if (best := int(logits[: None if chosen else -1].argmax())) == generator.end:
                break
            chosen.append(best)
        expected.append(chosen)
    assert lists(sample(generator, text, [Choice((0,), greedy=True)] * 3)) == expected


@pytest.mark.parametrize("greedy", [True, False])
def test_a_prompts_result_is_the_same_alone_and_in_a_batch(generator, text, greedy):
    choices = [Choice((1,), 0, 1, greedy), Choice((2,), 3, 3, greedy), Choice((3,), 30, 1.0, greedy)]
    alone = [lists(sample(generator, row(text, index), [choices[index]]))[0] for index in range(3)]
    assert lists(sample(generator, text, choices)) == alone
    assert [len(indices) for indices in alone[1:]] == [3, 30]  # past the trained length too
    for index, together in enumerate(sample_vectors(generator, text, choices)):
        torch.testing.assert_close(
            together, sample_vectors(generator, row(text, index), [choices[index]])[0], atol=1e-4, rtol=1e-4
        )


def test_a_seed_repeats_and_another_differs(generator, text):
    first, again, other = (lists(sample(generator, text, [Choice((seed,), 10)] * 3)) for seed in (1, 1, 2))
    assert first == again
    assert all(one != two for one, two in zip(first, other, strict=True))


def test_indices_are_drawn_with_the_models_probabilities(generator, text):
    generator.head[1].weight.zero_()
    generator.head[1].bias.fill_(-30)[:3] = torch.tensor([0.6, 0.3, 0.1]).log()
    many = Text(*(part[:1].expand(300, *part.shape[1:]) for part in text))
    indices, _ = sample(generator, many, [Choice((seed,), 10) for seed in range(300)])
    assert (indices.flatten().bincount() / 3000).tolist() == pytest.approx([0.6, 0.3, 0.1], abs=0.03)


@pytest.mark.parametrize("greedy", [True, False])
def test_an_end_token_as_first_choice_still_gives_a_motion(generator, text, greedy):
    generator.head[1].bias[generator.end] = 1000
    vectors = torch.stack(sample_vectors(generator, text, [Choice((0,), greedy=greedy)] * 3))
    assert vectors.shape == (3, 1, 8)
    assert vectors.isfinite().all()


@pytest.mark.parametrize("tokens", [1, 49, 50, 500])
def test_a_long_pair_is_used_whole_and_only_its_last_window_ends(tokens):
    windows = in_windows([ActionPair("walk", np.arange(tokens)[:, None])], 49)
    assert {int(index) for window in windows for index in window.indices[:, 0]} == set(range(tokens))
    assert all(len(window.indices) == min(tokens, 49) for window in windows)
    assert [window.ends for window in windows] == [False] * (len(windows) - 1) + [True]


def test_stray_words_leave_a_captions_own_words_in_order(text):
    config = GeneratorConfig(word_dropout=0, word_blur=0, word_noise=0, text_dropout=0, guidance=1, stray_words=4)
    words, mask, _ = reworded(text, torch.full((5, 16), 9.0), config)
    own = mask & (words[..., 0] != 9)
    assert own.sum() < mask.sum()
    assert torch.equal(words[own], text.words[text.mask])
