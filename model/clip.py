"""The frozen text encoder: CLIP's text tower alone, on texts laid end to end with no padding."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, groupby

import torch
from safetensors import safe_open
from torch import Tensor, nn
from tqdm import tqdm

from limbwise.model.clip_files import open_clip_module, sizes_of, weights_file
from limbwise.model.config import TextConfig
from limbwise.model.hardware import autocast
from limbwise.model.kernels import Unfilled, pack, packs
from limbwise.model.layers import Block, attend
from limbwise.model.text import TextBank

TOKENS_AT_ONCE = 1024
REMEMBERED_WORDS = 10_000
QUICK_GELU = 1.702
"""OpenAI's activation is SiLU(1.702 x) / 1.702, so with the factor in the weights it is one operation."""
NAMES = {
    "norm": "ln_1",
    "out": "attn.out_proj",
    "feed_forward.0": "ln_2",
    "feed_forward.1": "mlp.c_fc",
    "feed_forward.3": "mlp.c_proj",
}
"""Of a block's layers: ours, and open_clip's."""


class Tower(nn.Module):
    tokens: Tensor
    positions: Tensor

    def __init__(self, config: TextConfig) -> None:
        super().__init__()
        sizes = sizes_of(config)
        width, heads, layers = (sizes["text_cfg"][name] for name in ("width", "heads", "layers"))
        quick, prefix = sizes.get("quick_gelu"), "text." if sizes.get("custom_text") else ""
        with Unfilled():
            self.blocks = nn.ModuleList(
                Block(width, heads, 4 * width, nn.SiLU if quick else nn.GELU) for _ in range(layers)
            )
            self.norm, self.project = nn.LayerNorm(width), nn.Linear(width, sizes["embed_dim"])
        with safe_open(weights_file(config), "pt") as file:

            def stored(name: str) -> Tensor:
                return file.get_tensor(prefix + name).float()  # type: ignore[no-any-return]

            self.register_buffer("tokens", stored("token_embedding.weight"), persistent=False)
            self.register_buffer("positions", stored("positional_embedding"), persistent=False)
            weights = {"project.weight": stored("text_projection").T, "project.bias": torch.zeros(sizes["embed_dim"])}
            for kind in ("weight", "bias"):
                weights[f"norm.{kind}"] = stored(f"ln_final.{kind}")
                for depth in range(layers):
                    theirs = f"transformer.resblocks.{depth}"
                    own = {ours: stored(f"{theirs}.{name}.{kind}") for ours, name in NAMES.items()}
                    own["query"], own["key_value"] = stored(f"{theirs}.attn.in_proj_{kind}").split([width, 2 * width])
                    if quick:
                        own["feed_forward.1"] = own["feed_forward.1"] * QUICK_GELU
                    if quick and kind == "weight":
                        own["feed_forward.3"] = own["feed_forward.3"] / QUICK_GELU
                    weights |= {f"blocks.{depth}.{name}.{kind}": value for name, value in own.items()}
        self.load_state_dict(weights, assign=True)

    def freeze(self, dtype: torch.dtype) -> "Tower":
        if packs(self.tokens.device, dtype):
            for block in self.blocks:
                assert isinstance(block, Block)
                block.pack(dtype)
            pack(self, torch.float32)
        return self.eval()

    def forward(self, texts: Sequence[Sequence[int]], words: bool) -> tuple[Tensor, Tensor]:
        """Each text's sentence feature, and with `words` that of every token but the start marks.

        Texts of one length attend in one operation if they come together.
        """
        device = self.tokens.device
        ids = torch.tensor([token for text in texts for token in text], device=device)
        places = torch.tensor([place for text in texts for place in range(len(text))], device=device)
        ends = (places == 0).roll(-1)
        runs = [(len(list(run)), length) for length, run in groupby(map(len, texts))]
        sizes = [count * length for count, length in runs]
        x = (self.tokens[ids] + self.positions[places])[None]
        for block in self.blocks:
            assert isinstance(block, Block)
            query, answers = block.ask(x)
            found = [
                attend(asks.unflatten(-2, run), own.unflatten(-2, run), None, True).flatten(1, 2)
                for run, asks, own in zip(runs, query[0].split(sizes, -2), answers[:, 0].split(sizes, -2), strict=True)
            ]
            attended = torch.cat(found, 1)[None]
            if block is self.blocks[-1] and not words:  # only the end marks are read
                return self.project(self.norm(block.respond(x[:, ends], attended[:, :, ends])[0])), x[0, :0]
            x = block.respond(x, attended)
        x = self.norm(x[0])
        return self.project(x[ends]), x[places > 0]


