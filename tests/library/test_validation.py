import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from great_expectations import expectations as expect

from limbwise.cli.validate import validate
from limbwise.errors import LimbwiseError
from limbwise.library.expectations import check
from limbwise.library.rules import RULES
from limbwise.library.survey import Survey
from limbwise.library.verdict import Verdict

HOSTILE = "<img src=x onerror=alert(1)>"


def moved(motion, frames, joint, by):
    translations = motion.translations.copy()
    translations[frames, joint] += by
    return replace(motion, translations=translations, skeleton=replace(motion.skeleton, channels=None))


def held(motion, seconds):
    frames = np.full(round(seconds * motion.fps), 10)
    return replace(motion, rotations=motion.rotations[frames], translations=motion.translations[frames])


@pytest.fixture(scope="module")
def faulty(module_project, motions):
    """A library with one fault of each kind, after `normalise`."""
    project, add = module_project, module_project.add
    good = project.fill(motions[:4])
    text = (project.library / good[0]).read_text()
    (project.library / "cut.bvh").write_text(text[:-2000])
    (project.library / f"{HOSTILE}.bvh").write_text("")
    (project.library / "source.fbx").write_text("Kaydara")
    (project.library / "copy.bvh").write_text(text)
    add("pose.bvh", motions[4][:1])
    add("bind_pose.bvh", held(motions[4], 2))
    add("short.bvh", motions[5][20:24])
    add("frozen.bvh", held(motions[6], 2))
    add("jump.bvh", moved(motions[7], slice(round(motions[7].fps), None), 0, (3, 0, 0)))
    add("skip.bvh", moved(motions[8], slice(20, None), 0, (0.3, 0, 0)))
    add("sunk.bvh", moved(motions[9], slice(None), 0, (0, -0.4, 0)))
    add("stretch.bvh", moved(motions[10], slice(20, None), len(motions[10].skeleton) - 2, (0, -0.15, 0)))
    stick = "HIERARCHY\nROOT a\n{\nOFFSET 0 0 0\nCHANNELS 3 Zrotation Xrotation Yrotation\nJOINT b\n{\nOFFSET 0 1 0\n"
    stick += "CHANNELS 3 Zrotation Xrotation Yrotation\nEnd Site\n{\nOFFSET 0 1 0\n}\n}\n}\nMOTION\nFrames: 20\n"
    (project.library / "stick.bvh").write_text(
        stick + "Frame Time: 0.05\n" + "".join(f"{angle} 0 0 0 0 0\n" for angle in range(20))
    )
    project.caption(
        f"{good[0]},walks,,,train",
        "copy.bvh,walks,,,test",
        "absent.bvh,walks,,,",
        f"{good[1]},,,,",
        f"{good[1]},walks,1,0.5,",
        f"{good[1]},walks,30,40,",
        f"{good[1]},walks,0,40,",
        f"{good[2]},{'walks on ' * 40},,,holdout",
        *(f"{name}.bvh,walks,,," for name in ("cut", "skip", "sunk", "stretch")),
        header="file,caption,start,end,split",
    )
    project.dataset = project.normalise()
    return project


@pytest.fixture(scope="module")
def report(faulty):
    with pytest.raises(LimbwiseError, match=r"(?s)stops before training.*index\.html"):
        faulty.validate()
    return json.loads((faulty.workspace.reports / "validation/report.json").read_text())


def test_each_fault_is_found_and_nothing_else(report):
    found = {}
    for finding in report["findings"]:
        found.setdefault(finding["rule"], set()).add(
            finding["line"] if finding["file"] == "captions.csv" else finding["file"]
        )
    assert found.pop("glitch") - {"stretch.bvh"} == {"skip.bvh"}
    assert found == {
        "other_format": {"source.fbx"},
        "unreadable": {"cut.bvh", f"{HOSTILE}.bvh"},
        "static_pose": {"pose.bvh", "bind_pose.bvh"},
        "too_short": {"short.bvh"},
        "frozen": {"frozen.bvh"},
        "jump": {"jump.bvh"},
        "other_rig": {"stick.bvh"},
        "bone_length": {"stretch.bvh"},
        "under_floor": {"sunk.bvh"},
        "duplicate": {"walk_00.bvh"},
        "leak": {"walk_00.bvh"},
        "caption_without_take": {4},
        "bad_caption": {5},
        "bad_time_range": {6, 7},
        "past_the_end": {8},
        "long_caption": {9},
        "caption_table": {9},
        "take_without_caption": {"walk_03.bvh"},
    }
    by_file = {finding["file"]: finding for finding in report["findings"]}
    assert by_file["cut.bvh"]["line"] > 100
    assert by_file["jump.bvh"]["at"] == pytest.approx(1, abs=0.05)


