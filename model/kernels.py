"""Faster forms of torch's operations on a CPU."""

from collections.abc import Callable
from functools import cache
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from limbwise.model.hardware import uses_bfloat16


class Unfilled(TorchFunctionMode):
    """Within it, new layers skip their random weights, which take seconds at a large size and are about to be replaced.

    The `meta` device would too, but its first use imports torch's compiler.
    """

    def __torch_function__(self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return kwargs["tensor"] if func is nn.init.kaiming_uniform_ else func(*args, **kwargs or {})


class Packed(nn.Module):
    """Frozen `Linear` layers side by side, with their weights in the order in which oneDNN's kernel reads them.

    `Linear` puts them in that order on every call, which for a few rows takes longer than the product.
    """

    def __init__(self, *layers: nn.Module, dtype: torch.dtype) -> None:
        super().__init__()
        weight, self.bias = (
            torch.cat([layer.get_parameter(name).detach().to(dtype) for layer in layers]) for name in ("weight", "bias")
        )
        self.packed = torch.ops.mkldnn._reorder_linear_weight(weight, None)

    def forward(self, x: Tensor) -> Tensor:
        x = x.to(self.bias.dtype).contiguous()
        if not x.numel():
            return x.new_empty(*x.shape[:-1], len(self.bias))
        # No activation is fused in: with one, oneDNN falls back to a kernel that is a thousand times slower.
        return torch.ops.mkldnn._linear_pointwise.default(x, self.packed, self.bias, "none", [], "")  # type: ignore[no-any-return]


def pack(network: nn.Module, dtype: torch.dtype) -> None:
    """Make each `Linear` within `network` a `Packed`, for good."""
    for name, child in network.named_children():
        if isinstance(child, nn.Linear):
            network.add_module(name, Packed(child, dtype=dtype))
        else:
            pack(child, dtype)


@cache
def packs(device: torch.device, dtype: torch.dtype) -> bool:
    """Whether `Packed` is fast here, and gives a row the same bits whatever rows go with it.

    Without that, rounding to bfloat16 would magnify a last bit until a batch changed which index is drawn. It is known
    only of Arm's kernels, and is tried on sums that cancel, of which nothing is left but the order of adding.
    """
    if device.type != "cpu" or not torch.backends.mkldnn.is_acl_available():
        return False
    if dtype == torch.bfloat16 and not uses_bfloat16(device):
        return False
    weight, rows = torch.randn(2, 80, 2048, generator=torch.Generator().manual_seed(0))
    weight, rows = torch.cat([weight, -weight.flip(1)], 1), torch.cat([rows, rows.flip(1)], 1)
    layer = nn.ParameterDict({"weight": weight, "bias": torch.zeros(len(weight))})
    packed = Packed(layer, dtype=dtype)
    together = packed(rows)
    return all(torch.equal(packed(rows[:count]), together[:count]) for count in (1, 2, 5, 32))


class _Rectify(torch.autograd.Function):
    """A bfloat16 number has the sign of its bits as an integer, and integers are compared 8 times as fast."""

    @staticmethod
    def forward(ctx: Any, x: Tensor) -> Tensor:
        rectified = x.view(torch.int16).relu().view(x.dtype)
        ctx.save_for_backward(rectified)
        return rectified

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:  # type: ignore[override]
        bits = gradient.contiguous().view(torch.int16), ctx.saved_tensors[0].view(torch.int16)
        passed: Tensor = torch.ops.aten.threshold_backward(*bits, 0)
        return passed.view(gradient.dtype)


def relu(x: Tensor) -> Tensor:
    if x.dtype == torch.bfloat16 and x.is_cpu and x.numel() > 2**14:
        return _Rectify.apply(x)  # type: ignore[no-any-return]
    return x.relu()


class ReLU(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return relu(x)
