"""Training wide layers in ways that suit the bfloat16 kernel of Arm processors."""

from typing import Any

import torch
from torch import Tensor, nn

WIDE = 2048
"""From this many inputs or outputs on, transposing a factor first takes less time than the kernel loses without."""
WIDE_HEAD = 64


def _on_arm(x: Tensor) -> bool:
    """Whether `x` is being trained on through that kernel."""
    training = x.requires_grad and x.is_cpu and torch.is_autocast_enabled("cpu")
    return training and torch.backends.mkldnn.is_acl_available()


class _Product(torch.autograd.Function):
    """The kernel is half as fast again when both factors of a product hold its summed axis in consecutive memory."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        ctx.save_for_backward(x, weight)
        return nn.functional.linear(x, weight, bias)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        x, weight = ctx.saved_tensors
        rows = gradient.flatten(0, -2)
        columns = rows.T.contiguous()
        return (rows @ _by_columns(weight)).view(x.shape), columns @ _by_columns(x.flatten(0, -2)), columns.sum(1)


def _by_columns(matrix: Tensor) -> Tensor:
    return matrix.T.contiguous().T


class WideLinear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        if max(self.weight.shape) < WIDE or not _on_arm(input):
            return super().forward(input)
        return _Product.apply(*(each.bfloat16() for each in (input, self.weight, self.bias)))  # type: ignore[no-any-return]


def has_wide_heads(query: Tensor) -> bool:
    return query.shape[-1] >= WIDE_HEAD and _on_arm(query)


def attend_by_products(query: Tensor, answers: Tensor, mask: Tensor | None, causal: bool) -> Tensor:
    """torch's attention as two plain products, which in bfloat16 take half the time of its own float32 kernel."""
    keys, values = answers.unbind()
    scores = (query @ keys.mT).float() * query.shape[-1] ** -0.5
    if causal:
        mask = torch.ones(scores.shape[-2:], dtype=torch.bool).tril()
    if mask is not None:
        scores = scores.masked_fill(~mask, -torch.inf) if mask.dtype == torch.bool else scores + mask
    return torch.matmul(scores.softmax(-1), values)
