"""The one attention block and the one temporal convolution. Tensors are [batch, length, width]."""

from contextlib import nullcontext
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from limbwise.model.kernels import ReLU, pack, packed, relu
from limbwise.model.wide import WideLinear, attend_by_products, has_wide_heads


@dataclass
class Cache:
    """One block's keys and values [2, batch, heads, length, width / heads], kept between decoding steps."""

    capacity: int
    stored: Tensor | None = None
    length: int = 0

    def append(self, new: Tensor) -> Tensor:
        if self.stored is None:
            self.stored = new.new_empty(*new.shape[:3], self.capacity, new.shape[4])
        start, self.length = self.length, self.length + new.shape[3]
        self.stored[:, :, :, start : self.length] = new
        return self.stored[:, :, :, : self.length]

    def keep(self, rows: Tensor) -> None:
        if self.stored is not None:
            self.stored = self.stored[:, rows]


class Unpadded:
    """Rows' real positions laid end to end, [1, positions, width], so that no product is spent on padding."""

    def __init__(self, real: Tensor | None = None) -> None:
        """`real` is [batch, length]. Without it, rows stay as they are."""
        self.shape = None if real is None else real.shape
        if real is not None:
            self.places, self.sources = real.flatten().nonzero()[:, 0], (real.flatten().cumsum(0) - 1).clamp_min(0)

    def gather(self, x: Tensor) -> Tensor:
        return x if self.shape is None else x.flatten(0, 1).index_select(0, self.places)[None]

    def spread(self, x: Tensor) -> Tensor:
        """Back to [batch, length, width]. The padding repeats what comes before it."""
        return x if self.shape is None else x[0].index_select(0, self.sources).view(*self.shape, -1)


PADDED = Unpadded()


class Block(nn.Module):
    """softmax(QKᵀ / √d + M) V for each head, then a feed-forward layer; both residual, with the norm first."""

    def __init__(self, width: int, heads: int, feed_forward: int, activation: type[nn.Module] = ReLU) -> None:
        super().__init__()
        self.heads = heads
        self.norm = nn.LayerNorm(width)
        self.query = nn.Linear(width, width)
        self.key_value = WideLinear(width, 2 * width)
        self.out = nn.Linear(width, width)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width), WideLinear(width, feed_forward), activation(), WideLinear(feed_forward, width)
        )
        self.together: nn.Module | None = None
        """Queries, keys and values in one product."""
        self.uncached_dtype = torch.float32

    def pack(self, dtype: torch.dtype, *, cross: bool = False) -> None:
        """Freeze it for speed, and so that a row's result is the same to the last bit in any batch."""
        if not cross:
            self.together = packed(self.query, self.key_value, dtype=dtype)
            del self.query, self.key_value
        pack(self, dtype)
        self.uncached_dtype = torch.float64  # padding changes the order of a sum, and so a float32's last bit

    def answers(self, source: Tensor) -> Tensor:
        """Keys and values [2, batch, heads, length, width / heads] of what is attended to."""
        return self._by_head(self.key_value(source), 2)

    def ask(self, x: Tensor, answers: Tensor | None = None, rows: Unpadded = PADDED) -> tuple[Tensor, Tensor]:
        """Queries [batch, heads, length, width / heads], and `answers` or else those of `x` itself."""
        normed = self.norm(x)
        if self.together is not None:
            projected = self._by_head(rows.spread(self.together(normed)).float(), 3)
            return projected[0], projected[1:]
        if answers is None:
            answers = self._by_head(rows.spread(self.key_value(normed)), 2)
        return rows.spread(self.query(normed)).unflatten(-1, (self.heads, -1)).transpose(1, 2), answers

    def respond(self, x: Tensor, attended: Tensor, rows: Unpadded = PADDED, means: Tensor | None = None) -> Tensor:
        """`x` with what its queries found, [batch, heads, length, width / heads], and then fed forward.

        `means` [count, length] asks only for those weighted means of the result, which the last product then works on.
        """
        x = x + self.out(rows.gather(attended.transpose(1, 2).flatten(2)))
        if means is None:
            return x + self.feed_forward(x)  # type: ignore[no-any-return]
        return means @ x + self.feed_forward[-1](means @ self.feed_forward[:-1](x))  # type: ignore[no-any-return]

    def forward(
        self,
        x: Tensor,
        mask: Tensor | None = None,
        *,
        answers: Tensor | None = None,
        causal: bool = False,
        cache: Cache | None = None,
        rows: Unpadded = PADDED,
    ) -> Tensor:
        """Self-attention, or cross-attention to `answers`.

        `mask` broadcasts to [batch, heads, queries, keys]: true or 0 where attention is allowed, else false or -inf.
        A cache is filled by its first call, and takes one position at a time after that.
        `x` and the result are laid out as `rows` says.
        """
        query, answers = self.ask(x, answers, rows)
        if cache is None:
            return self.respond(x, attend(query, answers, mask, causal, self.uncached_dtype), rows)
        causal = causal and cache.length == 0
        return self.respond(x, attend(query, cache.append(answers), mask, causal), rows)

    def _by_head(self, projected: Tensor, parts: int) -> Tensor:
        return projected.view(*projected.shape[:2], parts, self.heads, -1).permute(2, 0, 3, 1, 4)


