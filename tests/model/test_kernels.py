from copy import deepcopy

import pytest
import torch

from limbwise.model.config import GeneratorConfig
from limbwise.model.generator import Generator
from limbwise.model.kernels import packed, packs, relu
from limbwise.model.layers import attend, length_mask
from limbwise.model.sampling import Choice, sample_vectors
from limbwise.model.text import Text
from limbwise.model.wide import WIDE, WideLinear, attend_by_products

CPU = torch.device("cpu")
OPEN = torch.zeros(3, dtype=torch.long)


def test_relu_on_bits_is_relu_with_its_gradient():
    x = torch.randn(200, 100).bfloat16()
    x[0, :4] = torch.tensor([0.0, -0.0, torch.inf, -torch.inf])
    upstream = torch.randn(100, 200).bfloat16().T
    ours, theirs = relu(x.requires_grad_()), x.relu()
    assert torch.equal(ours, theirs)
    assert torch.equal(*(torch.autograd.grad(y, x, upstream)[0] for y in (ours, theirs)))


def test_a_wide_layer_has_the_gradients_of_a_plain_one():
    layer, x, upstream = WideLinear(24, WIDE), torch.randn(3, 5, 24, requires_grad=True), torch.randn(3, 5, WIDE)
    with torch.autocast("cpu", torch.bfloat16):
        results = layer(x), torch.nn.functional.linear(x, layer.weight, layer.bias)
    ours, theirs = ((y, *torch.autograd.grad(y, (x, *layer.parameters()), upstream.bfloat16())) for y in results)
    torch.testing.assert_close(ours, theirs, atol=0.03, rtol=0.01)


@pytest.mark.parametrize("kind", ["causal", "padded", "additive", "open"])
def test_attention_by_products_is_torchs(kind):
    query, answers = torch.randn(3, 2, 5, 8), torch.randn(2, 3, 2, 5, 8)
    masks = {"padded": length_mask(torch.tensor([1, 3, 5]), 5)[:, None, None], "additive": torch.randn(5, 5)}
    arguments = query, answers, masks.get(kind), kind == "causal"
    torch.testing.assert_close(attend_by_products(*arguments), attend(*arguments))


@pytest.mark.parametrize(("large", "tolerance"), [(False, 1e-4), (True, 0.06)])
def test_a_frozen_generator_gives_the_same_logits_with_and_without_a_cache(generator, text, large, tolerance):
    frozen, indices = deepcopy(generator), torch.randint(24, (3, 6))
    frozen.large = large
    frozen.freeze()
    condition, caches = frozen.read(text), frozen.caches()
    steps = [frozen(condition, indices[:, max(step - 1, 0) : step], OPEN, caches) for step in range(7)]
    expected = generator(generator.read(text), indices, OPEN)
    for logits in (frozen(condition, indices, OPEN), torch.cat(steps, 1)):
        torch.testing.assert_close(logits, expected, atol=tolerance, rtol=0)


@pytest.mark.skipif(not packs(CPU, torch.bfloat16), reason="this processor generates in float32")
@pytest.mark.parametrize("large", [False, True])
def test_a_rows_motion_is_the_same_to_the_last_bit_in_any_batch(large):
    generator = Generator(GeneratorConfig(width=256, feed_forward=512, max_tokens=12), torch.randn(2, 512, 48), 64)
    generator.large = large
    generator.freeze()
    words = torch.randint(1, 40, (12,))
    text = Text(torch.randn(12, 40, 64), length_mask(words, 40), torch.randn(12, 64))
    choices = [Choice((row,), 2 + 2 * row, 1 + row % 3) for row in range(12)]
    for row, together in enumerate(sample_vectors(generator, generator.standardise(text), choices)):
        own = Text(text.words[row, None, : words[row]], text.mask[row, None, : words[row]], text.sentence[row, None])
        assert torch.equal(sample_vectors(generator, generator.standardise(own), [choices[row]])[0], together)


def test_leaving_the_padding_out_changes_no_logit_and_no_gradient(generator, text):
    generator.requires_grad_()
    generator.large = True
    indices, real = torch.randint(24, (3, 6)), length_mask(torch.tensor([2, 6, 1]), 6)
    read = torch.nn.functional.pad(real, (1, 0), value=True)
    results = []
    for told in (None, real):
        logits = generator(generator.read(text), indices, OPEN + 4, real=told)
        weights = [*generator.local.parameters(), *generator.generative.parameters(), generator.position]
        results.append((logits, torch.autograd.grad(logits[read].square().mean(), weights)))
    (plain, gradients), (short, others) = results
    torch.testing.assert_close((short[read], others), (plain[read], gradients))
    assert not torch.allclose(short[~read], plain[~read])


@pytest.mark.parametrize(("dtype", "error"), [(torch.float32, 1e-5), (torch.bfloat16, 0.006), (torch.int8, 0.015)])
def test_packed_layers_are_the_layers_side_by_side(dtype, error):
    if not packs(CPU, dtype):
        pytest.skip("this processor has no such kernel")
    layers, x = [torch.nn.Linear(96, outputs).requires_grad_(False) for outputs in (7, 33)], torch.randn(3, 5, 96)
    layers[0].weight[0], layers[0].weight[1] = 0, 1000 * layers[0].weight[1]  # each output has its own scale
    expected = torch.cat([layer(x) for layer in layers], -1)
    apart = (packed(*layers, dtype=dtype)(x) - expected).norm(dim=(0, 1)) / expected.norm(dim=(0, 1))
    assert apart.mean() < error
    assert apart.max() < 2 * error
