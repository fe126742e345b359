"""A `Linear` whose backward pass suits the bfloat16 kernel of Arm processors."""

from typing import Any

import torch
from torch import Tensor, nn

WIDE = 2048
"""From this many inputs or outputs on, transposing a factor first takes less time than the kernel loses without."""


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
        return (rows @ weight.T.contiguous().T).view(x.shape), columns @ x.flatten(0, -2), columns.sum(1)


class WideLinear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        suits = self.training and max(self.weight.shape) >= WIDE and input.is_cpu and torch.is_autocast_enabled("cpu")
        if not (suits and torch.backends.mkldnn.is_acl_available()):
            return super().forward(input)
        return _Product.apply(*(each.bfloat16() for each in (input, self.weight, self.bias)))  # type: ignore[no-any-return]
