"""The captions, splits and mirrors of a HumanML3D or KIT-ML folder."""

from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from limbwise.captions.lines import add_lines
from limbwise.captions.records import SPLITS, Found, Problem
from limbwise.errors import LimbwiseError
from limbwise.formats.humanml3d import Published
from limbwise.formats.text import read_text


def published_captions(folder: Path, takes: Sequence[str]) -> Found:
    """`takes` are ids, such as `000021`. A mirror's group is its original's id."""
    if not (folder / "texts").is_dir():
        raise LimbwiseError("there is no texts folder. Unpack the data set's texts archive here.", folder)
    found, published, wanted = Found(origin="humanml3d"), Published(folder), set(takes)
    texts = {path.stem: path for path in sorted((folder / "texts").glob("[!.]*.[tT][xX][tT]"))}
    for take, path in texts.items():
        if take not in published.takes:
            reason = f"the data set has captions and no motion for {take}"
            found.problems.append(Problem("caption_without_take", reason, path))
        elif take in wanted:
            add_lines(found, path, take)

    lists = {split: path for split in SPLITS if (path := folder / f"{split}.txt").is_file()}
    for split, path in lists.items():
        for line, entry in enumerate(read_text(path, allow_empty=True).splitlines(), 1):
            take = entry.strip() if entry.strip() in published.takes else PurePosixPath(entry.strip()).stem
            if take in wanted:
                found.assign(take, split, None, path, line)
            elif take and take not in published.takes and take not in texts:
                found.problems.append(Problem("bad_split", f"{take} is listed, and has no motion", path, line))
    for take in takes:
        original = take[1:] if take.startswith("M") and (take[1:].isdecimal() or take[1:] in wanted) else take
        splits = (found.assignments.get(twin, (None, None))[0] for twin in (take, original, f"M{original}"))
        found.assignments[take] = next(filter(None, splits), None), original
        if lists and not found.assignments[take][0]:
            reason = "the take is in no split file, so its split is not the published one; add it to one"
            found.problems.append(Problem("bad_split", reason, published.takes.get(take), None, take))
    return found
