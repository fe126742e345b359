import re
from collections import Counter
from dataclasses import replace
from itertools import product
from string import ascii_lowercase

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from limbwise.library.fingerprint import EVEN, ODD
from limbwise.library.splits import Member, assign, families


def members(count, seed=0):
    prints = np.random.default_rng(seed).integers(-3000, 3000, (count, EVEN + ODD)).tolist()
    return [Member(f"take{index}", numbers) for index, numbers in enumerate(prints)]


def split(takes, remembered=None):
    return dict(zip((take.take for take in takes), assign(takes, families(takes), remembered or {}), strict=True))


def test_shares_are_eighty_ten_ten():
    counts = Counter(split(members(4000)).values())
    np.testing.assert_allclose([counts["train"], counts["val"], counts["test"]], [3200, 400, 400], atol=80)


@given(st.integers(1, 40), st.integers(0, 40), st.integers(0, 999))
def test_adding_takes_moves_none(first, added, seed):
    takes = members(first + added, seed)
    before = split(takes[:first])
    assert "train" in before.values()
    assert before.items() <= split(takes, before).items()


def test_the_only_captioned_take_is_trained_on():
    takes = members(40)
    held_out = next(name for name, where in split(takes).items() if where == "test")
    assert split([replace(take, captions=["walks"] * (take.take == held_out)) for take in takes])[held_out] == "train"


@pytest.mark.parametrize("form", ["{} {}", "a person does the {}{} once more"])
def test_a_set_with_one_clip_for_each_action_is_all_trained_on(form):
    actions = product(["walk", "run", "sword", "crouch", "swim", "fall"], ["left", "right", "start", "stop", "loop"])
    takes = [replace(take, captions=[form.format(*action)]) for take, action in zip(members(30), actions, strict=True)]
    assert set(split(members(30)).values()) != {"train"}
    assert set(split(takes).values()) == {"train"}


def test_a_few_rare_actions_among_repeated_ones_are_drawn_like_any_other():
    names = [f"walk {index}" for index in range(40)] + list(ascii_lowercase)
    takes = [replace(take, captions=[name]) for take, name in zip(members(66), names, strict=True)]
    assert split(takes) == split(members(66))


def test_a_group_shares_a_split_and_follows_a_stated_one():
    takes = [replace(take, group=f"actor{index // 5}") for index, take in enumerate(members(200))]
    takes[0] = replace(takes[0], stated="test")
    chosen = np.array(list(split(takes).values())).reshape(-1, 5)
    assert (chosen == chosen[:, :1]).all()
    assert chosen[0, 0] == "test"
    assert len(set(chosen.flat)) == 3


def test_a_new_group_never_moves_a_trained_take_to_the_test_split():
    takes = [replace(take, group="anna") for take in members(2)]
    assert set(split(takes, {"take0": "test", "take1": "train"}).values()) == {"train"}


def test_takes_keep_their_splits_when_renamed_and_exported_again(project, motions):
    names = project.fill(motions[:9])
    stated = dict(zip(names, ["train", "val", "test"] * 3, strict=True))
    project.caption(*(f"{name},walks,{where}" for name, where in stated.items()), header="file,caption,split")
    assert project.splits() == stated

    # Without the column, only memory can give these splits: so few takes would all be drawn for training.
    (project.library / "captions.csv").unlink()
    expected = {}
    for index, (name, motion) in enumerate(zip(names, motions, strict=False)):
        old, new = project.library / name, f"moved/run_{9 - index}.{'glb' if index >= 6 else 'bvh'}"
        project.add(new, replace(motion, name="", skeleton=replace(motion.skeleton, unit=0.0254)))
        if index < 3:
            rounded = re.sub(r"-?\d+\.\d+(?= )", lambda number: f"{float(number[0]):.1f}", old.read_text())
            (project.library / new).write_text(rounded)
        old.unlink()
        expected[new] = stated[name]
    assert {take.partition("#")[0]: where for take, where in project.splits().items()} == expected


def test_copies_and_mirror_images_go_with_their_take(project, motions):
    names = project.fill(motions[:3])
    dataset = project.normalise()
    codec = dataset.codec
    features = dataset.features(["train"])[names[1]]
    project.add("copy.bvh", motions[0])
    project.add("mirror.bvh", codec.rig.restore(codec.decode(codec.mirror(features))))
    project.caption(f"{names[0]},a,val", f"{names[1]},b,test", f"{names[2]},c,", header="file,caption,split")
    splits = project.splits()
    assert (splits["copy.bvh"], splits["mirror.bvh"], splits[names[2]]) == ("val", "test", "train")
