"""Model folders that earlier releases made: `make.py` keeps one for each format version."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import limbwise
from limbwise.folder import FORMAT_VERSION
from limbwise.lineage import Lineage

HERE = Path(__file__).parent
PARTS = ("tokeniser", "generator", "captions")


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(HERE / str(FORMAT_VERSION) / "model", tmp_path / "model")


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_kept_model_opens_and_gives_its_stored_motion(version):
    kept = HERE / str(version)
    model, stored = limbwise.load(kept / "model", device="cpu"), np.load(kept / "positions.npy")
    made = [model.generate(**call)[0].positions for call in json.loads((kept / "calls.json").read_text())]
    assert np.abs(stored[0] - stored[1]).max() > 0.05  # or any motion would pass
    np.testing.assert_allclose(made, stored, atol=0.005)
    assert Lineage.read(kept / "model").takes


@pytest.mark.parametrize("part", PARTS)
def test_a_newer_format_is_refused(folder, part):
    path = folder / f"{part}.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format_version": FORMAT_VERSION + 1}))
    with pytest.raises(limbwise.LimbwiseError, match=f"format {FORMAT_VERSION + 1}; upgrade Limbwise") as refusal:
        limbwise.load(folder)
    assert refusal.value.path == folder


DAMAGE = {
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:-40]),
    "a flipped bit": lambda path: path.write_bytes((data := path.read_bytes())[:-2] + bytes([data[-2] ^ 1, data[-1]])),
    "empty": lambda path: path.write_bytes(b""),
    "missing": lambda path: path.unlink(),
    "another part's": lambda path: shutil.copyfile(
        path.with_stem("generator" if path.stem == "tokeniser" else "tokeniser"), path
    ),
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("name", [f"{part}.{kind}" for part in PARTS for kind in ("json", "safetensors")])
def test_a_damaged_file_is_refused(folder, name, damage):
    DAMAGE[damage](folder / name)
    with pytest.raises(limbwise.LimbwiseError, match=rf"{Path(name).stem}( files are damaged|\.json and)") as refusal:
        limbwise.load(folder)
    assert refusal.value.path == folder
