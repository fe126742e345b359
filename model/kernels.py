"""Faster forms of torch's operations on a CPU."""

from collections.abc import Callable
from functools import cache
from typing import Any

import torch
from torch import Tensor, nn
from torch.backends import kleidiai
from torch.overrides import TorchFunctionMode

from limbwise.model.hardware import uses_bfloat16

FEW_WEIGHTS = 100_000


class Unfilled(TorchFunctionMode):
    """Within it, new layers skip their random weights, which take seconds at a large size and are about to be replaced.

    The `meta` device would too, but its first use imports torch's compiler.
    """

    def __torch_function__(self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return kwargs["tensor"] if func is nn.init.kaiming_uniform_ else func(*args, **kwargs or {})


class _Floats(nn.Module):
    """Weights in the order in which oneDNN's kernel reads them.

    `Linear` puts them in that order on every call, which for a few rows takes longer than the product.
    """

    def __init__(self, weight: Tensor, bias: Tensor, dtype: torch.dtype) -> None:
        super().__init__()
        self.packed, self.bias = torch.ops.mkldnn._reorder_linear_weight(weight.to(dtype), None), bias.to(dtype)

    def forward(self, x: Tensor) -> Tensor:
        x = x.to(self.bias.dtype).contiguous()
        if not x.numel():
            return x.new_empty(*x.shape[:-1], len(self.bias))
        # No activation is fused in: with one, oneDNN falls back to a kernel that is a thousand times slower.
        return torch.ops.mkldnn._linear_pointwise.default(x, self.packed, self.bias, "none", [], "")  # type: ignore[no-any-return]


class _Few(nn.Module):
    """A small layer through plain BLAS, which is done before oneDNN has found its kernel."""

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        super().__init__()
        self.columns, self.bias = weight.T.contiguous(), bias

    def forward(self, x: Tensor) -> Tensor:
        rows = x.reshape(-1, x.shape[-1]).float()
        if len(rows) == 1:  # BLAS would add a lone row up in another order
            return self.forward(torch.stack([x, x]))[0]
        return torch.addmm(self.bias, rows, self.columns).view(*x.shape[:-1], len(self.bias))


class _Bytes(nn.Module):
    """8-bit weights, for KleidiAI's kernel, which rounds each row of its input to 8 bits on that row's own scale.

    That kernel reads 4-bit weights, which are too coarse; so each output is the sum of two, for a byte's two halves.
    """

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        super().__init__()
        self.outputs, self.inputs = weight.shape
        step = weight.abs().amax(1).clamp_min(1e-12) / 119
        levels = (weight / step[:, None]).add_(136.5).to(torch.uint8)  # each half is stored with 8 added: 16 * 8 + 8
        even, odd = levels[:, ::2].contiguous(), levels[:, 1::2].contiguous()  # they share a stored byte
        halves = torch.cat([odd & 240 | even >> 4, odd << 4 | even & 15])
        self.sizes = self.inputs, self.inputs, 2 * self.outputs
        self.packed = torch._dyn_quant_pack_4bit_weight(
            halves, torch.cat([16 * step, step]), torch.cat([bias, torch.zeros_like(bias)]), *self.sizes
        )

    def forward(self, x: Tensor) -> Tensor:
        rows = x.reshape(-1, self.inputs).float().contiguous()
        high, low = torch._dyn_quant_matmul_4bit(rows, self.packed, *self.sizes).view(*x.shape[:-1], -1).chunk(2, -1)
        return high + low


def packed(*layers: nn.Module, dtype: torch.dtype) -> nn.Module:
    """`Linear` layers side by side, frozen, multiplying in float32, bfloat16 or int8."""
    weight, bias = (torch.cat([layer.get_parameter(name).detach() for layer in layers]) for name in ("weight", "bias"))
    if dtype == torch.float32 and weight.numel() <= FEW_WEIGHTS and _few_is_steady():
        return _Few(weight, bias)
    return _Bytes(weight, bias) if dtype == torch.int8 else _Floats(weight, bias, dtype)


def pack(network: nn.Module, dtype: torch.dtype) -> None:
    """Make each `Linear` within `network` a `packed` one, for good."""
    for name, child in network.named_children():
        if isinstance(child, nn.Linear):
            network.add_module(name, packed(child, dtype=dtype))
        else:
            pack(child, dtype)


@cache
def packs(device: torch.device, dtype: torch.dtype) -> bool:
    """Whether a `packed` layer is fast here, and gives a row the same bits whatever rows go with it.

    Without that, rounding to fewer bits would magnify a last bit until a batch changed which index is drawn. It is
    known only of Arm's kernels.
    """
    if device.type != "cpu" or not torch.backends.mkldnn.is_acl_available():
        return False
    if dtype == torch.bfloat16 and not uses_bfloat16(device):
        return False
    if dtype == torch.int8 and not (kleidiai.is_available() and torch.cpu.get_capabilities().get("i8mm")):
        return False
    return _steady(lambda weight, bias: packed(nn.ParameterDict({"weight": weight, "bias": bias}), dtype=dtype), 2048)


@cache
def _few_is_steady() -> bool:
    return _steady(_Few, 192)


def _steady(make: Callable[[Tensor, Tensor], nn.Module], half_width: int) -> bool:
    """Whether a row's result is its own, tried on sums that cancel: nothing is left of them but the order of adding."""
    weight, rows = torch.randn(2, 80, half_width, generator=torch.Generator().manual_seed(0))
    weight = torch.cat([torch.cat([weight, -weight.flip(1)], 1), weight.repeat(1, 2)])  # and on plain sums
    rows = torch.cat([rows, rows.flip(1)], 1)
    layer = make(weight, weight[:, 0] * 1e-6)
    together = layer(rows)
    return all(torch.equal(layer(rows[:count]), together[:count]) for count in (1, 2, 5, 32))


class _Rectify(torch.autograd.Function):
    """A bfloat16 number has the sign of its bits as an integer, and integers are compared 8 times as fast."""

    @staticmethod
    def forward(ctx: Any, x: Tensor) -> Tensor:
        rectified = x.view(torch.int16).relu().view(x.dtype)
        ctx.save_for_backward(rectified)
        return rectified

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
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