def attend(
    query: Tensor, answers: Tensor, mask: Tensor | None, causal: bool, dtype: torch.dtype = torch.float32
) -> Tensor:
    """On a CPU it works in `dtype`: torch's bfloat16 kernel trains 20 times slower."""
    if has_wide_heads(query):
        return attend_by_products(query, answers, mask, causal)
    if query.is_cpu:
        query, answers = query.to(dtype), answers.to(dtype)
    with torch.autocast("cpu", enabled=False) if torch.is_autocast_enabled("cpu") else nullcontext():
        keys, values = answers.unbind()
        return functional.scaled_dot_product_attention(query, keys, values, mask, is_causal=causal)


class Convolution(nn.Module):
    """A zero-padded convolution over time, as a `Linear` over stacked neighbours.

    On a CPU `Conv1d` has no fast bfloat16 kernel, and `Linear` has. With a stride, the kernel is two strides long.
    """

    def __init__(self, inputs: int, outputs: int, *, stride: int = 1, dilation: int = 1) -> None:
        super().__init__()
        self.stride, self.dilation = stride, dilation
        self.linear = nn.Linear(inputs * (3 if stride == 1 else 2 * stride), outputs)

    def forward(self, x: Tensor, lengths: Tensor | None = None) -> Tensor:
        """Positions past a row's length are read as zeros, so that a row's result is the same in any batch."""
        if lengths is not None:
            x = x * length_mask(lengths, x.shape[1])[..., None]
        if self.stride == 1:
            padded = functional.pad(x, (0, 0, self.dilation, self.dilation))
            neighbours = [padded[:, : x.shape[1]], x, padded[:, 2 * self.dilation :]]
        else:
            before = self.stride // 2
            padded = functional.pad(x, (0, 0, before, self.stride - before))
            groups = padded.unflatten(1, (-1, self.stride)).flatten(2)
            neighbours = [groups[:, :-1], groups[:, 1:]]
        return self.linear(torch.cat(neighbours, -1))  # type: ignore[no-any-return]


class ResidualStack(nn.Module):
    """Residual blocks whose dilation grows from each to the next."""

    def __init__(self, width: int, blocks: int, growth: int) -> None:
        super().__init__()
        self.wide = nn.ModuleList(Convolution(width, width, dilation=growth**index) for index in range(blocks))
        self.narrow = nn.ModuleList(nn.Linear(width, width) for _ in range(blocks))

    def forward(self, x: Tensor, lengths: Tensor | None = None) -> Tensor:
        for wide, narrow in zip(self.wide, self.narrow, strict=True):
            x = x + narrow(relu(wide(x, lengths)))
        return x


def length_mask(lengths: Tensor, longest: int) -> Tensor:
    """[batch, longest]: true within each row's length."""
    return torch.arange(longest, device=lengths.device) < lengths[:, None]
