import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from limbwise.errors import LimbwiseError
from limbwise.library import workers
from limbwise.library.scan import scan
from limbwise.tasks import normalise as stage


def renamed(motion):
    """The same take on what is, by its names, another rig."""
    names = tuple(f"other:{name}" for name in motion.skeleton.names)
    return replace(motion, skeleton=replace(motion.skeleton, names=names))


def test_scan_finds_any_depth_and_case_and_skips_hidden_files(tmp_path):
    wanted = ["A.BVH", "a/b/c/walk.Bvh", "a/run.fbx"]
    for name in [*wanted, "._A.BVH", ".git/x.bvh", "__MACOSX/a/y.bvh", "notes.txt", "a/skeleton.asf"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("x")
    (tmp_path / "a/loop").symlink_to(tmp_path)
    assert [source.name for source in scan(tmp_path)] == wanted


def test_statistics_are_those_of_the_training_split_and_its_mirror(project, motions, monkeypatch):
    monkeypatch.setattr(stage, "SHARD_FRAMES", 60)
    names = project.fill(motions[:5])
    splits = ["train", "train", "train", "val", "test"]
    rows = [f"{name},waves the left hand,{split}" for name, split in zip(names, splits, strict=True)]
    project.caption(*rows, header="file,caption,split")
    dataset = project.normalise()

    assert len(list((dataset.folder / "features").iterdir())) > 1
    features = dataset.features(["train", "val", "test"])
    assert [len(values) for values in features.values()] == dataset.takes["frames"].tolist()
    training = [features[name] for name in names[:3]]
    frames = np.concatenate(training + [dataset.codec.mirror(values) for values in training]).astype(float)
    np.testing.assert_allclose(dataset.statistics, [frames.mean(axis=0), frames.std(axis=0)], atol=1e-6)

    mirrored = dataset.captions[dataset.captions["mirrored"]]
    assert mirrored["take"].tolist() == names[:3]
    assert set(mirrored["caption"]) == {"waves the right hand"}
    assert not project.normalise(mirror=False).captions["mirrored"].any()


def test_segments_become_frames_and_uncaptioned_takes_and_short_loops_are_kept(project, motions):
    project.add("a.bvh", motions[0])
    project.add("loop.bvh", motions[1][int(0.7 * motions[1].fps) : int(motions[1].fps)])
    project.caption("a.bvh,all,,", "a.bvh,part,0.5,1", "a.bvh,rest,1,99", header="file,caption,start,end")
    dataset = project.normalise(mirror=False)
    assert dataset.takes["take"].tolist() == ["a.bvh", "loop.bvh"]
    assert set(dataset.takes["split"]) == {"train"}
    frames = dataset.takes["frames"][0]
    assert dataset.captions[["start", "end"]].to_numpy().tolist() == [[0, frames], [10, 20], [20, frames]]


def test_output_is_the_same_cold_cached_and_from_workers(project, motions, contents, monkeypatch):
    project.fill(motions[:10])
    library = contents(project.library)
    first = contents(project.normalise().folder)
    entries = {path: path.stat().st_mtime_ns for path in project.workspace.state.rglob("*.safetensors")}
    assert len(entries) == 10
    assert contents(project.normalise().folder) == first
    assert all(path.stat().st_mtime_ns == written for path, written in entries.items())

    for path in entries:  # as after a power failure
        path.write_bytes(path.read_bytes()[:-9])
    monkeypatch.setattr(workers, "BYTES_PER_WORKER", 1)
    assert contents(project.normalise().folder) == first
    assert contents(project.library) == library


def test_cache_follows_content_and_settings_and_is_pruned(project, motions):
    [name] = project.fill(motions[:1])
    before = project.normalise().takes.iloc[0]
    project.add(name, motions[1])
    after = project.normalise().takes.iloc[0]
    assert after["digest"] != before["digest"]
    assert project.normalise(fps=10).takes["frames"][0] == pytest.approx(after["frames"] / 2, abs=1)
    assert len(list(project.workspace.state.rglob("*.safetensors"))) == 1


def test_the_first_rig_is_kept_until_the_library_or_the_setting_changes(project, motions, tmp_path):
    def root(**settings):
        shutil.rmtree(project.workspace.normalised, ignore_errors=True)
        shutil.rmtree(project.workspace.state, ignore_errors=True)
        return project.normalise(**settings).codec.rig.skeleton.names[0]

    own, other = motions[0].skeleton.names[0], renamed(motions[0]).skeleton.names[0]
    project.fill(motions[:2])
    project.add("a.bvh", renamed(motions[2]))
    assert root() == own
    for index in range(3, 6):
        project.add(f"new/{index}.bvh", renamed(motions[index]))
    assert root() == own
    assert project.outcome.metrics["train_takes"] == 6
    moved = shutil.copytree(project.library, tmp_path / "moved")
    assert root(library=str(moved)) == own
    assert root(library=str(moved), skeleton=str(moved / "a.bvh")) == other
    assert root(library=str(moved), skeleton=str(moved / "walk_00.bvh")) == own

    assert root() == other
    shutil.rmtree(project.library)
    project.add("a.bvh", motions[7])  # another library, though one name is the same
    assert root(library=str(shutil.copytree(project.library, tmp_path / "second"))) == own


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("missing", "no such library"),
        ("empty", "is empty"),
        ("cut", r"walk_00.bvh, line \d+"),
        ("fbx", "(?i)export it as BVH"),  # with Blender or without
    ],
)
def test_a_library_without_takes_is_an_error_that_overwrites_nothing(project, motions, contents, fault, message):
    take = project.library / project.fill(motions[:1])[0]
    project.normalise()
    before = contents(project.workspace.root)
    if fault == "cut":
        take.write_text(take.read_text()[:-2000])
    elif fault == "fbx":
        take.rename(take.with_suffix(".fbx"))
    elif fault == "empty":
        take.unlink()
    else:
        shutil.rmtree(project.library)
    with pytest.raises(LimbwiseError, match=message):
        project.normalise()
    assert contents(project.workspace.root) == before


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        (["other:{root}"], None),
        (["other:{root}", "{root}"], None),
        (["othre:{root}"], "no readable take has the joint 'othre:{root}'. Did you mean 'other:{root}'"),
        (["{root}, other:{root}"], "no rig has all of those joints"),
        (["{root}", "{root}"], "an earlier entry fits"),
    ],
)
def test_an_entry_of_the_joint_map_that_no_rig_gets_is_refused(project, motions, tmp_path, entries, message):
    project.fill([*motions[:2], renamed(motions[2])])
    root, path = motions[0].skeleton.names[0], tmp_path / "joints.yaml"
    path.write_text("rigs:\n" + "".join(f"  - has: [{has}]\n    up: y\n" for has in entries).format(root=root))
    if message is None:
        assert len(project.normalise(joint_map=str(path)).takes) == 3
        return
    for _ in range(2):  # the second time, the takes come from the cache
        with pytest.raises(LimbwiseError, match=message.format(root=root)):
            project.normalise(joint_map=str(path))


def test_a_damaged_lock_is_named(project, motions):
    project.fill(motions[:1])
    project.normalise()
    (project.workspace.root / "library.lock.json").write_text("<<<<<<< HEAD")
    with pytest.raises(LimbwiseError, match=r"library\.lock\.json.*restore it"):
        project.normalise()


def test_workers_and_the_stage_import_nothing_heavy():
    code = """
import sys
import limbwise.library.intake
assert not {"pandas", "torch", "pyarrow"} & sys.modules.keys()
import limbwise.library.reading, limbwise.library.verdict
assert not {"great_expectations", "torch"} & sys.modules.keys()
"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
