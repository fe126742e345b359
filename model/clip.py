"""The frozen text encoder: CLIP's text tower alone, through open_clip."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence

import torch
from safetensors import safe_open
from tqdm import tqdm

from limbwise.errors import LimbwiseError
from limbwise.model.config import TextConfig
from limbwise.model.hardware import autocast
from limbwise.model.text import TextBank

WEIGHTS = "open_clip_model.safetensors"
BATCH = 128


class TextEncoder:
    def __init__(self, config: TextConfig, device: torch.device) -> None:
        os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
        import open_clip
        from open_clip.model import _build_text_tower  # the public factory also builds the image tower, twice the size

        architecture, _, tag = config.encoder.partition("/")
        repository = open_clip.get_pretrained_cfg(architecture, tag).get("hf_hub", "").rstrip("/")
        sizes = open_clip.get_model_config(architecture) if repository else None
        if sizes is None or any(key.startswith("hf_") for key in sizes["text_cfg"]):
            raise LimbwiseError(f"open_clip has no CLIP model {config.encoder!r}; name one like {TextConfig.encoder}")
        with torch.device("meta"):
            tower = _build_text_tower(
                sizes["embed_dim"], sizes["text_cfg"] | {"output_tokens": True}, sizes.get("quick_gelu", False)
            )
        with safe_open(_weights_file(repository), "pt") as stored:
            prefix = "text." if sizes.get("custom_text") else ""
            tower.load_state_dict({key: stored.get_tensor(prefix + key) for key in tower.state_dict()}, assign=True)
        tower.attn_mask = tower.build_causal_mask()
        self.tower = tower.to(device, torch.float32).eval()
        self.tokenizer = open_clip.get_tokenizer(architecture)
        self.device, self.words_alone = device, config.words_alone
        self.limit: int = tower.context_length - 2
        """The most tokens in a text, between the start and end marks."""

    def count(self, text: str) -> int:
        return len(self.tokenizer.encode(text))

    def everyday_words(self) -> list[str]:
        """An even sample of the commonest whole words of CLIP's vocabulary, which is in order of frequency."""
        tokens = (self.tokenizer.decoder[index] for index in range(512, 9000))  # the first 512 are single bytes
        return [token.removesuffix("</w>") for token in tokens if re.fullmatch(r"[a-z]+</w>", token)][::5]

    def encode(self, texts: Sequence[str], bulk: bool = False) -> TextBank:
        """Features of each distinct text. Tokens past `limit` are cut.

        `bulk` is for a library's captions: the fastest precision, half-size features and a progress bar.
        """
        if not self.words_alone:
            return self._encode(texts, bulk)
        split = {text: re.findall(r"[^\W_]+(?:'\w+)?", text.lower())[: self.limit] or [text] for text in texts}
        words = [word for own in split.values() for word in own]
        bank = self._encode([*split, *words], bulk)
        lengths = torch.tensor([len(own) for own in split.values()])
        return TextBank(list(split), bank.sentences[bank.rows(words)], lengths, bank.sentences[bank.rows(split)])

    @torch.no_grad()
    def _encode(self, texts: Sequence[str], bulk: bool) -> TextBank:
        """One pass for each distinct text, among others of its exact length."""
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
