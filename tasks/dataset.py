"""The normalised library on disk: what `normalise` writes and later stages read."""

import json
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds

from limbwise.motion.arrays import Floats
from limbwise.motion.codec import Codec
from limbwise.motion.codecs import codec_from_dict
from limbwise.motion.features import RotationCodec

SPLITS = ("train", "val", "test")

TAKES = pa.schema(
    [
        ("take", pa.string()),  # the file's path in the library, then `#clip` where a file holds several
        ("split", pa.string()),
        ("digest", pa.string()),  # of the content, whatever the name
        ("frames", pa.int32()),
    ]
)
FEATURES = pa.schema([("take", pa.string()), ("features", pa.list_(pa.float32()))])  # [frames, width], flattened
CAPTIONS = pa.schema(
    [
        ("take", pa.string()),
        ("split", pa.string()),
        ("mirrored", pa.bool_()),  # the caption describes the take's mirror image; training split only
        ("caption", pa.string()),
        ("start", pa.int32()),  # frames
        ("end", pa.int32()),  # exclusive
        ("tagged", pa.string()),  # HumanML3D's `word/POS` tokens, where the library has them
    ]
)


@dataclass(frozen=True)
class Dataset:
    """Only takes that are fit to train on are in it."""

    folder: Path

    @property
    def starter_mark(self) -> Path:
        """Exists if the takes are the synthetic starter library's."""
        return self.folder / "synthetic"

    @cached_property
    def codec(self) -> Codec:
        return codec_from_dict(json.loads((self.folder / "codec.json").read_text(encoding="utf-8")))

    @cached_property
    def takes(self) -> pd.DataFrame:
        return pd.read_parquet(self.folder / "takes.parquet")

    @cached_property
    def captions(self) -> pd.DataFrame:
        return pd.read_parquet(self.folder / "captions.parquet")

    @cached_property
    def statistics(self) -> tuple[Floats, Floats]:
        """Each column's mean and standard deviation over the training split. A constant column's deviation is 0."""
        table = pd.read_parquet(self.folder / "statistics.parquet")
        return table["mean"].to_numpy(np.float32, copy=True), table["std"].to_numpy(np.float32, copy=True)

    @cached_property
    def mirror(self) -> Callable[[Floats], Floats] | None:
        """What turns features into their mirror image's, if the data set is trained on mirrored too."""
        return self.codec.mirror if isinstance(self.codec, RotationCodec) and self.captions["mirrored"].any() else None

    def digests(self, splits: Collection[str]) -> set[str]:
        """The ids by which a `Lineage` knows the takes of those splits."""
        return set(self.takes.loc[self.takes["split"].isin(splits), "digest"])

    def stream(self, takes: Collection[str]) -> Iterator[tuple[str, Floats]]:
        """Those takes with their read-only features [frames, width], holding one shard of the library at a time."""
        among = ds.field("take").isin(pa.array(list(takes), pa.string()))
        for shard in ds.dataset(self.folder / "features", schema=FEATURES).get_fragments():
            for batch in shard.to_batches(filter=among):
                for take, values in zip(batch["take"].to_pylist(), batch["features"], strict=True):
                    yield take, values.values.to_numpy().reshape(-1, self.codec.layout.width)

    def features(self, splits: Collection[str]) -> dict[str, Floats]:
        """Every take of those splits, as `stream` gives it."""
        return dict(self.stream(self.takes.loc[self.takes["split"].isin(splits), "take"].tolist()))
