"""Pictures of any skeleton in motion: a figure with coloured sides, its shadow and its path on a chequered floor."""

import base64
import html
import io
import textwrap
from collections.abc import Iterator

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from limbwise.errors import LimbwiseError
from limbwise.formats.camera import Camera
from limbwise.motion.arrays import Floats
from limbwise.motion.heading import heading
from limbwise.motion.motion import Motion
from limbwise.motion.rig import Rig
from limbwise.motion.rotations import rotate

Size = tuple[int, int]
"""Pixels across and down."""

SIZE = (480, 400)
FPS = 20
"""A frame lasts a whole number of the hundredths of a second in which GIF counts, so playback is at true speed."""
NOTEBOOK_SECONDS = 20
OVERSAMPLING = 2
"""Pillow's shapes have hard edges, so they are drawn this much larger and averaged down."""

PAPER, INK, SHADOW, PATH = "#fafaf8", "#23272f", "#c3c6cc", "#3aa981"
TILES = ("#eeeff1", "#e0e2e6")
SIDES = {1: "#2b7de0", -1: "#f0782a", 0: "#747d8c"}
LIGHT = np.array([-0.25, 1.0, 0.3])
_FACE = (((0, 0.045, 0), 0.06, SIDES[0]), ((0.022, 0.055, 0.048), 0.009, INK), ((-0.022, 0.055, 0.048), 0.009, INK))
"""A humanoid's skull and eyes: place from the head joint and radius, in figure sizes, and colour."""


def pictures(motion: Motion, size: Size = SIZE, fps: float = FPS) -> Iterator[Image.Image]:
    """An RGB picture for every 1 / `fps` seconds, captioned with the motion's name."""
    scene = _Scene(motion.resample(fps), size)
    labels = _labels(motion.name, size)
    for frame in range(len(scene.points)):
        yield _label(scene.picture(frame), labels)


def strip(motion: Motion, count: int = 8, size: Size = (200, 240)) -> Image.Image:
    """`count` poses at even times, side by side, each in a panel of `size`."""
    scene = _Scene(motion, size)
    sheet = Image.new("RGB", (size[0] * count, size[1]))
    for panel, frame in enumerate(np.linspace(0, len(motion) - 1, count).round().astype(int)):
        sheet.paste(scene.picture(frame), (panel * size[0], 0))
    return _label(sheet, _labels(motion.name, sheet.size))


