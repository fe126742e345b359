"""What holds for every format."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from limbwise import formats
from limbwise.errors import LimbwiseError
from limbwise.formats.limits import MAX_BYTES
from limbwise.formats.text import read_text

POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n"
BOTH_WAYS = [".bvh", ".glb", ".gltf", ".npz"]


@pytest.mark.parametrize("suffix", [*sorted(formats.MOTION_SUFFIXES), ".asf"])
@pytest.mark.parametrize(("content", "words"), [(b"", "is empty"), (POINTER, "Git LFS pointer")], ids=["empty", "lfs"])
def test_files_without_data_are_refused_by_name(tmp_path, suffix, content, words):
    (tmp_path / f"take{suffix}").write_bytes(content)
    with pytest.raises(LimbwiseError, match=f"take{suffix}: .*{words}"):
        formats.read(tmp_path / f"take{suffix}")


@pytest.mark.parametrize("suffix", BOTH_WAYS)
@pytest.mark.parametrize("share", [0.01, 0.5, 0.95])
def test_a_cut_file_is_refused_by_name(tmp_path, random_motion, suffix, share):
    random_motion(0).save(path := tmp_path / f"take{suffix}")
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])
    with pytest.raises(LimbwiseError, match="cut short"):
        formats.read(path)


@settings(max_examples=100)
@given(st.sampled_from(BOTH_WAYS), st.floats(0, 1), st.binary(min_size=1, max_size=4))
def test_changed_bytes_give_a_motion_or_a_message(scratch, random_motion, read_or_refuse, suffix, place, patch):
    random_motion(0, joints=2).save(path := scratch / f"changed{suffix}")
    content = path.read_bytes()
    start = int(len(content) * place)
    path.write_bytes(content[:start] + patch + content[start + len(patch) :])
    read_or_refuse(path)


def test_a_file_over_the_limit_is_not_opened(tmp_path):
    with (tmp_path / "huge.bvh").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(LimbwiseError, match="1,024 MB"):
        formats.read(tmp_path / "huge.bvh")


@pytest.mark.parametrize("name", ["take.fbx", "take.C3D"])
def test_closed_and_marker_formats_say_what_to_export(tmp_path, name):
    (tmp_path / name).write_bytes(b"data")
    with pytest.raises(LimbwiseError, match="xport it as BVH"):
        formats.read(tmp_path / name)


def test_an_unknown_extension_writes_nothing(tmp_path, random_motion):
    with pytest.raises(LimbwiseError, match=r"does not write \.dae.*\.glb"):
        random_motion(0).save(tmp_path / "take.dae")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize("text", ["file,caption\nwalk.bvh,a café\n", "turns 90°\n", "# é\nseed: 1\n", "läuft schräg"])
def test_text_reads_the_same_in_any_usual_encoding(tmp_path, encoding, text):
    (tmp_path / "text").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert read_text(tmp_path / "text") == text


@pytest.mark.parametrize("text", ["°", "…\n\t\t", "人が歩く", "человек идёт", "a 👋 b", "#----- $%&*{}||| ½±§"])
def test_short_or_odd_utf_8_is_not_taken_for_another_encoding(tmp_path, text):
    (tmp_path / "text").write_bytes(text.encode())
    assert read_text(tmp_path / "text") == text