class TextEncoder:
    def __init__(self, config: TextConfig, device: torch.device, *, exact: bool = False) -> None:
        """Unless `exact`, it multiplies in bfloat16 wherever a text's features are then the same in any batch."""
        self.config, self.device = config, device
        lowered = not exact and packs(device, torch.bfloat16)
        self.tower = Tower(config).to(device).freeze(torch.bfloat16 if lowered else torch.float32)
        self.limit = len(self.tower.positions) - 2
        """The most tokens in a text, between the start and end marks."""
        self.tokenizer = open_clip_module("tokenizer").SimpleTokenizer()
        self._ids = lru_cache(1024)(self.tokenizer.encode)  # a prompt is counted, and then encoded
        self._words: dict[str, Tensor] = {}
        """The features of words that earlier prompts held."""

    def count(self, text: str) -> int:
        return len(self._ids(text))

    def everyday_words(self) -> list[str]:
        """An even sample of the commonest whole words of CLIP's vocabulary, which is in order of frequency."""
        tokens = (self.tokenizer.decoder[index] for index in range(512, 9000))  # the first 512 are single bytes
        return [token.removesuffix("</w>") for token in tokens if re.fullmatch(r"[a-z]+</w>", token)][::5]

    def encode(self, texts: Sequence[str], bulk: bool = False) -> TextBank:
        """Features of each distinct text. Tokens past `limit` are cut.

        `bulk` is for a library's captions: the fastest precision, half-size features and a progress bar.
        """
        if not self.config.words_alone:
            return self._encode(texts, bulk)
        split = {text: re.findall(r"[^\W_]+(?:'\w+)?", text.lower())[: self.limit] or [text] for text in texts}
        words = [word for own in split.values() for word in own]
        if len(self._words) > REMEMBERED_WORDS:
            self._words = {}
        known = {} if bulk else self._words
        rows = {word: row for row, word in enumerate(dict.fromkeys(words))}
        new = [word for word in rows if word not in known]
        bank = self._encode([*split, *new], bulk)
        known.update(zip(new, bank.sentences[bank.rows(new)], strict=True))
        lengths = torch.tensor([len(own) for own in split.values()])
        features, order = torch.stack([known[word] for word in rows]), torch.tensor([rows[word] for word in words])
        return TextBank(list(split), features, order, lengths, bank.sentences[bank.rows(split)])

    @torch.no_grad()
    def _encode(self, texts: Sequence[str], bulk: bool) -> TextBank:
        start, end = self.tokenizer.sot_token_id, self.tokenizer.eot_token_id
        ids = {text: [start, *self._ids(text)[: self.limit], end] for text in dict.fromkeys(texts)}
        ordered = sorted(ids, key=lambda text: len(ids[text]))
        batches = list(_batches([ids[text] for text in ordered]))
        dtype, words, sentences = torch.float16 if bulk else torch.float32, [], []
        for batch in tqdm(batches, desc="CLIP", unit="batch", mininterval=1) if bulk else batches:
            with autocast(self.device, "auto" if bulk else "float32"):
                sentence, tokens = self.tower(batch, not self.config.words_alone)
            sentences.append(sentence.to("cpu", dtype))
            words.append(tokens.to("cpu", dtype))
        lengths = torch.tensor([len(ids[text]) - 1 for text in ordered])  # the start mark is the same in every text
        features = torch.cat(words)
        return TextBank(ordered, features, torch.arange(len(features)), lengths, torch.cat(sentences))


def _batches(texts: Sequence[list[int]]) -> Iterator[list[list[int]]]:
    starts = accumulate(map(len, texts), initial=0)
    for _, batch in groupby(zip(texts, starts, strict=False), lambda pair: pair[1] // TOKENS_AT_ONCE):
        yield [text for text, _ in batch]
