"""How one normalised library differs from another."""

import re
from collections import Counter
from collections.abc import Iterator

import numpy as np
from scipy.spatial.distance import jensenshannon

from limbwise.motion.codecs import codec_to_dict
from limbwise.motion.layout import HEIGHT, VELOCITY
from limbwise.tasks.dataset import SPLITS, Dataset


def changes(before: Dataset, after: Dataset) -> dict[str, list[str]]:
    """The names of the usable takes that came, went or changed, by the kind of change."""
    old, new = (dict(zip(each.takes["take"], each.takes["digest"], strict=True)) for each in (before, after))
    gone = {digest: take for take, digest in old.items() if take not in new}
    renamed = {take: gone[digest] for take, digest in new.items() if take not in old and digest in gone}
    was, now = _captions(before), _captions(after)
    kept = new.keys() & old.keys()
    earlier = {take: take for take in kept} | renamed
    found = {
        "Added": new.keys() - old.keys() - renamed.keys(),
        "Removed or set aside": old.keys() - new.keys() - set(renamed.values()),
        "Renamed": set(renamed),
        "Changed motion": {take for take in kept if old[take] != new[take]},
        "Changed captions": {take for take, name in earlier.items() if was.get(name) != now.get(take)},
    }
    return {kind: sorted(takes) for kind, takes in found.items() if takes}


def profile(library: Dataset) -> dict[str, float]:
    takes, fps, (mean, _) = library.takes, library.codec.fps, library.statistics
    return {
        **{f"Takes in {split}": int((takes["split"] == split).sum()) for split in SPLITS},
        "Minutes": takes["frames"].sum() / fps / 60,
        "Median take, s": takes["frames"].median() / fps,
        "Distinct captions": library.captions.loc[~library.captions["mirrored"], "caption"].nunique(),
        "Mean forward speed, m/s": float(mean[VELOCITY][1]) * fps,
        "Mean hip height, m": float(mean[HEIGHT]),
    }


def same_rig(before: Dataset, after: Dataset) -> bool:
    return codec_to_dict(before.codec) == codec_to_dict(after.codec)


def motion_shifts(before: Dataset, after: Dataset) -> Iterator[tuple[str, float, float]]:
    """For each group of features, the mean and the largest shift of their means, in the earlier standard deviations."""
    (old, spread), (new, _), layout = before.statistics, after.statistics, before.codec.layout
    groups = {
        "Root": slice(0, HEIGHT + 1),
        "Joint positions": layout.positions,
        "Joint rotations": layout.rotations,
        "Joint velocities": layout.velocities,
        "Foot contacts": layout.contacts,
    }
    for name, columns in groups.items():
        varied = spread[columns] > 0
        if varied.any():
            shifts = np.abs(new - old)[columns][varied] / spread[columns][varied]
            yield name, float(shifts.mean()), float(shifts.max())


def wording_shift(before: Dataset, after: Dataset) -> tuple[float, list[str]]:
    """The Jensen-Shannon distance between the captions' words, from 0 to 1, and the new words, commonest first."""
    old, new = _words(before), _words(after)
    words = sorted(old | new)
    distance = jensenshannon([old[word] for word in words], [new[word] for word in words], base=2)
    return float(np.nan_to_num(distance)), [word for word, _ in new.most_common() if word not in old]


def _captions(library: Dataset) -> dict[str, set[tuple[str, int, int]]]:
    found: dict[str, set[tuple[str, int, int]]] = {}
    own = library.captions.loc[~library.captions["mirrored"], ["take", "caption", "start", "end"]]
    for take, caption, start, end in own.itertuples(index=False):
        found.setdefault(take, set()).add((caption, start, end))
    return found


def _words(library: Dataset) -> Counter[str]:
    own = library.captions.loc[~library.captions["mirrored"], "caption"]
    return Counter(word for caption in own for word in re.findall(r"\w+", caption.lower()))
