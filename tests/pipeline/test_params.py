import codecs

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from limbwise.errors import LimbwiseError
from limbwise.params import Params
from limbwise.params.loading import load_params, preset_params, presets
from limbwise.params.writing import dump_params


def load(folder, content):
    path = folder / "params.yaml"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return load_params(path)


@pytest.mark.parametrize("preset", ["smoke", "cpu", "gpu", "paper"])
def test_a_preset_is_read_back_as_written(tmp_path, preset):
    params = preset_params(preset)
    assert load(tmp_path, dump_params(params)) == params
    assert params.train_vqvae.steps == presets()[preset].get("train_vqvae", {}).get("steps", Params().train_vqvae.steps)


def test_docstrings_become_comments_even_when_inherited():
    section = dump_params(Params()).partition("train_generator:")[2]
    assert "  # Optimiser steps.\n  steps:" in section


@settings(max_examples=15)
@given(st.text(st.characters(exclude_categories=["Cs", "Cc"]), min_size=1, max_size=200))
def test_a_library_path_stays_text(tmp_path_factory, text):
    params = preset_params("cpu", {"normalise": {"library": text}})
    assert load(tmp_path_factory.mktemp("params"), dump_params(params)).normalise.library == text


CLEAN = "normalise:\n  library: Zoë\ntrain_vqvae:\n  learning_rate: 2e-4\n  steps: 1e3\n"


@pytest.mark.parametrize(
    "content",
    [CLEAN, codecs.BOM_UTF8 + CLEAN.encode(), CLEAN.replace("\n", "\r\n"), CLEAN.rstrip()],
)
def test_files_as_people_save_them(tmp_path, content):
    params = load(tmp_path, content)
    assert (params.normalise.library, params.train_vqvae.learning_rate, params.train_vqvae.steps) == ("Zoë", 2e-4, 1000)


@pytest.mark.parametrize(
    ("content", "line", "words"),
    [
        ("train_vqvae:\n  seed: 1\n  lerning_rate: 1\n", 3, "Did you mean `learning_rate`"),
        ("train_generatr:\n  seed: 1\n", 1, "Did you mean `train_generator`"),
        ("Normalise:\n  fps: 30\n", 1, "Did you mean `normalise`"),
        ("normalise:\n  FPS: 30\n", 2, "Did you mean `fps`"),
        ("normalise:\n\tfps: 30\n", 2, "tab"),
        ("normalise:\n  fps: 0\n", 2, "greater than 0"),
        ("normalise:\n  fps: .nan\n", 2, "finite"),
        ("normalise:\n  fps: 29,97\n", 2, "valid number, but is `29,97`"),
        ("normalise:\n  fps:\n", 2, "but is empty"),
        ("normalise:\n  fps:30\n", 1, "a space after each colon"),
        ("normalise:\n  fps: 30\n  fps: 20\n", 3, "duplicate"),
        ('normalise:\n  library: "D:\\mocap"\n', 2, "backslash"),
        ("train_vqvae:\n  steps: true\n", 2, "cannot be true or false"),
        ("train_vqvae:\n  steps: 1.5\n", 2, "integer"),
        ("train_vqvae:\n  precision: half\n", 2, "'bfloat16'"),
        ("register:\n  name: a/b\n", 1, "none of / : @"),
        (CLEAN.encode("utf-16"), None, "Save it as UTF-8"),
        (CLEAN.encode("cp1252"), None, "Save it as UTF-8"),
        ("- 1\n", None, "key: value"),
        pytest.param("a: " + "[" * 600, None, "not valid YAML", id="nested"),
    ],
)
def test_a_mistake_is_named_with_its_line(tmp_path, content, line, words):
    with pytest.raises(LimbwiseError) as caught:
        load(tmp_path, content)
    assert words in caught.value.reason
    assert caught.value.line == line
