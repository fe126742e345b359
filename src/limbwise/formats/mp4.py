"""An animated preview as H.264 video."""

from fractions import Fraction
from pathlib import Path

import av

from limbwise.atomic import replacing
from limbwise.formats.drawing import pictures
from limbwise.motion.motion import Motion

SIZE = (768, 640)
MAX_FPS = 60
_X264 = {"preset": "veryfast", "crf": "20", "thread_type": "frame"}
"""Whole frames are encoded on other threads, while the next is drawn."""


def write(motion: Motion, path: Path) -> None:
    """At the motion's own rate, as far as screens show it. Frames are encoded as they are drawn."""
    fps = min(motion.fps, MAX_FPS)
    with (
        replacing(path) as draft,
        av.open(f"file:{draft}", "w", format="mp4", options={"movflags": "faststart"}) as video,  # a name is no URL
    ):
        rate, (width, height) = Fraction(fps).limit_denominator(1001), SIZE
        stream = video.add_stream("libx264", rate, _X264, width=width, height=height, pix_fmt="yuv420p")
        for picture in pictures(motion, SIZE, fps):
            video.mux(stream.encode(av.VideoFrame.from_image(picture)))
        video.mux(stream.encode())
