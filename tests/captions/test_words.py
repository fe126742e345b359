import pytest
from hypothesis import given
from hypothesis import strategies as st

from limbwise.captions import can_mirror, caption_from_name, find_captions, mirror_caption


@pytest.mark.parametrize(
    ("take", "caption"),
    [
        ("Male1_B10_WalkTurnLeft45.bvh", "walk turn left 45"),
        ("shoot/dataset-2_walk-turn-left_active_001.bvh", "walk turn left active"),
        ("Female1_C24_SideStepLeft.bvh", "side step left"),
        ("hero.glb#Armature|Sword_Attack|BaseLayer", "sword attack"),
        ("Jumping Jacks (2).glb#mixamo.com", "jumping jacks"),
        ("Knight@RunFwd_L90_v2.bvh", "run forward left 90"),
        ("JUMP_2_times_FINAL.BVH", "jump 2 times"),
        ("walk_045.bvh", "walk"),
        ("walk1_subject5.bvh", "walk"),
        ("DrückenLinks.bvh", "drücken links"),
        ("歩く_01.bvh", "歩く"),
        ("Take_0042.bvh", ""),
        ("02/02_01.amc", ""),
        ("01.glb#mixamo.com", ""),
        ("01.glb#Armature|Action", ""),
        ("Untitled.glb#ArmatureAction.001", ""),
        ("MCPM_20240131_101500.bvh", ""),
        ("3f2a9bde-77fa-4c1d-beef-0123456789ab.bvh", ""),
        ("S01_T003_actor2.bvh", ""),
        ("A_Run_Lft_45.bvh", "run left 45"),
        ("A_Pose.bvh", "a pose"),
        ("JogRt.bvh", "jog right"),
        ("Strafe_Lt_rt.bvh", "strafe left"),
        ("walk_bck.bvh", "walk back"),
    ],
)
def test_what_a_name_says(take, caption):
    assert caption_from_name(take) == caption


def test_names_are_read_only_where_there_is_nothing_else(tmp_path):
    takes = ["Walk.bvh", "run.bvh", "Take_01.bvh"]
    (tmp_path / "labels.csv").write_text("file,caption\nWalk.bvh,a stroll\n")
    found = find_captions(tmp_path, takes)
    assert (found.origin, [caption.text for caption in found.captions]) == ("names", ["walk", "run"])
    assert [(problem.kind, problem.path.name) for problem in found.problems] == [("unused_table", "labels.csv")]

    (tmp_path / "walk.TXT").write_text("a stroll\n\nlap #2#lap/NOUN#1.0#2.5\n", encoding="utf-16")
    (tmp_path / "run.bvh.txt").write_text("")
    found = find_captions(tmp_path, takes)
    assert found.origin == "sidecar"
    assert [(c.take, c.text, c.end) for c in found.captions] == [
        ("Walk.bvh", "a stroll", None),
        ("Walk.bvh", "lap #2", 2.5),
    ]
    assert [(problem.kind, problem.take) for problem in found.problems] == [("bad_caption", "run.bvh")]

    (tmp_path / "captions.csv").write_text("file,caption\nWalk.bvh,from the table\n")
    assert [caption.text for caption in find_captions(tmp_path, takes).captions] == ["from the table"]


@pytest.mark.parametrize(
    ("caption", "mirrored"),
    [
        ("raises the left hand, then the right", "raises the right hand, then the left"),
        ("Left foot, RIGHT arm", "Right foot, LEFT arm"),
        ("drifts leftwards with a left-hand wave", "drifts rightwards with a right-hand wave"),
        ("walk_left_01", "walk_right_01"),
        ("Clockwise, then counterclockwise", "Counterclockwise, then clockwise"),
        ("stands upright and turns left right away", "stands upright and turns right right away"),
        ("right after that he steps right", "right after that he steps left"),
        ("turns right after a jump", "turns left after a jump"),
        ("moves to the right before sitting", "moves to the left before sitting"),
        ("puts his left behind his back", "puts his right behind his back"),
        ("lifts the right back leg", "lifts the left back leg"),
        ("bends the right arm at a right angle", "bends the left arm at a right angle"),
        ("they all right-click", "they all left-click"),
    ],
)
def test_mirroring_swaps_sides_both_ways(caption, mirrored):
    assert mirror_caption(caption) == mirrored
    assert mirror_caption(mirrored) == caption
    assert can_mirror(caption)


@pytest.mark.parametrize(
    "caption",
    ["kicks with R foot", "turn_L90", "winkt mit der linken Hand", "tourne à droite", "右手を振る", "машет левой"],
)
def test_a_side_that_would_not_be_swapped_keeps_a_caption_from_being_mirrored(caption):
    assert not can_mirror(caption)
    assert can_mirror("she'll do a plié, then a fouetté")


@pytest.mark.parametrize("spelling", ["counter-clockwise", "counter clockwise", "anticlockwise", "anti-clock wise"])
def test_every_spelling_of_the_other_way_round(spelling):
    assert mirror_caption(f"spins {spelling}.") == "spins clockwise."


@pytest.mark.parametrize(
    "caption",
    [
        "stands upright in bright light, frightened, with leftovers",
        "gets up right away",
        "sits down right after",
        "is all right now",
        "walks in a right-angled triangle",
        "falls and gets right back up",
        "holds it right in front of him",
        "stumbles and tries to right himself",
        "carries on where he left off",
    ],
)
def test_mirroring_leaves_other_meanings_alone(caption):
    assert mirror_caption(caption) == caption


@given(st.lists(st.sampled_from(["left", "Right", "clockwise", "upright", "hand", "walks", ",", "é"])).map(" ".join))
def test_mirroring_twice_changes_nothing(caption):
    assert mirror_caption(mirror_caption(caption)) == caption


@given(st.text())
def test_any_name_gives_plain_words_or_nothing(name):
    caption = caption_from_name(f"{name}.bvh")
    assert caption == " ".join(caption.split())
    assert not caption.replace(" ", "").isdecimal()


def test_a_table_may_name_the_files_from_which_the_takes_were_exported(tmp_path):
    (tmp_path / "captions.csv").write_text("file,caption\nWalk.FBX,a stroll\nrun.c3d,a dash\nrun.glb,another take\n")
    found = find_captions(tmp_path, ["walk.bvh", "day 1/run.bvh"])
    assert [(c.take, c.text) for c in found.captions] == [("walk.bvh", "a stroll"), ("day 1/run.bvh", "a dash")]
    assert [(problem.kind, problem.line) for problem in found.problems] == [("caption_without_take", 4)]
