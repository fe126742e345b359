"""Muon (Jordan et al., 2024): momentum with an orthogonal update, which learns rare movements far sooner."""

from collections import defaultdict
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
            alike = defaultdict(list)  # matrices of one shape go through as one batch, which keeps every core busy
            for matrix in group["params"]:
                if matrix.grad is not None:
                    alike[matrix.shape].append(matrix)
            for shape, matrices in alike.items():
                updates = orthogonalised(torch.stack([self._ahead(matrix) for matrix in matrices]), self.dtype)
                for matrix, update in zip(matrices, updates, strict=True):
                    matrix.mul_(1 - group["lr"] * group["weight_decay"])
                    matrix.sub_(update, alpha=0.2 * max(shape) ** 0.5 * group["lr"])

    def _ahead(self, matrix: Tensor) -> Tensor:
        """The gradient with Nesterov's momentum."""
        assert matrix.grad is not None
        state = self.state[matrix]
        if not state:
            state["average"] = torch.zeros_like(matrix)
        return matrix.grad.lerp(state["average"].lerp_(matrix.grad, 1 - MOMENTUM), MOMENTUM)


def orthogonalised(matrices: Tensor, dtype: torch.dtype) -> Tensor:
    """[batch, rows, columns] with the same singular vectors, and singular values near 1."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalised(matrices.mT, dtype).mT
    a, b, c = QUINTIC
    x: Tensor = (matrices / torch.linalg.matrix_norm(matrices, keepdim=True).clamp_min(1e-12)).to(dtype).contiguous()
    for _ in range(ITERATIONS):
        gram = x @ x.mT
        x = ((gram @ gram).mul_(c).add_(gram, alpha=b) @ x).add_(x, alpha=a)
    return x
