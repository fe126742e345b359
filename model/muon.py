"""Muon (Jordan et al., 2024): momentum with an orthogonal update, which learns rare movements far sooner."""

from collections.abc import Sequence

import torch
from torch import Tensor

MOMENTUM = 0.95
ITERATIONS = 4
QUINTIC = 3.4445, -4.7750, 2.0315
"""Newton-Schulz coefficients that raise small singular values the fastest, leaving all of them near 1."""


class Muon(torch.optim.Optimizer):
    """For weight matrices, with updates as large as AdamW's at the same learning rate.

    PyTorch's own always iterates in bfloat16, through an operation that is several times slower on a CPU.
    """

    def __init__(self, matrices: Sequence[Tensor], weight_decay: float, dtype: torch.dtype) -> None:
        super().__init__(matrices, {"lr": 0.0, "weight_decay": weight_decay})
        self.dtype = dtype

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for matrix in group["params"]:
                if matrix.grad is None:
                    continue
                state = self.state[matrix]
                if not state:
                    state["average"] = torch.zeros_like(matrix)
                ahead = matrix.grad.lerp(state["average"].lerp_(matrix.grad, 1 - MOMENTUM), MOMENTUM)
                matrix.mul_(1 - group["lr"] * group["weight_decay"])
                matrix.sub_(orthogonalised(ahead, self.dtype), alpha=0.2 * max(matrix.shape) ** 0.5 * group["lr"])


def orthogonalised(matrix: Tensor, dtype: torch.dtype) -> Tensor:
    """The matrix with the same singular vectors, and singular values near 1."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalised(matrix.T, dtype).T
    a, b, c = QUINTIC
    x = (matrix / torch.linalg.vector_norm(matrix).clamp_min(1e-12)).to(dtype).contiguous()
    for _ in range(ITERATIONS):
        gram = x @ x.T
        x = ((gram @ gram).mul_(c).add_(gram, alpha=b) @ x).add_(x, alpha=a)
    return x