def test_bad_takes_are_left_out_and_counted_and_noisy_ones_kept(faulty, report):
    kept = {"copy.bvh", "skip.bvh", "stretch.bvh", "sunk.bvh", *(f"walk_0{index}.bvh" for index in range(4))}
    assert set(faulty.dataset.takes["take"]) == kept
    assert report["bad_share"] == pytest.approx(6 / 14)
    assert "6 set aside" in faulty.outcome.summary
    assert "3 skipped" in faulty.outcome.summary


def test_pandas_and_great_expectations_agree(faulty, report):
    verdict = Verdict.of(Survey.read(faulty.dataset.folder.with_name("survey"), faulty.dataset.codec))
    assert [vars(finding) for finding in verdict.findings] == report["findings"]
    assert len(report["checks"]) == len(RULES)


def test_the_page_is_offline_escaped_and_in_order(faulty, report):
    page = (faulty.workspace.reports / "validation/index.html").read_text()
    assert HOSTILE not in page
    assert "&lt;img src=x" in page
    assert not re.search(r"https?:|<script|<link", page)
    assert page.count('src="data:image/webp') >= 4
    places = [page.index(title) for title in ("Failed", "What to mend", "The library", "detected skeleton", "Suspect")]
    assert places == sorted(places)


def test_training_may_start_only_within_the_share(project, motions):
    project.fill(motions[:3])
    project.add("Take_0042.bvh", motions[3])
    (project.library / "empty.bvh").touch()
    project.normalise()
    seal = project.workspace.root / "data/validated.json"
    project.validate(max_bad_share=0.2)
    assert seal.exists()
    draft = (project.workspace.reports / "validation/captions.csv").read_text().splitlines()
    assert draft[:3] == ["file,caption", "Take_0042.bvh,", "walk_00.bvh,walk"]
    with pytest.raises(LimbwiseError, match=r"20\.0% of the takes"):
        project.validate(max_bad_share=0.19)
    assert not seal.exists()


def test_the_command_checks_files_and_libraries_and_writes_only_the_report(project, motions, contents, tmp_path):
    def run(path, folder=tmp_path / "report"):
        return CliRunner().invoke(validate, [str(path), "--report", str(folder), "--json"])

    good = project.add("Take_01.bvh", motions[0])
    result = run(good)
    assert (result.exit_code, json.loads(result.stdout)["findings"]) == (0, [])
    assert "No training take has a caption" in json.loads(run(project.library).stdout)["failure"]

    good.write_text(good.read_text()[:-2000])
    before = contents(project.library)
    result = run(good)
    assert (result.exit_code, json.loads(result.stdout)["findings"][0]["rule"]) == (1, "unreadable")
    assert "Failed" in (tmp_path / "report/index.html").read_text()
    assert "never written to" in str(run(project.library, project.library / "report").exception)
    assert contents(project.library) == before


def test_a_published_data_set_keeps_its_features_and_splits(project, motions):
    folder = project.library / "new_joint_vecs"
    for index, motion in enumerate(motions[:3]):
        project.add(f"new_joint_vecs/00000{index}.npy", motion)
    features = np.load(folder / "000000.npy")
    np.save(folder / "000003.npy", np.where(np.arange(len(features))[:, None] == 7, np.nan, features))
    np.save(folder / "000004.npy", features[:1])
    (project.library / "texts").mkdir()
    for index in range(6):
        (project.library / f"texts/00000{index}.txt").write_text("turns left#turn/VERB left/ADV#0.0#0.0\n")
    for split, ids in {"train": (0, 4, 5), "val": (1,), "test": (2, 3)}.items():
        (project.library / f"{split}.txt").write_text("".join(f"00000{index}\n" for index in ids))

    dataset = project.normalise(fps=30)
    assert (dataset.codec.kind, dataset.codec.fps) == ("guo", 20)
    assert dataset.takes["split"].tolist() == ["train", "val", "test"]
    np.testing.assert_array_equal(dataset.features(["train"])["000000"], features)
    assert dataset.captions["tagged"].tolist() == ["turn/VERB left/ADV"] * 3
    project.validate(max_bad_share=0.5)
    findings = json.loads((project.workspace.reports / "validation/report.json").read_text())["findings"]
    assert {(finding["rule"], finding["file"]) for finding in findings} >= {
        ("not_finite", "new_joint_vecs/000003.npy"),
        ("static_pose", "new_joint_vecs/000004.npy"),
        ("caption_without_take", "texts/000005.txt"),
    }


def test_nan_is_outside_every_range_and_rows_are_positions():
    frame = pd.DataFrame({"value": [1, np.nan, *[9] * 300]}, index=np.arange(302)[::-1])
    within = expect.ExpectColumnValuesToBeBetween(column="value", max_value=3)
    [failure] = check(frame, [within, expect.ExpectTableRowCountToEqual(value=302)])
    assert failure.rows == list(range(1, 302))
    with pytest.raises(RuntimeError, match="could not run"):
        check(frame, [expect.ExpectColumnValuesToBeBetween(column="misspelt", max_value=3)])
