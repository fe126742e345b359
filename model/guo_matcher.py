"""The official matcher of Guo et al. (CVPR 2022). Attribute names are those of the published checkpoint."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_sequence

MAX_FRAMES = 196
MAX_WORDS = 20
UNIT = 4
"""Frames in one step of the movement encoder."""
CONTACTS = 4
"""The last columns of the features, which the matcher does not read."""
MARKERS = ("sos", "eos", "unk")
PARTS = ("movement_encoder", "text_encoder", "motion_encoder")
BATCH = 64

TAGS = ("VERB", "NOUN", "DET", "ADP", "NUM", "AUX", "PRON", "ADJ", "ADV")
KEYWORDS = (
    "anticlockwise back backward clockwise counterclockwise curve down forward left right straight up",
    "arm chin eye face feet foot hand knee leg mouth shoulder thigh waist",
    "ball baseball basketball car chair dumbbell floor handrail stair window",
    "balance bend bring climb dance flap hop jog jump kick kneel lean lift lower pick put raise rotate rub run shuffle "
    "sit spin spread squat stand stop stroll stumble swing throw turn walk wash",
    "angrily angry careful carefully fast happily happy quickly sad sadly slow slowly",
)
"""Places, body parts, objects, actions and manners: the weights know these words by their class, not their tag."""
OTHER = len(TAGS) + len(KEYWORDS)


def word_class(word: str, tag: str) -> int:
    for index, words in enumerate(KEYWORDS):
        if word in words.split():
            return len(TAGS) + index
    return TAGS.index(tag) if tag in TAGS else OTHER


class Movements(nn.Module):
    """[batch, frames, width] -> [batch, frames / 4, size]."""

    def __init__(self, width: int, hidden: int, size: int) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for before, after in ((width, hidden), (hidden, size)):
            # The identity holds dropout's place in the checkpoint's numbering.
            layers += [nn.Conv1d(before, after, kernel_size=4, stride=2, padding=1), nn.Identity(), nn.LeakyReLU(0.2)]
        self.main = nn.Sequential(*layers)
        self.out_net = nn.Linear(size, size)

    def forward(self, frames: Tensor) -> Tensor:
        movements: Tensor = self.out_net(self.main(frames.mT).mT)
        return movements


class Reader(nn.Module):
    """A sequence [batch, steps, width] -> [batch, size], from the last state of a GRU in each direction."""

    def __init__(self, width: int, hidden: int, size: int, classes: int = 0) -> None:
        super().__init__()
        if classes:
            self.pos_emb = nn.Linear(classes, width)
        self.input_emb = nn.Linear(width, hidden)
        self.hidden = nn.Parameter(torch.zeros(2, 1, hidden))
        self.gru = nn.GRU(hidden, hidden, batch_first=True, bidirectional=True)
        self.output_net = nn.Sequential(
            nn.Linear(2 * hidden, hidden), nn.LayerNorm(hidden), nn.LeakyReLU(0.2), nn.Linear(hidden, size)
        )

    def forward(self, steps: Tensor, lengths: list[int]) -> Tensor:
        packed = pack_padded_sequence(self.input_emb(steps), lengths, batch_first=True, enforce_sorted=False)
        _, last = self.gru(packed, self.hidden.expand(-1, len(steps), -1).contiguous())
        embedding: Tensor = self.output_net(last.transpose(0, 1).flatten(1))
        return embedding


class GuoNetworks(nn.Module):
    """The three encoders, at whatever sizes their weights have."""

    def __init__(self, weights: Mapping[str, Mapping[str, Tensor]]) -> None:
        super().__init__()
        movement, text, motion = (weights[part] for part in PARTS)

        def sizes(reader: Mapping[str, Tensor]) -> tuple[int, int, int]:
            hidden, width = reader["input_emb.weight"].shape
            return width, hidden, len(reader["output_net.3.weight"])

        hidden, width, _ = movement["main.0.weight"].shape
        self.width = width + CONTACTS
        self.movement_encoder = Movements(width, hidden, len(movement["out_net.weight"]))
        self.text_encoder = Reader(*sizes(text), classes=OTHER + 1)
        self.motion_encoder = Reader(*sizes(motion))
        for part in PARTS:
            self.get_submodule(part).load_state_dict(weights[part])
        self.requires_grad_(False).eval()


@dataclass(frozen=True, eq=False)
class GuoMatcher:
    networks: GuoNetworks
    mean: NDArray[Any]
    std: NDArray[Any]
    """[width]: the matcher's own statistics, which are not the data set's."""
    glove: NDArray[Any]
    """[words, 300]."""
    vocabulary: Mapping[str, int]
    """Each word's row of `glove`."""

    def _tensor(self, values: NDArray[Any]) -> Tensor:
        return torch.tensor(values, dtype=torch.float32, device=self.networks.text_encoder.hidden.device)

    def embed_motions(self, clips: Sequence[NDArray[Any]]) -> NDArray[Any]:
        """Embeddings of raw features [frames, width], each of at least 4 frames; only the first 196 count."""
        embeddings = []
        for start in range(0, len(clips), BATCH):
            batch = [clip[:MAX_FRAMES] for clip in clips[start : start + BATCH]]
            # The convolutions see past a clip's end, so the padding is part of the definition.
            padded = np.zeros((len(batch), MAX_FRAMES, len(self.mean)), np.float32)
            for row, clip in zip(padded, batch, strict=True):
                row[: len(clip)] = (clip - self.mean) / self.std
            movements = self.networks.movement_encoder(self._tensor(padded[..., :-CONTACTS]))
            embeddings.append(self.networks.motion_encoder(movements, [len(clip) // UNIT for clip in batch]))
        return torch.cat(embeddings).cpu().numpy()

    def embed_texts(self, tagged: Sequence[str]) -> NDArray[Any]:
        """Embeddings of captions written as `word/POS word/POS ...`."""
        embeddings = []
        for start in range(0, len(tagged), BATCH):
            batch = [self._words(caption) for caption in tagged[start : start + BATCH]]
            lengths = [len(words) for words in batch]
            embeddings.append(self.networks.text_encoder(pad_sequence(batch, batch_first=True), lengths))
        return torch.cat(embeddings).cpu().numpy()

    def _words(self, tagged: str) -> Tensor:
        first, last, unknown = MARKERS
        rows, classes = [], []
        for token in (f"{first}/OTHER", *tagged.split(" ")[:MAX_WORDS], f"{last}/OTHER"):
            word, _, tag = token.rpartition("/")
            known = word in self.vocabulary
            rows.append(self.vocabulary[word if known else unknown])
            classes.append(word_class(word, tag) if known else OTHER)
        marks: Tensor = self.networks.text_encoder.pos_emb(self._tensor(np.eye(OTHER + 1)[classes]))
        return self._tensor(self.glove[rows]) + marks
