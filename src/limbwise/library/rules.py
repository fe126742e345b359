"""Every check of a library, as limits on the columns of its tables. The order matters: see `judging.judge`."""

from dataclasses import dataclass
from typing import Literal

from limbwise.library.take import MIN_SECONDS

Table = Literal["takes", "captions", "problems"]
Effect = Literal["set_aside", "skipped", "dropped", "kept"]
"""A take is `set_aside` as bad, or `skipped` as not meant for training; a caption is `dropped`; the rest is `kept`."""

STILL = 1e-3
"""A take whose joints move less than this, in body sizes, does not move."""
MAX_WORDS = 70
"""CLIP reads 75 tokens, of which each word and punctuation mark takes at least one."""


@dataclass(frozen=True)
class Limit:
    """A numeric column lies from `low` to `high`, which NaN does not. With neither, a text column is empty."""

    table: Table
    column: str
    reason: str = ""
    """A template over the row. By default the text in the column."""
    low: float | None = None
    high: float | None = None
    at: str | None = None
    """The column that says when in the take the fault is, in seconds."""

    @property
    def is_text(self) -> bool:
        return self.low is None and self.high is None


@dataclass(frozen=True)
class Rule:
    name: str
    title: str
    effect: Effect
    mend: str
    limits: tuple[Limit, ...]


def _rule(name: str, title: str, effect: Effect, mend: str, *limits: Limit) -> Rule:
    return Rule(name, title, effect, mend, limits)


ADMISSION = (
    _rule(
        "other_format",
        "Files in formats that are not read",
        "skipped",
        "Export them as BVH or GLB. If the library already holds such exports, nothing is missing.",
        Limit("takes", "refusal"),
    ),
    _rule(
        "unreadable",
        "Unreadable files",
        "set_aside",
        "Copy or export each file again, or take it out of the library.",
        Limit("takes", "error"),
    ),
    _rule(
        "not_finite",
        "NaN or infinite values",
        "set_aside",
        "Fill the gaps in your capture software, or cut those frames.",
        Limit("takes", "broken_frames", "NaN or infinity in {broken_frames} frames, from frame {broken_at}", high=0),
    ),
    _rule(
        "static_pose",
        "Static poses",
        "skipped",
        "Nothing, if they are meant as poses. Otherwise export them with their animation.",
        Limit("takes", "posed", "a static pose, with no movement to learn", high=0),
    ),
    _rule(
        "too_short",
        "Takes that are too short",
        "set_aside",
        f"Export the whole frame range, and check the frame rate. A take needs {MIN_SECONDS} s.",
        Limit("takes", "seconds", "too short: it lasts {seconds:.2f} s", low=MIN_SECONDS - 1e-3),
    ),
    _rule(
        "frozen",
        "Frozen takes",
        "set_aside",
        "Bake the animation onto the skeleton before you export it.",
        Limit("takes", "movement", "frozen: nothing moves in {seconds:.1f} s", low=STILL),
    ),
    _rule(
        "jump",
        "Jumps in position",
        "set_aside",
        "Cut the take at the jump, or mend the root's curves there.",
        Limit("takes", "jump", "the body jumps by {jump:.0%} of its size in one frame", high=0.4, at="jump_at"),
    ),
    _rule(
        "other_rig",
        "Takes that do not fit the rig",
        "set_aside",
        "Move them to a library of their own, or name their joints in a joint map.",
        Limit("takes", "misfit"),
    ),
)
"""Which takes are used. These rules need only what is measured of each take alone."""

QUALITY = (
    _rule(
        "glitch",
        "Glitches",
        "kept",
        "Look at the moment named, and smooth or cut it if it is a tracking fault.",
        Limit("takes", "jump", "the body skips by {jump:.0%} of its size in one frame", high=0.08, at="jump_at"),
        Limit("takes", "pop", "{pop_joint} pops by {pop:.0%} of the body's size", high=0.25, at="pop_at"),
        Limit("takes", "hold", "frozen for {hold:.1f} s", high=2.0, at="hold_at"),
    ),
    _rule(
        "bone_length",
        "Changing bone lengths",
        "kept",
        "Export rotations only, without stretch. The model's bones keep their length.",
        Limit(
            "takes",
            "stretch",
            "the length of the bone to {stretch_joint} changes by {stretch:.0%} of the body's size",
            high=0.02,
            at="stretch_at",
        ),
    ),
    _rule(
        "under_floor",
        "Feet under the floor",
        "kept",
        "Check the take's floor. Each take is raised or lowered as a whole, which mends an offset but not a drift.",
        Limit("takes", "depth", "it goes {depth:.0%} of its size under the floor", high=0.08, at="lowest_at"),
    ),
    _rule(
        "duplicate",
        "Duplicates",
        "kept",
        "Remove the copies, unless the take should weigh more in training. Copies share a split.",
        Limit("takes", "copy_of", "a duplicate of {copy_of}"),
    ),
    _rule(
        "leak",
        "Leaks between splits",
        "kept",
        "Give related takes one split. Until then the scores on held-out takes are too good.",
        Limit("takes", "leaks_to", "in the {split} split, but it is a copy, mirror or group-mate of {leaks_to}"),
        Limit("problems", "split_leak"),
    ),
)

CAPTIONS = (
    _rule(
        "caption_without_take",
        "Captions without a take",
        "dropped",
        "Mend the name, add the file, or remove the caption.",
        Limit("problems", "caption_without_take"),
    ),
    _rule(
        "bad_caption",
        "Empty or unreadable captions",
        "dropped",
        "Say in words what the take shows.",
        Limit("problems", "bad_caption"),
    ),
    _rule(
        "bad_time_range",
        "Bad time ranges",
        "dropped",
        "Give start and end in seconds from the start of the file, or neither for the whole take.",
        Limit("problems", "bad_time_range"),
        Limit(
            "captions",
            "covered",
            "the time range {start:g} to {end:g} s covers {covered:.2f} s of a take of {length:.2f} s",
            low=MIN_SECONDS - 1e-3,
        ),
    ),
    _rule(
        "nan_time",
        "Time tags that are nan",
        "kept",
        "Give seconds, or 0.0 for both tags where the caption is of the whole take.",
        Limit("problems", "nan_time"),
    ),
    _rule(
        "past_the_end",
        "Time ranges that run past the take",
        "kept",
        "Check that the times are in seconds, not frames. Each range is cut at the end of its take.",
        Limit("captions", "overrun", "the time range ends at {end:g} s, but the take at {length:.2f} s", high=0.25),
    ),
    _rule(
        "long_caption",
        "Captions that are too long",
        "kept",
        "Shorten them, or give each part its own row with a start and an end. The text encoder reads only the start.",
        Limit("captions", "words", "the caption is too long: {words} words and punctuation marks", high=MAX_WORDS),
    ),
    _rule(
        "caption_table",
        "Other faults of the caption files",
        "kept",
        "Mend the file as each line says.",
        Limit("problems", "bad_split"),
        Limit("problems", "unused_table"),
    ),
    _rule(
        "take_without_caption",
        "Takes without a caption",
        "kept",
        "Add a row for each to captions.csv. Until then they teach the model movement, but no words.",
        Limit("takes", "captions", "the take has no caption", low=1),
    ),
)

RULES = (*ADMISSION, *QUALITY, *CAPTIONS)
