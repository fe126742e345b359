"""Generation written plainly on the same networks: float32, one prompt at a time, no cache, CLIP padded to 77."""

import logging
from functools import cache
from pathlib import Path

import open_clip
import torch

from limbwise.folder import load_tokeniser
from limbwise.generator_part import load_generator
from limbwise.model.generator import without_text
from limbwise.model.text import Text


@cache
def _clip() -> torch.nn.Module:
    logging.disable(logging.WARNING)  # that no weights are loaded
    clip = open_clip.create_model("ViT-B-32-quickgelu").eval()  # random weights take as long
    del clip.visual
    return clip


class Baseline:
    """It does less than Limbwise: CLIP reads no word alone, and the features are not made into a motion."""

    def __init__(self, folder: Path) -> None:
        self.tokeniser, _ = load_tokeniser(folder)
        self.generator, _ = load_generator(folder, self.tokeniser)

    @torch.no_grad()
    def generate(self, prompt: str, tokens: int) -> torch.Tensor:
        generator, config = self.generator, self.generator.config
        ids = open_clip.tokenize([prompt])
        sentence = _clip().encode_text(ids)
        text = generator.standardise(Text(sentence[:, None].expand(-1, ids.shape[1], -1), ids > 0, sentence))
        copies = 1 if config.guidance == 1 else 2
        text = without_text(Text(*(torch.cat([part] * copies) for part in text)), torch.arange(copies) > 0)
        condition, indices = generator.read(text), torch.zeros(1, 0, dtype=torch.long)
        for _ in range(tokens):
            logits = generator(condition, indices.repeat(copies, 1), torch.zeros(copies, dtype=torch.long))[:, -1, :-1]
            guided = torch.lerp(logits[-1], logits[0], config.guidance)
            indices = torch.cat([indices, guided.softmax(-1).multinomial(1)[None]], 1)
        vectors = generator.codebook[indices]
        if generator.residual is not None:
            noise, lengths = torch.randn_like(vectors), torch.tensor([tokens])
            vectors += generator.residual.draw(vectors, condition.sentence[:1], lengths, noise, config.residual_passes)
        return self.tokeniser.decode(vectors)
