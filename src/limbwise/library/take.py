"""What is known of a take once it has been read: a row of the table that the rules check."""

from dataclasses import dataclass, field
from math import nan

MIN_SECONDS = 0.25
"""The shortest usable take or captioned segment: a quick game loop."""


@dataclass(kw_only=True)
class Take:
    """Nothing here depends on the file's name. Lengths are in body sizes; NaN stands for what was not measured."""

    clip: str = ""
    error: str = ""
    """Why the file cannot be read."""
    line: int = 0
    """Where in the file, if that is known."""
    misfit: str = ""
    """Why the take cannot be put on the rig."""

    rig: str = ""
    """The signature of its own skeleton."""
    joints: int = 0
    source_fps: float = nan
    source_frames: int = 0
    lead: float = 0.0
    """Seconds of calibration pose dropped from the start. Times in captions and reports include them."""
    seconds: float = 0.0
    broken_frames: int = 0
    broken_at: int = 0
    """The first frame that holds NaN or infinity."""

    movement: float = nan
    """The furthest that any joint moves along any axis."""
    hold: float = 0.0
    """Seconds of the longest stretch in which nothing moves at all."""
    hold_at: float = 0.0
    jump: float = nan
    """The largest sudden displacement of the whole body."""
    jump_at: float = 0.0
    pop: float = nan
    """The largest sudden displacement of one joint within the body."""
    pop_at: float = 0.0
    pop_joint: str = ""
    stretch: float = nan
    """The largest change in a bone's length."""
    stretch_at: float = 0.0
    stretch_joint: str = ""
    lowest: float = nan
    """The height of the lowest point, as in the file."""
    lowest_at: float = 0.0
    sunk: float = nan
    """How far the lowest point is under the floor once the take has been put on it."""

    frames: int = 0
    """At the model's rate; 0 if the take has no features."""
    digest: str = ""
    """Of its features."""
    fingerprint: list[int] = field(default_factory=list)
