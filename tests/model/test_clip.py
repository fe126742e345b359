import open_clip
import pytest
import torch

from limbwise.errors import LimbwiseError
from limbwise.model.clip import TextEncoder
from limbwise.model.config import TextConfig

TEXTS = ["a person waves", "run!", "someone walks backwards, then sits on a stool", "a person waves"]
CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def clip():
    return open_clip.create_model("ViT-B-32-quickgelu", pretrained="openai").eval().requires_grad_(False)


def test_features_are_those_of_the_whole_model_with_its_padding(clip):
    bank = TextEncoder(TextConfig(words_alone=False), CPU).encode(TEXTS)
    text, ids = bank.batch(TEXTS), open_clip.tokenize(TEXTS)
    hidden = clip.transformer(clip.token_embedding(ids) + clip.positional_embedding, attn_mask=clip.attn_mask)
    words = clip.ln_final(hidden)[:, 1 : 1 + text.mask.shape[1]]
    assert len(bank.texts) == 3
    assert text.mask.sum(1).tolist() == ids.argmax(1).tolist()
    torch.testing.assert_close(text.sentence, clip.encode_text(ids), atol=1e-4, rtol=0)
    torch.testing.assert_close(text.words[text.mask], words[text.mask], atol=1e-3, rtol=0)


def test_a_word_alone_has_the_feature_of_that_word_as_a_text(clip):
    text = TextEncoder(TextConfig(), CPU).encode(["Left, he strolls", "left"]).batch(["Left, he strolls", "left"])
    expected = clip.encode_text(open_clip.tokenize(["left", "he", "strolls", "left", "Left, he strolls"]))
    torch.testing.assert_close(torch.cat([text.words[text.mask], text.sentence[:1]]), expected, atol=1e-4, rtol=0)


def test_an_unknown_encoder_is_refused():
    with pytest.raises(LimbwiseError, match="has no CLIP model 'ViT-B-32/nobody'"):
        TextEncoder(TextConfig(encoder="ViT-B-32/nobody"), CPU)
