"""Action pairs: each caption with the codebook indices of its motion."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import torch
from tqdm import tqdm

from limbwise.atomic import replacing
from limbwise.folder import load_tokeniser
from limbwise.model.hardware import autocast, pick_device
from limbwise.model.tokeniser import Tokeniser
from limbwise.model.training import by_length
from limbwise.motion.arrays import Floats
from limbwise.params import Params
from limbwise.tasks.dataset import Dataset
from limbwise.tasks.pairs import PAIRS, check_pairs
from limbwise.tasks.stage import Outcome, stage
from limbwise.workspace import Workspace

CLIP = ["take", "mirrored", "start", "end"]
"""Captions that agree on these describe the same frames, which are tokenised once."""
BATCH = 16
POOL = 2048
"""Clips that are sorted by length together. No more of the library is in memory than they need."""


@stage
def tokenise(workspace: Workspace, params: Params) -> Outcome:
    dataset = Dataset(workspace.normalised)
    tokeniser, _ = load_tokeniser(workspace.tokeniser)
    tokeniser.to(pick_device(tokeniser.config.device))
    captions = dataset.captions
    clips = captions[[*CLIP, "split"]].drop_duplicates()
    shifts = pd.DataFrame({"shift": range(min(params.tokenise.shifts, tokeniser.config.frames_per_token))})
    clips = clips.merge(shifts, how="cross")
    roomy = (clips["split"] == "train") & (clips["end"] - clips["start"] > 2 * tokeniser.config.frames_per_token)
    clips = clips[(clips["shift"] == 0) | roomy].reset_index(drop=True)

    indices = dict(_tokenised(dataset, tokeniser, clips))
    clips["tokens"] = pd.Series({row: own[:, 0] for row, own in indices.items()})
    clips["residual_tokens"] = pd.Series({row: own[:, 1:].ravel() for row, own in indices.items()})
    pairs = captions.merge(clips, on=[*CLIP, "split"])[PAIRS.names]
    check_pairs(pairs, tokeniser.config.codes)
    with replacing(workspace.pairs) as draft:
        draft.mkdir()
        pq.write_table(pa.Table.from_pandas(pairs, PAIRS, preserve_index=False), draft / "pairs.parquet")
    return Outcome(f"{len(pairs)} action pairs from {len(captions)} captions", {"pairs": len(pairs)})


def _tokenised(dataset: Dataset, tokeniser: Tokeniser, clips: pd.DataFrame) -> Iterator[tuple[int, Floats]]:
    """Each clip's row number and its indices [tokens, codebooks]."""
    waiting = iter(tqdm(_frames(dataset, clips), "tokenising", len(clips), unit="clip", mininterval=1))
    while pool := list(islice(waiting, POOL)):
        for places in by_length([len(frames) for *_, frames in pool], BATCH):
            rows, batch = [], []
            for row, mirrored, frames in (pool[place] for place in places):
                rows.append(row)
                batch.append(torch.tensor(dataset.mirror(frames) if mirrored and dataset.mirror else frames))
            with autocast(tokeniser.mean.device, tokeniser.config.precision):
                tokenised = tokeniser.tokenise(batch)
            yield from zip(rows, (indices.to("cpu", torch.int16).numpy() for indices in tokenised), strict=True)


def _frames(dataset: Dataset, clips: pd.DataFrame) -> Iterator[tuple[int, bool, Floats]]:
    """Each clip's row number, whether it is to be mirrored, and its features as recorded."""
    spans = defaultdict(list)
    for row, take, mirrored, start, end, shift in clips[[*CLIP, "shift"]].itertuples(name=None):
        spans[take].append((row, mirrored, slice(start + shift, end)))
    for take, features in dataset.stream(spans):
        yield from ((row, mirrored, features[span]) for row, mirrored, span in spans[take])
