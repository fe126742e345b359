"""Training, validation and test splits that stay as they are while a library changes."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

import numpy as np
from scipy.spatial import KDTree

from limbwise.captions.records import SPLITS
from limbwise.library.fingerprint import EVEN, SAME, clusters, components
from limbwise.library.lock import Known

TENTHS = ("train",) * 8 + ("val", "test")
ALIKE = 10 * SAME
"""A new take this near to one that has gone is that take, exported again through another rig or at another rate."""
LABEL_WORDS = 4
"""A caption of up to this many words is the name of an action, and not one of many ways to describe it."""


@dataclass(frozen=True)
class Member:
    take: str
    fingerprint: list[int]
    stated: str | None = None
    """The split that the library gives it."""
    group: str | None = None
    captions: Sequence[str] = ()


def families(members: Sequence[Member]) -> list[int]:
    """A label for each take, shared by copies, mirror images and the takes of a group: these must share a split."""
    copies = clusters(np.array([member.fingerprint[:EVEN] for member in members]))
    first: dict[Hashable, int] = {}
    links = [
        (index, first.setdefault(tie, index))
        for index, member in enumerate(members)
        for tie in (copies[index], member.group)
        if tie is not None
    ]
    labels: list[int] = components(len(members), np.array(links)).tolist()
    return labels


def recall(members: Sequence[Member], known: Mapping[str, Known]) -> dict[str, str]:
    """The name under which each take was seen before, for those that were."""
    present = {member.take for member in members}
    gone = {name: entry for name, entry in known.items() if name not in present}
    new = [member for member in members if member.take not in known]
    stems = {_stem(name): name for name in gone}
    return {  # from the weakest evidence to the strongest
        **_nearest(new, gone, ALIKE),
        **{member.take: stems[_stem(member.take)] for member in new if _stem(member.take) in stems},
        **{take: take for take in present if take in known},
        **_nearest(members, known, SAME),
    }


def assign(members: Sequence[Member], labels: Sequence[int], remembered: Mapping[str, str]) -> list[str]:
    """Each take's split: as stated, or else as its family's is stated, remembered or drawn from its content."""
    by_label: defaultdict[int, list[Member]] = defaultdict(list)
    for member, label in zip(members, labels, strict=True):
        by_label[label].append(member)

    chosen, needed = {}, _only_examples(by_label)
    for label, family in by_label.items():
        stated = {member.stated for member in family if member.stated}
        given = stated or {remembered[member.take] for member in family if member.take in remembered}
        if given:  # where they disagree, a take that was trained on must never be tested on
            chosen[label] = min(given, key=SPLITS.index)
        else:  # a tenth of a very small library is less than a take
            chosen[label] = _draw(family) if len(by_label) >= len(TENTHS) and label not in needed else "train"

    captioned = [label for label, family in by_label.items() if any(member.captions for member in family)]
    if not any(chosen[label] == "train" for label in captioned or by_label):
        free = [label for label in captioned or by_label if not any(member.stated for member in by_label[label])]
        chosen.update(dict.fromkeys(free, "train"))
    return [member.stated or chosen[label] for member, label in zip(members, labels, strict=True)]


def _only_examples(by_label: Mapping[int, Sequence[Member]]) -> set[int]:
    """In a set of clips with mostly one for each action, as a game has, the families that alone show theirs.

    To hold one out would leave its action unlearnt, and measure nothing.
    """
    said = {
        label: terms
        for label, family in by_label.items()
        if (terms := [_terms(caption) for member in family for caption in member.captions])
    }
    holders = Counter(term for terms in said.values() for term in set().union(*terms))
    alone = {label for label, terms in said.items() if all(any(holders[term] == 1 for term in own) for own in terms)}
    return alone if 2 * len(alone) > len(said) else set()


def _terms(caption: str) -> set[str]:
    """Its words, or a label as a whole. Numbers are left out, since they tell takes apart and not actions."""
    words = re.findall(r"[^\W\d_]+", caption.casefold())
    return {" ".join(words)} if len(words) <= LABEL_WORDS else set(words)


def _draw(family: Sequence[Member]) -> str:
    """By a group's name, or by a fingerprint so coarse that a copy nearly always draws the same without any memory."""
    groups = [member.group for member in family if member.group]
    duration, *numbers = min(member.fingerprint[:5] for member in family)
    lot = min(groups) if groups else str([duration, *((number + 50) // 100 for number in numbers)])
    return TENTHS[int.from_bytes(hashlib.sha256(lot.encode()).digest()) % len(TENTHS)]


def _nearest(members: Sequence[Member], known: Mapping[str, Known], within: int) -> dict[str, str]:
    if not members or not known:
        return {}
    names = list(known)
    tree = KDTree([entry.fingerprint for entry in known.values()])
    prints = np.array([member.fingerprint for member in members])
    distances, rows = tree.query(prints, p=np.inf, distance_upper_bound=within + 1)
    found = {}
    for member, distance, row in zip(members, np.ravel(distances), np.ravel(rows), strict=True):
        if distance <= within:
            own = known.get(member.take)
            # Of several copies, a take is the one that has its name.
            is_own = own is not None and np.abs(np.subtract(own.fingerprint, member.fingerprint)).max() <= within
            found[member.take] = member.take if is_own else names[row]
    return found


def _stem(take: str) -> str:
    return take.removesuffix(PurePosixPath(take).suffix) if "#" not in take else take
