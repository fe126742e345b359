"""Choosing the rig that a library is trained on."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TypeVar

from limbwise.errors import LimbwiseError
from limbwise.formats import read_poses
from limbwise.library.intake import FAULTS
from limbwise.library.measures import broken
from limbwise.library.scan import Source
from limbwise.motion.joint_map import JointMap
from limbwise.motion.motion import Motion
from limbwise.motion.rig import Rig, signature

VOTERS = 120
"""In a larger library, this many files, evenly spread, decide which rig is the commonest."""
EXAMPLES = 8
"""Files of that rig from which its anatomy is detected."""

T = TypeVar("T")


def commonest_rig(sources: Sequence[Source], joint_map: JointMap | None) -> Rig | None:
    """The rig that most takes are on, or None if no file can be read. Static poses count only to break a tie."""
    readable = [source for source in sources if source.digest]
    votes: defaultdict[str, list[tuple[Source, bool]]] = defaultdict(list)
    for source in _spread(readable, VOTERS):
        for clip in _clips(source, joint_map):
            votes[signature(clip.skeleton)].append((source, len(clip) > 1))
    if not votes:
        return None
    winner = max(votes, key=lambda rig: (sum(moves for _, moves in votes[rig]), len(votes[rig])))
    moving = [source for source, moves in votes[winner] if moves] or [votes[winner][0][0]]
    examples = _spread(list(dict.fromkeys(moving)), EXAMPLES)
    clips = [clip for source in examples for clip in _clips(source, joint_map) if signature(clip.skeleton) == winner]
    try:
        return Rig.detect(_spread(clips, EXAMPLES), joint_map)
    except LimbwiseError as error:
        raise LimbwiseError(error.reason, error.path or examples[0].path, error.line) from error


def check_entries(joint_map: JointMap, examples: Sequence[Source], rig: Rig) -> None:
    """Every entry of the map's `rigs` must serve the chosen rig or one of the examples, a file of each rig."""
    skeletons = [rig.skeleton, *(clip.skeleton for source in examples for clip in read_poses(source.path, joint_map))]
    joint_map.check_used([skeleton.names for skeleton in skeletons])


def _clips(source: Source, joint_map: JointMap | None) -> list[Motion]:
    try:
        clips = read_poses(source.path, joint_map)
    except FAULTS:  # the intake reports it
        return []
    return [clip for clip in clips if len(clip) and not broken(clip.rotations, clip.translations)["broken_frames"]]


def _spread(items: Sequence[T], count: int) -> list[T]:
    count = min(count, len(items))
    return [items[index * len(items) // count] for index in range(count)]
