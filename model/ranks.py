"""Working as one of several processes under torchrun. Outside a process group there is one rank, number 0."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch
from torch import Tensor, distributed


@contextmanager
def joined(device: torch.device, meeting: Path | None = None) -> Iterator[None]:
    """Be in the group of torchrun's processes, each with its own GPU if `device` is CUDA.

    They find each other through torchrun's store, or through `meeting`, a new file that all of them can reach.
    """
    if device.type == "cuda":
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    backend = "nccl" if device.type == "cuda" else "gloo"
    own, size = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
    store = distributed.FileStore(str(meeting), size) if meeting else None  # type: ignore[attr-defined]
    distributed.init_process_group(backend, store=store, rank=own, world_size=size)
    yield
    distributed.barrier()  # none leaves while another may still be reading from it
    distributed.destroy_process_group()


def rank() -> int:
    return distributed.get_rank() if distributed.is_initialized() else 0


def count() -> int:
    return distributed.get_world_size() if distributed.is_initialized() else 1


def averaged(*tensors: Tensor) -> list[Tensor]:
    """Each tensor's mean over the ranks, the same to the bit on all of them, in one exchange."""
    if count() == 1:
        return list(tensors)
    flat = torch.cat([tensor.flatten() for tensor in tensors])
    distributed.all_reduce(flat)
    parts = (flat / count()).split([tensor.numel() for tensor in tensors])
    return [part.view_as(tensor) for part, tensor in zip(parts, tensors, strict=True)]