def animation(motion: Motion, size: Size = (288, 240)) -> bytes:
    """A small looping WebP, for pages."""
    first, *rest = pictures(motion, size)
    stream = io.BytesIO()
    first.save(stream, "WEBP", save_all=True, append_images=rest, duration=1000 // FPS, loop=0, quality=60, method=0)
    return stream.getvalue()


def as_html(motion: Motion) -> str:
    """For a notebook, which stores the picture: a long motion shows its start."""
    shown = motion[: max(round(NOTEBOOK_SECONDS * motion.fps), 1)]
    picture = base64.b64encode(animation(shown, SIZE)).decode()
    caption = html.escape(repr(motion) + (f", first {NOTEBOOK_SECONDS} s" if len(shown) < len(motion) else ""))
    image = f'<img src="data:image/webp;base64,{picture}" alt="An animated figure">'
    return f"<figure>{image}<figcaption>{caption}</figcaption></figure>"


class _Scene:
    """A motion's body as capsules, with its floor and camera."""

    def __init__(self, motion: Motion, size: Size) -> None:
        body, sides, humanoid = _body(motion)
        self.figure = max(body.skeleton.size, 1e-3)
        self.points, self.capsules = _capsules(body, sides, humanoid, self.figure)
        lowest = np.quantile(self.points[..., 1].min(axis=1), 0.1)
        if abs(lowest) > 0.15 * self.figure:  # the file's floor is not at zero
            self.points[..., 1] -= lowest
        self.shadows = self.points - LIGHT * np.maximum(self.points[..., 1:2], 0)
        self.path = self.points[:: max(len(body) // 400, 1), 0] * (1, 0, 1)
        large = (size[0] * OVERSAMPLING, size[1] * OVERSAMPLING)
        self.camera = Camera.framing(self.points, body.fps, float(heading(body)[0]), self.figure, large)
        self.backdrop = None if np.ptp(self.camera.targets, axis=0).any() else self._floor(0)

    def picture(self, frame: int) -> Image.Image:
        canvas = self.backdrop.copy() if self.backdrop else self._floor(frame)
        draw = ImageDraw.Draw(canvas)
        pixels, scale = (part.tolist() for part in self.camera.project(self.shadows[frame], frame))
        for start, end, radius, _ in self.capsules:
            _capsule(draw, pixels[start], pixels[end], radius * scale[end], SHADOW)
        pixels, scale = (part.tolist() for part in self.camera.project(self.points[frame], frame))
        for start, end, radius, colour in sorted(self.capsules, key=lambda each: scale[each[0]] + scale[each[1]]):
            _capsule(draw, pixels[start], pixels[end], radius * scale[end], colour)
        return canvas.reduce(OVERSAMPLING)

    def _floor(self, frame: int) -> Image.Image:
        canvas = Image.new("RGB", self.camera.size, PAPER)
        draw = ImageDraw.Draw(canvas)
        tile = self.figure * 0.3
        here = self.camera.targets[frame] / tile
        low = np.floor(np.maximum(self.path.min(axis=0) / tile - 2.5, here - 20)).astype(int)
        high = np.ceil(np.minimum(self.path.max(axis=0) / tile + 2.5, here + 20)).astype(int)
        cells = np.mgrid[low[0] : high[0], :1, low[2] : high[2]].reshape(3, -1).T
        corners, scale = self.camera.project(
            (cells[:, None] + [(0, 0, 0), (1, 0, 0), (1, 0, 1), (0, 0, 1)]) * tile, frame
        )
        seen = (scale > 0).all(axis=1) & ((corners.max(axis=1) > 0) & (corners.min(axis=1) < canvas.size)).all(axis=1)
        for outline, shade in zip(corners[seen].reshape(-1, 8).tolist(), cells[seen].sum(axis=1) % 2, strict=True):
            draw.polygon(outline, TILES[shade])
        path, scale = self.camera.project(self.path, frame)
        for run in np.split(path, np.flatnonzero(scale < 0)):
            if len(run) > 2:
                draw.line(run[1:].ravel().tolist(), PATH, max(canvas.height // 140, 3))
        return canvas


def _body(motion: Motion) -> tuple[Motion, tuple[int, ...], bool]:
    """What to draw, each joint's side, and whether it is a humanoid. Sides in doubt are not guessed: all is grey."""
    try:
        rig = Rig.of(motion)
        return rig.adopt(motion), rig.anatomy.sides, rig.humanoid
    except LimbwiseError:
        return motion, (0,) * len(motion.skeleton), False


def _capsules(
    body: Motion, sides: tuple[int, ...], humanoid: bool, figure: float
) -> tuple[Floats, list[tuple[int, int, float, str]]]:
    """Points [frames, n, 3], the joints first; and for each capsule its two points, radius in metres and colour."""
    skeleton = body.skeleton
    points = list(body.positions.swapaxes(0, 1))
    capsules = []
    girth = (figure + np.ptp(skeleton.rest_positions[:, 1])) / 2  # a long, low animal is no stouter for its length

    def attach(joint: int, offset: Floats) -> int:
        points.append(body.positions[:, joint] + rotate(body.world[:, joint], offset))
        return len(points) - 1

    def bone(start: int, end: int, side: int) -> None:
        capsules.append((start, end, girth * (0.017 if side else 0.027), SIDES[side]))

    for joint, parent in enumerate(skeleton.parents):
        bone(max(parent, 0), joint, sides[joint])
    midline = [joint for joint, side in enumerate(sides) if not side]
    head = max(midline, key=lambda joint: skeleton.rest_positions[joint, 1]) if humanoid else None
    for joint, tip in skeleton.tips.items():
        if joint != head:
            bone(joint, attach(joint, np.array(tip)), sides[joint])
    if head is not None:
        for place, radius, colour in _FACE:
            point = attach(head, figure * np.array(place))
            capsules.append((point, point, figure * radius, colour))
    return np.stack(points, axis=1), capsules


def _capsule(draw: ImageDraw.ImageDraw, start: list[float], end: list[float], radius: float, colour: str) -> None:
    radius = max(round(radius), 1)
    draw.line([*start, *end], colour, 2 * radius + 1)
    for centre in (start, end):
        draw.circle(centre, radius, colour)


def _labels(caption: str, size: Size) -> list[tuple[str, tuple[int, int], Image.Image]]:
    """The caption and the legend, each as a colour, a place and a mask, to be set once and stamped on every frame."""
    em = max(size[1] // 24, 10)
    font = ImageFont.load_default(em)
    lines = textwrap.wrap(caption[:1000], max(int(1.9 * size[0] / em) - 2, 8), max_lines=2, placeholder="...")
    texts = [(line, INK, (em // 2, em // 2 + row * (em + 3))) for row, line in enumerate(lines)]
    bottom = size[1] - 3 * em // 2
    texts += [("left", SIDES[1], (em // 2, bottom)), ("right", SIDES[-1], (3 * em, bottom))]
    labels = []
    for text, colour, place in texts:
        mask = Image.new("L", (int(font.getlength(text)) + 2, 3 * em // 2))
        ImageDraw.Draw(mask).text((0, 0), text, 255, font)
        labels.append((colour, place, mask))
    return labels


def _label(picture: Image.Image, labels: list[tuple[str, tuple[int, int], Image.Image]]) -> Image.Image:
    for colour, place, mask in labels:
        picture.paste(colour, place, mask)
    return picture
