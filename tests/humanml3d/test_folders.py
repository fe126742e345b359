import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from limbwise import formats
from limbwise.captions import find_captions
from limbwise.errors import LimbwiseError
from limbwise.formats import humanml3d
from limbwise.formats.humanml3d import Published
from tests.published import LAYOUTS, NAN, ONE_FRAME, TIME_TAGS, build, motion


@pytest.fixture(scope="module", params=LAYOUTS)
def folder(request, tmp_path_factory):
    return build(tmp_path_factory.mktemp("published") / request.param, request.param, count=10)


def test_features_are_kept_as_published(folder):
    published = Published(folder)
    assert published.codec.fps == LAYOUTS[folder.name].fps
    for take in "000000", "M000003", *NAN, *ONE_FRAME:
        assert np.array_equal(published.features(take), np.load(published.takes[take]), equal_nan=True)


def test_joints_alone_give_the_same_features(folder, tmp_path):
    joints = Published(build(tmp_path, folder.name, count=4, stored="new_joints"))
    unit = LAYOUTS[folder.name].unit
    assert np.allclose(joints.features("M000001"), Published(folder).features("M000001"), atol=2e-3 / unit)
    with pytest.raises(LimbwiseError, match="frame 5 is NaN"):
        joints.features(NAN[0])


def test_splits_mirrors_and_tags_are_the_data_sets_own(folder):
    found = find_captions(folder, list(Published(folder).takes))
    assert found.origin == "humanml3d"
    assert found.assignments["000008"] == found.assignments["M000008"] == ("val", "000008")
    whole, part = (caption for caption in found.captions if caption.take == "M000006")
    assert (whole.text, whole.start, whole.end, whole.split) == ("a person waves the right hand.", None, None, "train")
    assert (part.tagged.split()[0], part.start, part.end, part.line) == ("someone/OTHER", 0.5, 3.0, 2)


def test_faulty_time_tags_are_read_as_the_papers_read_them(folder):
    found = find_captions(folder, list(Published(folder).takes))
    kept = {c.take: (c.start, c.end) for c in found.captions if c.line == 2 and c.take in TIME_TAGS}
    assert kept == {"000001": (None, None), "000004": (1.0, 99.0), "000005": (50.0, 60.0)}


def test_a_mirror_follows_its_original_and_an_unlisted_take_is_reported(tmp_path):
    build(tmp_path, count=2, faults=False)
    (tmp_path / "train.txt").write_text("")
    (tmp_path / "test.txt").write_text("000000\r\n\r\n", encoding="utf-16")
    found = find_captions(tmp_path, list(Published(tmp_path).takes))
    assert found.assignments["M000000"] == ("test", "000000")
    assert [problem.take for problem in found.problems] == ["000001", "M000001"]


def test_a_take_exports_as_a_bvh_that_holds_its_positions(folder, tmp_path):
    take = formats.read(folder / "new_joint_vecs" / "000001.npy")
    expected = motion(folder.name, 1).positions
    formats.write(take, tmp_path / "take.bvh")
    back = formats.read(tmp_path / "take.bvh")
    assert (back.fps, (tmp_path / "take.bvh").read_text().count("Xposition")) == (pytest.approx(take.fps), 1)
    order = [back.skeleton.names.index(name) for name in take.skeleton.names]
    assert np.abs(back.positions[:, order] - (expected - expected[0, 0] * (1, 0, 1))).max() < 2e-3


def test_features_are_written_as_they_were_read(folder, tmp_path):
    source = folder / "new_joint_vecs" / "000002.npy"
    formats.write(formats.read(source), tmp_path / "copy.npy")
    assert np.allclose(np.load(tmp_path / "copy.npy"), np.load(source), atol=1e-3 / LAYOUTS[folder.name].unit)


def test_a_real_clip_reads_to_its_joints(mocap):
    folder = mocap("samples") / "humanml3d"
    joints = np.load(folder / "new_joints" / "012314.npy")
    for stored in humanml3d.FOLDERS:
        assert np.abs(humanml3d.read(folder / stored / "012314.npy").positions - joints).max() < 1e-4


def saved(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


FRAMES = saved(np.ones((5, 263), np.float32))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (FRAMES[:-9], "cut short"),
        (FRAMES.replace(b"(5, 263), }" + b" " * 9, b"(1000000000, 263), }"), "cut short"),
        (saved(np.array([{"motion": 1}])), "pickled"),
        (saved(np.ones((5, 24, 3))), r"\[5, 24, 3\]"),
        (saved(np.ones((2, 5, 263))), "one take"),
        (saved(np.ones((0, 263))), r"\[0, 263\]"),
        (saved(np.full((5, 263), np.nan)), "NaN"),
        (saved(np.random.default_rng(0).normal(size=(50, 263))), "normalised"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_faulty_file_is_refused_by_cause(tmp_path, content, cause):
    (tmp_path / "take.npy").write_bytes(content)
    with pytest.raises(LimbwiseError, match=cause):
        humanml3d.read(tmp_path / "take.npy")


@given(st.integers(0, 400), st.binary(min_size=1, max_size=4))
def test_a_damaged_file_is_read_or_refused(tmp_path_factory, start, damage):
    whole, path = saved(motion("kit", 0).positions[:3] * 1000), tmp_path_factory.mktemp("damaged") / "take.npy"
    path.write_bytes(whole[:start] + damage + whole[start + len(damage) :])
    try:
        take = humanml3d.read(path)
    except LimbwiseError as error:
        assert error.path == path
    else:
        assert np.isfinite(take.positions).all()
