"""The frozen text encoder: CLIP's text tower alone, through open_clip."""

import os
from collections import defaultdict
from collections.abc import Sequence

import torch
from safetensors import safe_open
from tqdm import tqdm

from limbwise.errors import LimbwiseError
from limbwise.model.hardware import autocast
from limbwise.model.text import TextBank

WEIGHTS = "open_clip_model.safetensors"
BATCH = 128


class TextEncoder:
    def __init__(self, name: str, device: torch.device) -> None:
        """`name` is an open_clip architecture and its pretrained tag, with a slash between."""
        os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
        import open_clip
        from open_clip.model import _build_text_tower  # the public factory also builds the image tower, twice the size

        architecture, _, tag = name.partition("/")
        repository = open_clip.get_pretrained_cfg(architecture, tag).get("hf_hub", "").rstrip("/")
        config = open_clip.get_model_config(architecture) if repository else None
        if config is None or any(key.startswith("hf_") for key in config["text_cfg"]):
            raise LimbwiseError(f"{name!r} is no CLIP model of open_clip's; name one like ViT-B-32-quickgelu/openai")
        with torch.device("meta"):
            tower = _build_text_tower(
                config["embed_dim"], config["text_cfg"] | {"output_tokens": True}, config.get("quick_gelu", False)
            )
        with safe_open(_weights_file(repository), "pt") as stored:
            prefix = "text." if config.get("custom_text") else ""
            tower.load_state_dict({key: stored.get_tensor(prefix + key) for key in tower.state_dict()}, assign=True)
        tower.attn_mask = tower.build_causal_mask()
        self.tower = tower.to(device, torch.float32).eval()
        self.tokenizer = open_clip.get_tokenizer(architecture)
        self.device = device
        self.limit: int = tower.context_length - 2
        """The most tokens in a text, between the start and end marks."""

    def count(self, text: str) -> int:
        return len(self.tokenizer.encode(text))

    @torch.no_grad()
    def encode(self, texts: Sequence[str], bulk: bool = False) -> TextBank:
        """One pass for each distinct text, among others of its exact length. Tokens past `limit` are cut.

        `bulk` is for a library's captions: the fastest precision, half-size features and a progress bar.
        """
        dtype = torch.float16 if bulk else torch.float32
        groups: dict[int, dict[str, list[int]]] = defaultdict(dict)
        for text in dict.fromkeys(texts):
            ids = [self.tokenizer.sot_token_id, *self.tokenizer.encode(text)[: self.limit], self.tokenizer.eot_token_id]
            groups[len(ids)][text] = ids
        batches = [batch for group in groups.values() for batch in torch.tensor(list(group.values())).split(BATCH)]
        words, sentences = [], []
        for batch in tqdm(batches, desc="CLIP", unit="batch", mininterval=1, disable=not bulk):
            with autocast(self.device, "auto" if bulk else "float32"):
                sentence, tokens = self.tower(batch.to(self.device))
            sentences.append(sentence.to("cpu", dtype))
            words.append(tokens[:, 1:].flatten(0, 1).to("cpu", dtype))  # the start mark is the same in every text
        lengths = torch.tensor([length - 1 for length, group in groups.items() for _ in group])
        ordered = [text for group in groups.values() for text in group]
        return TextBank(ordered, torch.cat(words), lengths, torch.cat(sentences))


def _weights_file(repository: str) -> str:
    """The network is used only when the weights are not cached."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    cached = try_to_load_from_cache(repository, WEIGHTS)
    if isinstance(cached, str):
        return cached
    try:
        return hf_hub_download(repository, WEIGHTS)
    except Exception as error:  # the hub's client raises unrelated types for each way in which a network fails
        raise LimbwiseError(
            f"CLIP's weights ({repository}) are not cached and could not be downloaded ({type(error).__name__}); "
            "connect to huggingface.co once, or set HF_HOME to a copy of another machine's cache"
        ) from error
