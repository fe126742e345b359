import open_clip
import pytest
import torch

from limbwise.errors import LimbwiseError
from limbwise.model.clip import TextEncoder
from limbwise.model.config import TextConfig
from limbwise.model.kernels import packs

TEXTS = ["a person waves", "run!", "someone walks backwards, then sits on a stool", "a person waves"]
CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def clip():
    return open_clip.create_model("ViT-B-32-quickgelu", pretrained="openai").eval().requires_grad_(False)


def test_features_are_those_of_the_whole_model_with_its_padding(clip):
    bank = TextEncoder(TextConfig(words_alone=False), CPU, exact=True).encode(TEXTS)
    text, ids = bank.batch(TEXTS), open_clip.tokenize(TEXTS)
    hidden = clip.transformer(clip.token_embedding(ids) + clip.positional_embedding, attn_mask=clip.attn_mask)
    words = clip.ln_final(hidden)[:, 1 : 1 + text.mask.shape[1]]
    assert len(bank.texts) == 3
    assert text.mask.sum(1).tolist() == ids.argmax(1).tolist()
    torch.testing.assert_close(text.sentence, clip.encode_text(ids), atol=1e-4, rtol=0)
    torch.testing.assert_close(text.words[text.mask], words[text.mask], atol=1e-3, rtol=0)


def test_a_word_alone_has_the_feature_of_that_word_as_a_text(clip):
    encoder, texts = TextEncoder(TextConfig(), CPU, exact=True), ["Left, he strolls", "left"]
    encoder.encode(["he runs left"])  # some words are remembered, and some are not
    text = encoder.encode(texts).batch(texts)
    expected = clip.encode_text(open_clip.tokenize(["left", "he", "strolls", "left", "Left, he strolls"]))
    torch.testing.assert_close(torch.cat([text.words[text.mask], text.sentence[:1]]), expected, atol=1e-4, rtol=0)


def test_the_fastest_precision_stays_near_and_a_batch_changes_nothing(clip):
    encoder = TextEncoder(TextConfig(words_alone=False), CPU)
    others = [f"{count} people {'walk and ' * (count % 9)}stop" for count in range(90)]  # more than one pass takes
    bank = encoder.encode(others + TEXTS)
    exact = clip.encode_text(open_clip.tokenize(TEXTS))
    assert torch.cosine_similarity(bank.batch(TEXTS).sentence, exact).min() > 0.9995
    tolerance = 0 if packs(CPU, torch.bfloat16) else 1e-3
    for text in TEXTS[:3]:
        torch.testing.assert_close(encoder.encode([text]).batch([text]), bank.batch([text]), atol=tolerance, rtol=0)


@pytest.mark.parametrize("name", ["ViT-B-32/nobody", "coca_ViT-B-32/laion2b_s13b_b90k", "../ViT-B-32/openai"])
def test_an_unknown_encoder_or_one_of_another_build_is_refused(name):
    with pytest.raises(LimbwiseError, match=f"has no CLIP model '{name}'"):
        TextEncoder(TextConfig(encoder=name), CPU)
