"""What open_clip knows of a CLIP model: its sizes, its vocabulary and where its weights are."""

import json
import os
import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from types import ModuleType
from typing import Any

from limbwise.errors import LimbwiseError
from limbwise.model.config import TextConfig

WEIGHTS = "open_clip_model.safetensors"
PLAIN = {"context_length", "vocab_size", "width", "heads", "layers"}
"""A text tower with any other setting is not built as OpenAI's is."""


def open_clip_module(name: str) -> ModuleType:
    """A module of open_clip, without the package's own imports: torchvision and timm take longer than torch does."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    bare = ModuleSpec("_open_clip", None)
    bare.submodule_search_locations = [str(_package())]
    sys.modules.setdefault(bare.name, module_from_spec(bare))
    return import_module(f"{bare.name}.{name}")


def sizes_of(config: TextConfig) -> dict[str, Any]:
    architecture = config.encoder.partition("/")[0]
    if _repository(config):
        sizes: dict[str, Any] = json.loads((_package() / f"model_configs/{architecture}.json").read_bytes())
        if sizes["text_cfg"].keys() == PLAIN:
            return sizes
    raise LimbwiseError(
        f"open_clip has no CLIP model {config.encoder!r} with a text tower like OpenAI's; "
        f"name one like {TextConfig.encoder}"
    )


def weights_file(config: TextConfig) -> str:
    """The network is used only when the weights are not cached."""
    if cached := _cached(config):
        return cached
    from huggingface_hub import hf_hub_download

    repository = _repository(config)
    try:
        return hf_hub_download(repository, WEIGHTS)
    except Exception as error:  # the hub's client raises unrelated types for each way in which a network fails
        raise LimbwiseError(
            f"CLIP's weights ({repository}) are not cached and could not be downloaded ({type(error).__name__}); "
            "connect to huggingface.co once, or set HF_HOME to a copy of another machine's cache"
        ) from error


def revision(config: TextConfig) -> str | None:
    """The commit of the weights' repository on Hugging Face that this machine has cached."""
    cached = _cached(config)
    return Path(cached).parent.name if cached else None


def _package() -> Path:
    spec = find_spec("open_clip")
    assert spec and spec.origin
    return Path(spec.origin).parent


def _repository(config: TextConfig) -> str:
    architecture, _, tag = config.encoder.partition("/")
    return str(open_clip_module("pretrained").get_pretrained_cfg(architecture, tag).get("hf_hub", "")).rstrip("/")


def _cached(config: TextConfig) -> str | None:
    repository = _repository(config)
    from huggingface_hub import try_to_load_from_cache  # only now, with its telemetry off

    cached = try_to_load_from_cache(repository, WEIGHTS) if repository else None
    return cached if isinstance(cached, str) else None
