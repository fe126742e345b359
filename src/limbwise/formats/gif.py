"""An animated preview as a GIF."""

from pathlib import Path

from PIL import Image

from limbwise.atomic import replacing
from limbwise.errors import LimbwiseError
from limbwise.formats.drawing import FPS, pictures
from limbwise.motion.motion import Motion

MAX_SECONDS = 180
"""Pillow holds every frame while it writes: 4 MB a second."""


def write(motion: Motion, path: Path) -> None:
    """Write a looping preview that plays at the motion's own speed."""
    if motion.seconds > MAX_SECONDS:
        raise LimbwiseError(
            f"a GIF shows at most {MAX_SECONDS} s, and this motion lasts {motion.seconds:.0f} s; "
            "cut it shorter or write another format",
            path,
        )
    drawn = pictures(motion)
    # One palette for all frames, so that colours do not flicker and only what moves is stored.
    first = next(drawn).quantize(64, dither=Image.Dither.NONE)
    rest = (picture.quantize(palette=first, dither=Image.Dither.NONE) for picture in drawn)
    with replacing(path) as draft:
        first.save(draft, "GIF", save_all=True, append_images=rest, duration=1000 // FPS, loop=0, optimize=False)
