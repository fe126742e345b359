import pickle
from fractions import Fraction

import numpy as np
import pytest
import torch

from limbwise.errors import LimbwiseError
from limbwise.evaluation.clips import Clip
from limbwise.evaluation.guo import crop, eligible
from limbwise.evaluation.guo_files import load_guo_matcher

CHECKPOINT = "text_mot_match/model/finest.tar"


def test_embeddings_are_those_of_the_public_definition(guo_folder):
    """The expected numbers come from the authors' networks, given the same seeded weights."""
    matcher = load_guo_matcher(guo_folder)
    texts = [
        "a/DET person/NOUN walk/VERB left/ADV and/CCONJ juggle/VERB",
        "hand/NOUN ball/NOUN slowly/ADV " * 8 + "a/DET",
    ]
    expected = [[-0.88020, 0.40396, 0.33256], [-0.92156, 0.45340, 0.16323]]
    np.testing.assert_allclose(matcher.embed_texts(texts), expected, atol=1e-4)
    rng = np.random.RandomState(1)
    clips = [rng.normal(size=(frames, 263)) for frames in (40, 196)]
    expected = [[-0.33498, -0.20591, 0.27074], [0.14245, -0.08722, 0.24175]]
    np.testing.assert_allclose(matcher.embed_motions(clips), expected, atol=1e-4)


def test_the_authors_own_layout_is_found(guo_folder):
    folder = guo_folder.parent / "checkpoints/t2m"
    (guo_folder / "glove").rename(guo_folder.parent / "glove")
    (guo_folder / "Comp_v6_KLD01").mkdir()
    (guo_folder / "meta").rename(guo_folder / "Comp_v6_KLD01/meta")
    folder.parent.mkdir()
    guo_folder.rename(folder)
    assert load_guo_matcher(folder).networks.width == 263


def test_every_missing_file_is_named(guo_folder):
    (guo_folder / "meta/std.npy").unlink()
    (guo_folder / CHECKPOINT).unlink()
    with pytest.raises(LimbwiseError, match=r"lacks .*finest\.tar, meta/std\.npy"):
        load_guo_matcher(guo_folder)


@pytest.mark.parametrize(
    ("name", "spoil"),
    [
        ("glove/our_vab_words.pkl", lambda path: path.write_bytes(pickle.dumps({"walk": Fraction(1, 2)}))),
        ("glove/our_vab_idx.pkl", lambda path: path.write_bytes(path.read_bytes()[:20])),
        ("glove/our_vab_data.npy", lambda path: np.save(path, np.zeros((3, 10)))),
        ("meta/mean.npy", lambda path: np.save(path, np.zeros(251))),
        ("meta/mean.npy", lambda path: np.save(path, np.zeros(263, object))),
        ("meta/std.npy", lambda path: np.save(path, np.zeros(263))),
        (CHECKPOINT, lambda path: torch.save({**torch.load(path), "epoch": Fraction(1, 2)}, path)),
        (CHECKPOINT, lambda path: torch.save({"text_encoder": {}}, path)),
        (CHECKPOINT, lambda path: path.write_bytes(path.read_bytes()[:500])),
    ],
)
def test_a_file_that_is_wrong_or_holds_objects_is_refused_by_name(guo_folder, name, spoil):
    spoil(guo_folder / name)
    with pytest.raises(LimbwiseError) as refusal:
        load_guo_matcher(guo_folder)
    assert refusal.value.path == guo_folder / name


def test_the_length_filter():
    frames = {f"{length}": length for length in (23, 24, 39, 40, 199, 200)}
    clips = [Clip(take, "test", 0, length, False, ("a", "b"), ("a/X", "b/X")) for take, length in frames.items()]
    assert [clip.take for clip in eligible(clips, frames, 263)] == ["40", "199"]
    assert [clip.take for clip in eligible(clips, frames, 251)] == ["24", "39", "40", "199"]
    parts = [Clip(take, "test", 10, 60, False, ("a", "b"), ("a/X", "b/X")) for take in ("199", "200")]
    assert [(clip.take, clip.captions) for clip in eligible(parts, frames, 263)] == [("199", ("a",)), ("199", ("b",))]


def test_crops_are_whole_units_and_one_in_three_is_shorter():
    rng = np.random.default_rng(0)
    crops = [crop(np.arange(43), rng) for _ in range(900)]
    assert {(len(each), each[0]) for each in crops} == {(40, s) for s in range(4)} | {(36, s) for s in range(8)}
    assert np.mean([len(each) == 36 for each in crops]) == pytest.approx(1 / 3, abs=0.05)
