"""What the processor can do at best: large matrix products, and reading memory."""

from dataclasses import dataclass
from functools import cache

import torch

from benchmarks.speed.inputs import Inputs
from benchmarks.speed.measure import row, table, timed
from limbwise.model.hardware import uses_bfloat16

SIDE = 2048


@dataclass(frozen=True)
class Limits:
    float32: float
    """Operations a second."""
    bfloat16: float | None
    reading: float
    """Bytes a second."""

    @property
    def fastest(self) -> float:
        return self.bfloat16 or self.float32


@cache
def limits() -> Limits:
    def products(dtype: torch.dtype) -> float:
        matrix = torch.randn(SIDE, SIDE).to(dtype)
        return 2 * SIDE**3 / timed(lambda: matrix @ matrix).seconds

    values = torch.ones(2**27)  # far more than a processor's caches hold
    bfloat16 = products(torch.bfloat16) if uses_bfloat16(torch.device("cpu")) else None
    return Limits(products(torch.float32), bfloat16, values.nbytes / timed(values.sum, 5).seconds)


def run(_: Inputs) -> None:
    found = limits()
    table(f"The machine, with {torch.get_num_threads()} threads", "Limit", "Measured")
    row("Matrix products, float32", f"{found.float32 / 1e9:.0f} GFLOP/s")
    row("Matrix products, bfloat16", f"{found.bfloat16 / 1e9:.0f} GFLOP/s" if found.bfloat16 else "no fast bfloat16")
    row("Reading memory", f"{found.reading / 1e9:.0f} GB/s")
