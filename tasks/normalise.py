"""The `normalise` stage: the library's usable takes as features on one rig, with splits, captions and statistics."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from limbwise.atomic import replacing, write_json, write_text
from limbwise.captions import can_mirror, mirror_caption
from limbwise.errors import LimbwiseError
from limbwise.library.lock import FILE_NAME, Lock
from limbwise.library.moments import Moments
from limbwise.library.reading import locate, read_library
from limbwise.library.verdict import Verdict
from limbwise.motion.arrays import Floats
from limbwise.motion.codecs import codec_to_dict
from limbwise.motion.features import RotationCodec
from limbwise.params import Params
from limbwise.tasks.dataset import CAPTIONS, FEATURES, SPLITS, TAKES, Dataset
from limbwise.tasks.stage import Outcome, stage
from limbwise.workspace import Workspace

GROUP_FRAMES = 2**13
"""Frames in a Parquet row group, which is as much as is in memory at once."""
SHARD_FRAMES = 2**17


@stage
def normalise(workspace: Workspace, params: Params) -> Outcome:
    settings, lock_file = params.normalise, workspace.root / FILE_NAME
    library = read_library(settings, workspace.root, Lock.read(lock_file), workspace.state / "takes")
    verdict, codec = Verdict.of(library.survey), library.survey.codec
    if verdict.lack or codec is None or library.cache is None:
        reason = f"{verdict.lack} `limbwise validate` gives a full report.\n{verdict.summary()}"
        raise LimbwiseError(reason, locate(settings.library, workspace.root))

    takes = verdict.takes
    mirror = codec.mirror if settings.mirror and isinstance(codec, RotationCodec) and codec.rig.symmetric else None
    moments = Moments()

    def features() -> Iterator[Floats]:
        for split, source, entry in takes[["split", "source", "entry"]].itertuples(index=False):
            values = library.features(source, entry)
            if split == "train":
                moments.add(values)
                if mirror:
                    moments.add(mirror(values))
            yield values

    with replacing(workspace.normalised) as folder, replacing(workspace.survey) as survey:
        write_json(folder / "codec.json", codec_to_dict(codec))
        _write(takes, TAKES, folder / "takes.parquet")
        _write(_captions(verdict, codec.fps, mirror is not None), CAPTIONS, folder / "captions.parquet")
        _write_features(takes, features(), folder / "features")
        pq.write_table(pa.table({"mean": moments.mean, "std": moments.std}), folder / "statistics.parquet")
        if workspace.uses_starter(settings.library):
            write_text(Dataset(folder).starter_mark, "These takes are the synthetic starter library's.\n")
        library.survey.write(survey)
        library.lock.write(lock_file)
    library.cache.prune(library.sources)

    sizes = {split: int((takes["split"] == split).sum()) for split in SPLITS}
    shares = ", ".join(f"{count:,} {split}" for split, count in sizes.items())
    return Outcome(
        f"{verdict.summary()}\nSplits: {shares}. The model sees {len(codec.rig.body)} joints at {codec.fps:g} fps.",
        {**{f"{split}_takes": count for split, count in sizes.items()}, "frames": int(takes["frames"].sum())},
    )


def _captions(verdict: Verdict, fps: float, mirror: bool) -> pd.DataFrame:
    table = verdict.captions.merge(verdict.takes[["take", "split", "frames"]], on="take")
    whole = table["last"] >= table["seconds"] - 1e-6
    end = (table["last"] * fps).round().clip(upper=table["frames"]).mask(whole, table["frames"])
    start = (table["first"] * fps).round().clip(upper=end - 1)
    table = table.assign(start=start, end=end, mirrored=False, tagged=table["tagged"].where(table["tagged"] != ""))
    if not mirror:
        return table
    training = table[(table["split"] == "train") & table["caption"].map(can_mirror).astype(bool)]
    mirrored = training.assign(mirrored=True, caption=training["caption"].map(mirror_caption), tagged=None)
    return pd.concat([table, mirrored])


def _write(table: pd.DataFrame, schema: pa.Schema, path: Path) -> None:
    pq.write_table(pa.Table.from_pandas(table, schema, preserve_index=False).replace_schema_metadata(), path)


def _write_features(takes: pd.DataFrame, features: Iterable[Floats], folder: Path) -> None:
    folder.mkdir()
    rows = zip(takes["frames"].cumsum() - takes["frames"], takes["take"], features, strict=True)
    for number, (_, shard) in enumerate(groupby(rows, lambda row: row[0] // SHARD_FRAMES)):
        # Measured floats neither repeat nor compress, and trying takes most of the time.
        options = {"compression": "none", "use_dictionary": False, "write_statistics": ["take"]}
        with pq.ParquetWriter(folder / f"{number:05}.parquet", FEATURES, **options) as writer:
            for _, group in groupby(shard, lambda row: row[0] // GROUP_FRAMES):
                _, names, arrays = zip(*group, strict=True)
                writer.write_table(pa.table([list(names), [array.ravel() for array in arrays]], schema=FEATURES))
