"""A whole library, from its folder to its survey and features."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

from limbwise.captions import Found, find_captions
from limbwise.digests import digest_files
from limbwise.formats import humanml3d, read_rig, split_clip
from limbwise.formats.joint_map import read_joint_map
from limbwise.library import splits, tables
from limbwise.library.cache import Cache
from limbwise.library.choice import check_entries, commonest_rig
from limbwise.library.intake import Intake
from limbwise.library.judging import judge
from limbwise.library.lock import DIGEST_LENGTH, Known, Lock
from limbwise.library.rules import ADMISSION
from limbwise.library.scan import Source, describe, scan
from limbwise.library.survey import Survey
from limbwise.library.take import Take
from limbwise.library.workers import read_all
from limbwise.motion.arrays import Floats
from limbwise.motion.codecs import codec_to_dict
from limbwise.motion.features import RotationCodec
from limbwise.motion.joint_map import JointMap
from limbwise.motion.rig import Rig
from limbwise.params.library import NormaliseParams

COMPARISONS: dict[str, str | float] = {"split": "", "depth": 0.0, "copy_of": "", "leaks_to": "", "captions": 0}
"""The columns that only usable takes get, with what the others hold in them."""


@dataclass(frozen=True)
class Library:
    survey: Survey
    lock: Lock
    """What to remember for the next time."""
    sources: Sequence[Source] = field(repr=False)
    cache: Cache | None

    def features(self, source: int, entry: int) -> Floats:
        """[frames, width] of the take that has those values in the table of takes."""
        assert self.cache is not None
        return self.cache.features(self.sources[source], entry)


def read_library(settings: NormaliseParams, root: Path, lock: Lock, cache_root: Path | None = None) -> Library:
    """Read, measure and split a library or a single file. Paths in the settings are relative to `root`.

    Only the cache is written. Without one, the features are not kept.
    """
    path = locate(settings.library, root)
    published = humanml3d.Published(path) if path.is_dir() and humanml3d.is_dataset(path) else None
    sources = [describe(*take) for take in published.takes.items()] if published else scan(path)
    same_library, choice = lock.describes(settings.library, sources), _choice(settings, root)
    if published:
        intake = Intake(published.codec, published=published)
    else:
        intake = _intake(settings, root, sources, lock.rig if same_library and lock.choice == choice else None)
    if cache_root and intake.codec:
        intake = replace(intake, cache=Cache.within(cache_root, [choice, codec_to_dict(intake.codec)]))

    folder = path if path.is_dir() else path.parent
    read = read_all([source for source in sources if not source.refused], intake)
    if path.is_dir() and intake.codec and intake.joint_map and intake.joint_map.rigs:
        examples = {take.rig: source for source, takes in read.items() for take in takes if take.rig}
        check_entries(intake.joint_map, list(dict.fromkeys(examples.values())), intake.codec.rig)
    takes = tables.takes_table({source: read.get(source, [Take(error=source.refusal)]) for source in sources}, folder)
    found = find_captions(path, takes.loc[takes["refusal"] == "", "take"].tolist()) if path.is_dir() else Found()
    usable = judge({"takes": takes}, ADMISSION)[1]["takes"]
    captions = tables.captions_table(found.captions, usable, folder)
    known: dict[str, Known] = {}
    if not usable.empty:
        usable = usable.assign(captions=usable["take"].map(captions["take"].value_counts()).fillna(0).astype(int))
        usable, known, absent = _split(usable, captions, found, sources, lock.takes)
        if same_library:  # a take that is missing or broken today goes back to its split when it returns
            known = absent | known
    for column, blank in COMPARISONS.items():
        takes[column] = usable[column].reindex(takes.index, fill_value=blank) if column in usable else blank

    survey = Survey(
        {
            "takes": takes.drop(columns="fingerprint"),
            "captions": captions,
            "problems": tables.problems_table(found.problems, folder),
        },
        intake.codec,
        found.origin if path.is_dir() else None,
    )
    rig = intake.codec.rig if intake.codec and not published else None
    return Library(survey, Lock(settings.library, choice, rig, known), sources, intake.cache)


def locate(setting: str, root: Path) -> Path:
    return root / Path(setting).expanduser()


def joint_map_of(settings: NormaliseParams, root: Path) -> JointMap | None:
    return read_joint_map(locate(settings.joint_map, root)) if settings.joint_map else None


def _choice(settings: NormaliseParams, root: Path) -> str:
    """A digest of the settings that decide the rig, and of the files that they name."""
    named = [split_clip(locate(name, root))[0] for name in (settings.skeleton, settings.joint_map) if name]
    files = digest_files(path for path in named if path.is_file())
    return hashlib.sha256(f"{settings.skeleton} {files}".encode()).hexdigest()[:16]


def _intake(settings: NormaliseParams, root: Path, sources: Sequence[Source], rig: Rig | None) -> Intake:
    joint_map = joint_map_of(settings, root)
    if rig is None and settings.skeleton:
        file = locate(settings.skeleton, root)
        rig = read_rig(str(file) if split_clip(file)[0].exists() else settings.skeleton, joint_map)
    rig = rig or commonest_rig(sources, joint_map)
    # Through the form that the lock stores, so that the first run gives the same bytes as every later one.
    return Intake(RotationCodec(Rig.from_dict(rig.to_dict()), settings.fps) if rig else None, joint_map)


def _split(
    takes: pd.DataFrame, captions: pd.DataFrame, found: Found, sources: Sequence[Source], known: dict[str, Known]
) -> tuple[pd.DataFrame, dict[str, Known], dict[str, Known]]:
    """The usable takes with their splits and comparisons, what to remember of them, and the known takes absent."""
    said = captions.groupby("take")["caption"].agg(list).to_dict()
    members = [
        splits.Member(take, fingerprint, *found.assignments.get(take, (None, None)), captions=said.get(take, ()))
        for take, fingerprint in zip(takes["take"], takes["fingerprint"], strict=True)
    ]
    families, former = splits.families(members), splits.recall(members, known)
    chosen = splits.assign(members, families, {take: known[name].split for take, name in former.items()})

    present = {
        member.take: Known(split, sources[source].digest[:DIGEST_LENGTH], member.fingerprint)
        for member, split, source in zip(members, chosen, takes["source"], strict=True)
    }
    absent = {name: known[name] for name in known.keys() - former.values()}
    return tables.compare(takes.assign(split=chosen), families), present, absent
