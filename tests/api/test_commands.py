import json

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

import limbwise
from limbwise.cli import cli
from limbwise.prompts import read_prompts


@pytest.fixture
def run(folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda command, *arguments: CliRunner().invoke(
        cli, [command, "--model", str(folder), *map(str, arguments)], catch_exceptions=False
    )


def test_the_extension_chooses_the_format(run, model):
    for name in ("a.bvh", "a.npz", "a.gif"):
        assert "1.0 s, seed 3" in run("generate", "wave", "-o", name, "--seed", 3, "--seconds", 1).stdout
    (expected,) = model.generate("wave", seed=3, seconds=1)
    np.testing.assert_allclose(limbwise.read("a.bvh").positions, expected.positions, atol=1e-4)
    np.testing.assert_allclose(np.load("a.npz")["positions"], expected.positions, atol=1e-4)
    assert Image.open("a.gif").n_frames > 10


def test_a_table_of_prompts_gives_each_row_its_options_and_a_manifest(run, model, tmp_path):
    (tmp_path / "p.csv").write_text("Name;Prompt;Seed;Seconds;Count\nhi;wave, twice;7;1,5;\n;run;;;2\n")
    assert run("generate", "--prompts", "p.csv", "-o", "out", "--seed", 1, "--seconds", 1).exit_code == 0
    made = json.loads((tmp_path / "out/manifest.json").read_text())["motions"]
    assert [(row["file"], row["prompt"], row["seed"], row["frames"]) for row in made] == [
        ("hi.bvh", "wave, twice", 7, 45),
        ("0001_0.bvh", "run", 1, 30),
        ("0001_1.bvh", "run", 2, 30),
    ]
    (alone,) = model.generate("run", seed=2, seconds=1)
    np.testing.assert_allclose(limbwise.read("out/0001_1.bvh").positions, alone.positions, atol=1e-3)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_prompt_on_each_line_as_people_save_it(tmp_path, encoding):
    (tmp_path / "p.txt").write_bytes("walk, then run \r\n\r\ndo a plié\r\n".encode(encoding))
    jobs = read_prompts(tmp_path / "p.txt", 0, 1)
    assert [(job.name, job.request.prompt) for job in jobs] == [("0000", "walk, then run"), ("0001", "do a plié")]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("name,prompt\n../up,walk\n", "line 2: '../up' cannot name a file"),
        ("name,prompt\nwalk,walk\nWalk.bvh,run\n", "line 3: the name 'Walk' is taken by line 2"),
        ("name,prompt,seed\na,walk,soon\n", "line 2: seed must be a whole number"),
        ("name,prompt,secnds\na,walk,2\n", "Did you mean `seconds`"),
        ("name,prompt\na,walk\nb,\n", "line 3: the prompt is empty"),
        (f"name,prompt\na,walk\nb,{'run ' * 80}\n", "line 3: the prompt"),
    ],
    ids=range(6),
)
def test_one_bad_row_is_named_and_nothing_is_written(run, tmp_path, table, message):
    (tmp_path / "p.csv").write_text(table)
    result = run("generate", "--prompts", "p.csv", "-o", "out")
    assert result.exit_code == 1
    assert message in result.stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["generate", ""], "the prompt is empty"),
        (["generate", "walk " * 90], "too long"),
        (["generate", "walk", "--model", "./missing"], "there is no model folder"),
        (["generate", "walk", "--device", "tpu"], "no device 'tpu'"),
        (["reconstruct", "cut.bvh"], "cut.bvh"),
        (["reconstruct", "kept.bvh"], "would be overwritten"),
    ],
    ids=range(6),
)
def test_a_mistake_gets_a_clear_error_and_overwrites_nothing(run, take, tmp_path, arguments, message):
    (tmp_path / "cut.bvh").write_bytes(take.read_bytes()[:-5000])
    (tmp_path / "kept.bvh").write_bytes(take.read_bytes())
    result = run(*arguments, "-o", "kept.bvh")
    assert result.exit_code == 1
    assert message in result.stderr
    assert len(result.stderr.splitlines()) <= 2
    assert (tmp_path / "kept.bvh").read_bytes() == take.read_bytes()


def test_reconstruct_reports_how_far_its_output_is_from_the_take(run, take):
    report = json.loads(run("reconstruct", take, "-o", "back.bvh", "--json").stdout)
    original, back = limbwise.read(take), limbwise.read("back.bvh")
    assert len(back) == len(original)
    distance = 1000 * np.linalg.norm(back.positions - original.positions, axis=-1).mean()
    assert report["with_travel_mm"] == pytest.approx(distance, rel=0.05)
