import base64
import io
import re
from dataclasses import replace

import av
import numpy as np
import pytest
from PIL import Image, ImageColor, ImageSequence

from limbwise.errors import LimbwiseError
from limbwise.formats import drawing, write
from limbwise.motion.motion import Motion
from limbwise.motion.rig import Rig
from limbwise.motion.skeleton import Skeleton, unrotated
from limbwise.motion.survey import at_rest
from limbwise.starter.actions import Action
from limbwise.starter.takes import act


def perform(action):
    return act([action], np.random.default_rng(0))


def pixels_of(picture, side):
    """Rows and columns in a side's colour, above the legend."""
    colours = np.asarray(picture.convert("RGB"), dtype=int)[: -picture.height // 12]
    return np.nonzero(np.abs(colours - ImageColor.getrgb(drawing.SIDES[side])).max(axis=-1) < 20)


def test_a_gif_plays_at_true_speed_and_shows_the_right_arm_in_its_colour(tmp_path):
    motion = perform(Action("raise", "right"))
    write(motion, tmp_path / "raise.gif")
    with Image.open(tmp_path / "raise.gif") as gif:
        assert sum(frame.info["duration"] for frame in ImageSequence.Iterator(gif)) / 1000 == pytest.approx(
            motion.seconds, abs=0.05
        )
        gif.seek(gif.n_frames // 2)
        left, right = pixels_of(gif, 1), pixels_of(gif, -1)
    assert right[0].min() < left[0].min() - 40
    assert right[1].mean() < left[1].mean()  # seen from the front


def test_the_camera_keeps_a_runner_large_and_in_the_picture():
    for picture in drawing.pictures(perform(Action("run", speed="quick")), (240, 200), 5):
        rows, columns = pixels_of(picture, 1)
        assert np.ptp(rows) > 45
        assert 5 < columns.min() < columns.max() < 235


def test_any_name_is_a_caption_that_stays_at_the_top():
    still = perform(Action("crouch"))[:1]
    (plain,) = drawing.pictures(still)
    (named,) = drawing.pictures(replace(still, name="Café 歩く\n<b>{x}</b> " + "long " * 5000))
    changed = np.flatnonzero((np.asarray(plain) != np.asarray(named)).any(axis=(1, 2)))
    assert 0 < changed.min() < changed.max() < 50


@pytest.mark.parametrize("joints", [1, 2, 6])
def test_a_skeleton_that_is_no_creature_is_drawn(joints):
    offsets = np.tile([0.0, 0.1, 0.2], (joints, 1))
    chain = Skeleton(tuple("abcdef"[:joints]), tuple(range(-1, joints - 1)), offsets, unrotated(joints))
    motion = Motion.rigid(chain, unrotated(10, joints), np.linspace((0, 1, 0), (1, 1, 0), 10), 20)
    sheet = drawing.strip(motion, 3, (100, 120))
    assert sheet.size == (300, 120)
    assert len(pixels_of(sheet, 0)[0])


def test_an_animation_for_pages_is_small_and_loops():
    data = drawing.animation(perform(Action("punch", "left")))
    with Image.open(io.BytesIO(data)) as picture:
        assert (picture.format, picture.info["loop"]) == ("WEBP", 0)
        assert picture.n_frames > 20
    assert len(data) < 100_000


def test_too_long_a_motion_is_refused(tmp_path):
    with pytest.raises(LimbwiseError, match="at most 180 s"):
        write(replace(perform(Action("crouch")), fps=0.1), tmp_path / "long.gif")
    assert not list(tmp_path.iterdir())


def test_a_rig_whose_sides_are_in_doubt_is_drawn_without_them():
    take = perform(Action("crouch"))
    names = tuple(f"Bone{joint}" for joint in range(len(take.skeleton)))
    flat = replace(take.skeleton, names=names, offsets=take.skeleton.offsets * (1, 1, 0), tips={})
    with pytest.raises(LimbwiseError, match="nothing shows"):
        Rig.detect([at_rest(flat)])
    sheet = drawing.strip(at_rest(flat), 1)
    assert [len(pixels_of(sheet, side)[0]) > 0 for side in (1, 0, -1)] == [False, True, False]


def test_an_mp4_has_every_frame_and_the_same_drawing(tmp_path):
    motion = perform(Action("raise", "right")).resample(12.5)
    write(motion, path := tmp_path / "a: raise?.mp4")
    with av.open(str(path)) as video:
        assert video.streams.video[0].average_rate == 12.5
        pictures = [frame.to_image() for frame in video.decode(video=0)]
    assert len(pictures) == len(motion)
    left, right = (pixels_of(pictures[len(pictures) // 2], side) for side in (1, -1))
    assert right[0].min() < left[0].min() - 60


def test_a_motion_shows_itself_in_a_notebook_with_its_name_as_text():
    page = replace(perform(Action("crouch"))[:30], name='<script>"')._repr_html_()
    assert "<script>" not in page and "&lt;script&gt;" in page
    with Image.open(io.BytesIO(base64.b64decode(re.search(r'base64,([^"]+)', page)[1]))) as picture:
        assert picture.n_frames > 1
