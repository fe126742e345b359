"""Which device to use, and which precision is fast on it."""

import torch

from limbwise.errors import LimbwiseError


def pick_device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    present = ["cpu", *(f"cuda:{index}" for index in range(torch.cuda.device_count()))]
    if ("cuda:0" if name == "cuda" else name) not in present:
        raise LimbwiseError(f"there is no device {name!r} here; choose from auto, {', '.join(present)}")
    return torch.device(name)


def uses_bfloat16(device: torch.device, precision: str = "auto") -> bool:
    """Emulated bfloat16 is far slower than float32, so for `auto` only real instructions count."""
    if precision != "auto":
        return precision == "bfloat16"
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    abilities = torch.cpu.get_capabilities()
    return any(map(abilities.get, ("bf16", "avx512_bf16", "amx_bf16"))) and torch.backends.mkldnn.is_available()


def autocast(device: torch.device, precision: str = "auto") -> torch.autocast:
    """Matrix products in bfloat16, where `uses_bfloat16` says so."""
    return torch.autocast(device.type, torch.bfloat16, enabled=uses_bfloat16(device, precision))
