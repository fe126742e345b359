import json
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

from limbwise import formats
from limbwise.cli import cli
from limbwise.formats.bvh_reader import loads
from limbwise.formats.gltf_writer import write_clips
from limbwise.formats.text import read_text
from limbwise.motion.motion import Motion
from limbwise.motion.rotations import about
from limbwise.motion.skeleton import unrotated
from limbwise.motion.smpl import smpl_skeleton


def convert(*arguments):
    return CliRunner().invoke(cli, ["convert", *map(str, arguments)], catch_exceptions=False)


def as_written(path):
    return loads(read_text(path), path)[0]


def files(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


@pytest.fixture
def person():
    """A synthetic figure half as large again as SMPL, in centimetres, who lowers the left arm while gliding."""
    smpl = smpl_skeleton()
    skeleton = replace(smpl, offsets=smpl.offsets * 1.5, unit=0.01)
    rotations = unrotated(10, len(smpl))
    rotations[:, 16] = about(2, np.linspace(0, -1, 10))
    return Motion.rigid(skeleton, rotations, skeleton.offsets[0] + np.linspace(0, 1, 10)[:, None] * (0, 0, 0.3), 30.0)


def test_bvh_to_bvh_changes_nothing_even_where_unit_and_up_cannot_be_told(tmp_path, random_motion):
    random_motion(0, unit=0.003).save(tmp_path / "in.bvh")
    assert convert(tmp_path / "in.bvh", tmp_path / "out.bvh").exit_code == 0
    before, after = as_written(tmp_path / "in.bvh"), as_written(tmp_path / "out.bvh")
    assert (after.skeleton.to_dict(), after.fps) == (before.skeleton.to_dict(), before.fps)
    np.testing.assert_allclose(after.positions, before.positions, atol=1e-4)


def test_every_sample_converts_to_bvh_and_back_within_a_thousandth_of_its_height(tmp_path, mocap):
    samples = sorted((mocap("samples") / "bvh").glob("*.bvh"))
    assert len(samples) == 15
    for sample in samples:
        assert convert(sample, tmp_path / "once.bvh").exit_code == 0
        assert convert(tmp_path / "once.bvh", tmp_path / "twice.bvh").exit_code == 0
        before, after = as_written(sample), as_written(tmp_path / "twice.bvh")
        for kept in "names", "parents", "channels":
            assert getattr(after.skeleton, kept) == getattr(before.skeleton, kept)
        assert (len(after), after.fps) == (len(before), before.fps)
        height = np.ptp(before.positions[:, 1:], axis=1).max(axis=1).min()
        assert np.linalg.norm(after.positions - before.positions, axis=-1).max() < 1e-3 * height, sample.name


def test_a_chain_of_formats_comes_back_to_the_same_bvh(tmp_path, person):
    person.save(tmp_path / "a.bvh")
    for source, target in ("a.bvh", "b.glb"), ("b.glb", "c.npz"), ("c.npz", "d.gltf"), ("d.gltf", "e.bvh"):
        assert convert(tmp_path / source, tmp_path / target).exit_code == 0
    np.testing.assert_allclose(*(as_written(tmp_path / name).positions for name in ("a.bvh", "e.bvh")), atol=1e-3)


@pytest.mark.parametrize("skeleton", ["smpl", "file"])
def test_another_rig_and_rate(tmp_path, person, skeleton):
    person.save(tmp_path / "in.bvh")
    if skeleton == "file":
        formats.read_rig("smpl").restore(formats.read_rig("smpl").adopt(person)).save(skeleton := tmp_path / "rig.glb")
    assert convert(tmp_path / "in.bvh", tmp_path / "out.npz", "--skeleton", skeleton, "--fps", 10).exit_code == 0
    moved = formats.read(tmp_path / "out.npz")
    assert (len(moved), moved.fps) == (4, 10)
    arm = np.diff(moved.positions[-1, [moved.skeleton.names.index(person.skeleton.names[n]) for n in (16, 18)]], axis=0)
    np.testing.assert_allclose(arm, np.diff(person.positions[-1, [16, 18]], axis=0) / 1.5, atol=0.02)


def test_a_folder_keeps_its_layout_and_a_bad_file_does_not_lose_the_rest(tmp_path, person):
    source = tmp_path / "in"
    person.save(source / "deep" / "walk.v2.bvh")
    write_clips([replace(person, name=name) for name in ("Run", "../Rig|Sit")], source / "both.glb")
    (source / "cut.bvh").write_text("HIERARCHY\nROOT Hips\n")
    (source / "old.fbx").write_text("data")
    (source / "notes.txt").write_text("not motion")
    for _ in range(2):  # the second run finds the first one's output inside its input
        result = convert(source, source / "out", "--format", "npz", "--json")
        assert result.exit_code == 1
        assert files(source / "out") == ["both/Run.npz", "both/_Rig_Sit.npz", "deep/walk.v2.npz"]
        assert [json.loads(result.stdout)[key] for key in ("written", "failed")] == [3, 2]
        assert "cut.bvh, line 2: the file is cut short" in result.stderr


def test_clips_stay_together_in_glb_and_must_be_named_for_one_bvh(tmp_path, person):
    write_clips([replace(person, name="Run"), replace(person[:4], name="Sit")], tmp_path / "in.glb")
    assert convert(tmp_path / "in.glb", tmp_path / "out.gltf").exit_code == 0
    assert [clip.name for clip in formats.read_clips(tmp_path / "out.gltf")] == ["Run", "Sit"]
    assert "in.glb#Run" in convert(tmp_path / "in.glb", tmp_path / "out.bvh").stderr
    assert convert(tmp_path / "in.glb#Sit", tmp_path / "out.bvh").exit_code == 0
    assert len(as_written(tmp_path / "out.bvh")) == 4


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("in/a.bvh in/a.bvh", "would be overwritten"),
        ("in/a.bvh link.bvh", "would be overwritten"),
        ("in/a.bvh in", "would be overwritten"),
        ("in/A.npz in/a.bvh --skeleton in/a.bvh", "would be overwritten"),
        ("in out", "would be written here"),
        ("in out.bvh", "must be a folder"),
        ("in/a.bvh out.dae", "does not write .dae"),
        ("in/a.bvh out.glb --format npz", "--format"),
        ("in/a.bvh out.glb --fps nan", "--fps"),
        ("in/a.bvh out.glb --skeleton mixamo", "no such skeleton"),
        ("in/b.bvh out.glb", "no such file"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(tmp_path, monkeypatch, person, arguments, words):
    monkeypatch.chdir(tmp_path)
    for name in "a.bvh", "A.npz":
        person.save(tmp_path / "in" / name)
    (tmp_path / "link.bvh").symlink_to("in/a.bvh")
    before = {name: (tmp_path / name).read_bytes() for name in files(tmp_path)}
    result = convert(*arguments.split())
    assert result.exit_code != 0 and words in result.stderr
    assert {name: (tmp_path / name).read_bytes() for name in files(tmp_path)} == before
