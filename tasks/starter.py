"""The `starter` stage: a synthetic library, for a workspace that has none of its own."""

import csv
from itertools import islice

from tqdm import tqdm

from limbwise.atomic import replacing
from limbwise.formats import write
from limbwise.params import Params
from limbwise.starter.takes import takes
from limbwise.tasks.stage import Outcome, stage
from limbwise.workspace import Workspace


@stage
def starter(workspace: Workspace, params: Params) -> Outcome:
    """Write BVH takes and a `captions.csv`, to be read like any user's library."""
    count = params.starter.takes
    rows: list[tuple[str, str]] = []
    seconds = 0.0
    with replacing(workspace.starter) as folder:
        folder.mkdir()
        for take in tqdm(islice(takes(params.starter.seed), count), "starter", count, unit="take"):
            file = f"{take.name}.bvh"
            write(take.motion, folder / file)
            rows += [(file, caption) for caption in take.captions]
            seconds += take.motion.seconds
        with (folder / "captions.csv").open("w", encoding="utf-8", newline="") as stream:
            csv.writer(stream, lineterminator="\n").writerows([("file", "caption"), *rows])
    return Outcome(
        f"{count} synthetic takes, {seconds / 60:.1f} minutes, with {len(rows)} captions",
        {"takes": count, "captions": len(rows), "minutes": seconds / 60},
    )
