import csv
import datetime as dt
import io
import json
import unicodedata
import zipfile

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from limbwise.captions import Caption, draft_csv, find_captions
from limbwise.errors import LimbwiseError
from limbwise.formats.table import read_table

TAKES = ["walks/walk_01.bvh", "café.bvh"]
ROWS = [
    ["file", "caption", "start", "end", "split"],
    ["walks/walk_01.bvh", "a person walks, then turns", 1.5, 62.25, "val"],
    ["café.bvh", "someone sips a café crème", None, None, "train"],
]
EXPECTED = [tuple(row) for row in ROWS[1:]]
CLEAN = """file,caption,start,end,split
walks/walk_01.bvh,"a person walks, then turns",1.5,62.25,val
café.bvh,someone sips a café crème,,,train
"""


def delimited(delimiter):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(ROWS)
    return text.getvalue()


def find(folder, content, takes=TAKES, name="captions.csv"):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return find_captions(folder, takes)


def values(found):
    assert found.problems == []
    return [(c.take, c.text, c.start, c.end, c.split) for c in found.captions]


SAVED = {
    "clean": CLEAN,
    **{encoding: CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "cp1252")},
    "old mac lines": CLEAN.replace("\n", "\r"),
    "tabs": delimited("\t"),
    "semicolons and decimal commas": delimited(";").replace("1.5", "1,5").replace("62.25", "62,25"),
    "sep line": "sep=;\n" + delimited(";"),
    "header case": CLEAN.replace("file,caption,start", "FILE,Caption,Start"),
    "synonyms": CLEAN.replace("file,caption,start,end,split", "File name,Description,Start (s),end_time,Set"),
    "names of times": CLEAN.replace("start,end", "time_start,End (mm:ss)"),
    "file case": CLEAN.replace("walks/walk_01.bvh", "Walks/WALK_01.BVH"),
    "title": 'Captions of the "spring shoot,,,,\n\n' + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n,,,,\n  \n"),
    "padding": CLEAN.replace(",", " , ").replace("walks , ", "walks,"),
    "control characters": CLEAN.replace("crème", "crème\0"),
    "backslashes": CLEAN.replace("walks/", ".\\walks\\"),
    "absolute path": CLEAN.replace("walks/", "D:\\mocap\\walks\\"),
    "no folder": CLEAN.replace("walks/", ""),
    "no extension": CLEAN.replace(".bvh", ""),
    "decomposed": unicodedata.normalize("NFD", CLEAN),
    "unquoted comma": CLEAN.replace('"', ""),
    "stray delimiter": CLEAN.replace("train", "train,"),
    "clock times": CLEAN.replace("1.5", "0:01.5").replace("62.25", '"00:01:02,250"'),
    "R's empty cells": CLEAN.replace(",,,", ",NA,NA,"),
    "repeated header": CLEAN.replace("café.bvh", "file,caption,start,end,split\ncafé.bvh"),
    **{name: CLEAN.replace(",val", f",{name}") for name in ("Validation", "valid", "dev")},
}


@pytest.mark.parametrize("how", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, how):
    assert values(find(tmp_path, SAVED[how])) == EXPECTED


@pytest.mark.parametrize("name", ["Captions.CSV", "captions.tsv", "captions.csv.txt"])
def test_the_name_of_the_table(tmp_path, name):
    assert values(find(tmp_path, delimited("\t"), name=name)) == EXPECTED


def test_a_spreadsheet_with_notes_a_title_and_time_cells(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet()
    for row in ["Spring shoot"], [], *ROWS:
        sheet.append([None, *row])
    sheet["E4"] = dt.time(0, 1, 2, 250_000)
    book.save(tmp_path / "captions.xlsx")
    (tmp_path / "~$captions.xlsx").write_bytes(b"lock")
    found = find_captions(tmp_path, TAKES)
    assert values(found) == EXPECTED
    assert [caption.line for caption in found.captions] == [4, 5]


def test_a_merged_cell_speaks_for_each_of_its_rows(tmp_path):
    book = openpyxl.Workbook()
    for row in ROWS:
        book.active.append(row)
    book.active.merge_cells("E2:E3")
    book.save(tmp_path / "captions.xlsx")
    assert [caption.split for caption in find_captions(tmp_path, TAKES).captions] == ["val", "val"]


def test_json_lines_with_a_list_of_captions(tmp_path):
    records = [dict(zip(ROWS[0], row, strict=True)) for row in ROWS[1:]]
    records.append({"File": "café", "captions": ["one sip", "two sips"]})
    found = find(tmp_path, "\n\n".join(map(json.dumps, records)), name="captions.jsonl")
    more = [("café.bvh", text, None, None, "train") for text in ("one sip", "two sips")]
    assert values(found) == EXPECTED + more


@pytest.mark.parametrize(
    ("name", "content", "cause", "line"),
    [
        ("captions.csv", "", "empty", None),
        ("captions.csv", "version https://git-lfs.github.com/spec/v1\n", "Git LFS", None),
        ("captions.csv", "café.bvh,a sip\n", "no header row", 1),
        ("captions.csv", "file,caption,caption\n", "two columns", 1),
        ("captions.csv", CLEAN.replace('turns"', "turns"), "quote", 2),
        ("captions.csv", 'file,caption\na,"one\nb,two\nc,"three"\n', "quote", 2),
        ("captions.csv", "file,caption,start,end\ncafé,a sip,1,5,2,5\n", "6 cells", 2),
        ("captions.csv", "file,caption,start,end\ncafé,a sip,,1,2\n", "5 cells", 2),
        ("captions.csv", "file,caption,Start Frame,End Frame\ncafé,a sip,10,50\n", "not in seconds", 2),
        ("captions.csv", "file,caption,From frame,To frame\ncafé,a sip,10,50\n", "not in seconds", 2),
        ("captions.csv", "file,caption,start,duration\ncafé,a sip,,9\ncafé,a sip,1,2\n", "'duration' is not read", 3),
        ("captions.xlsx", CLEAN, "spreadsheet", None),
        ("captions.jsonl", '{"file": "a", "caption": "b"}\n{"file": "a", "cap', "not JSON", 2),
        ("captions.jsonl", "[" * 100_000, "not JSON", 1),
        ("captions.jsonl", '{"file": "a"}', "'caption'", 1),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_table_that_cannot_be_read_is_refused_by_cause(tmp_path, name, content, cause, line):
    with pytest.raises(LimbwiseError, match=cause) as refusal:
        find(tmp_path, content, name=name)
    assert (refusal.value.path, refusal.value.line) == (tmp_path / name, line)


@pytest.mark.parametrize(
    ("row", "kind", "cause"),
    [
        ("gone.bvh,a jump", "caption_without_take", "gone.bvh"),
        ("anna/café.bvh,a sip", "caption_without_take", "anna/"),
        (",a jump", "caption_without_take", "no file"),
        ("café.bvh,", "bad_caption", "empty"),
        ("café.bvh,NA", "bad_caption", "empty"),
        ("café.bvh,#NAME?", "bad_caption", "no words"),
        ("café.bvh,a sip,soon,2", "bad_time_range", "'soon'"),
        ("café.bvh,a sip,nan,2", "bad_time_range", "'nan'"),
        ("café.bvh,a sip,n/a,2", "bad_time_range", "'n/a'"),
        ("café.bvh,a sip,3,2", "bad_time_range", "swapped"),
        ("café.bvh,a sip,2,2", "bad_time_range", "equal"),
        ("café.bvh,a sip,-1,2", "bad_time_range", "negative"),
    ],
)
def test_a_faulty_row_is_a_problem_and_spoils_no_other(tmp_path, row, kind, cause):
    found = find(tmp_path, CLEAN + row)
    [problem] = found.problems
    assert (problem.kind, problem.line, len(found.captions)) == (kind, 4, 2)
    assert cause in problem.reason


def test_a_take_s_duration_beside_start_and_end_is_a_note(tmp_path):
    found = find(tmp_path, "file,caption,start,end,duration\ncafé,a sip,1,,9\n")
    assert values(found) == [("café.bvh", "a sip", 1, None, None)]


def test_a_take_in_two_splits_stays_held_out(tmp_path):
    found = find(tmp_path, CLEAN + "café.bvh,a sip,,,test\ncafé.bvh,a gulp,,,tset\n")
    assert [problem.kind for problem in found.problems] == ["split_leak", "bad_split"]
    assert {caption.split for caption in found.captions if caption.take == "café.bvh"} == {"test"}


def test_two_tables_in_one_folder_are_ambiguous(tmp_path):
    (tmp_path / "captions.tsv").write_text(delimited("\t"), encoding="utf-8")
    with pytest.raises(LimbwiseError, match=r"ambiguous.*captions\.csv and captions\.tsv"):
        find(tmp_path, CLEAN)


def test_each_folder_may_have_its_own_table(tmp_path):
    for folder in "ab":
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "captions.csv").write_text(f"file,caption\nwalk.bvh,from {folder}\n")
    found = find(tmp_path, "file,caption\nwalk.bvh,either\n", ["a/walk.bvh", "b/walk.bvh"])
    assert [(c.take, c.text) for c in found.captions] == [("a/walk.bvh", "from a"), ("b/walk.bvh", "from b")]
    assert ["could be a/walk.bvh or b/walk.bvh" in problem.reason for problem in found.problems] == [True]


def test_clips_are_named_after_a_hash_or_in_a_column(tmp_path):
    takes = ["fox.glb#Walk", "fox.glb#Run", "cat.glb#Sit", "take #2.bvh"]
    table = "file,caption,clip\nfox.glb#walk,walks\nfox,runs,Run\ncat.glb,sits\ntake #2,hops\nfox.glb,which\n"
    found = find(tmp_path, table, takes)
    assert [caption.take for caption in found.captions] == takes
    assert [problem.line for problem in found.problems] == [6]


def test_a_single_column_keeps_its_commas(tmp_path):
    (tmp_path / "prompts.csv").write_text("Prompt\nwalk, then run; 2 laps\n")
    [row] = read_table(tmp_path / "prompts.csv", ["prompt"], prose="prompt")
    assert (row.line, row["prompt"], row["seed"]) == (2, "walk, then run; 2 laps", "")


SENTENCES = st.text("abé=+-@'\",; ", max_size=12).map(lambda text: " ".join(f"{text}x".split()))


@given(st.lists(st.tuples(SENTENCES, SENTENCES, st.none() | st.floats(0.01, 99)), min_size=1, max_size=4))
def test_a_draft_holds_no_formula_and_reads_back(tmp_path_factory, rows):
    captions = [Caption(f"{name}.bvh", text, start) for name, text, start in rows]
    draft = draft_csv(captions)
    assert not any(cell.startswith(tuple("=+-@")) for row in csv.reader(io.StringIO(draft)) for cell in row)
    found = find(tmp_path_factory.mktemp("draft"), draft, sorted({caption.take for caption in captions}))
    assert values(found) == [(c.take, c.text, c.start, None, None) for c in captions]


@pytest.mark.parametrize("name", ["captions.csv", "captions.jsonl", "captions.xlsx", "café.txt"])
@given(data=st.data())
def test_a_damaged_file_is_read_or_refused(tmp_path_factory, name, data):
    book, dated, saved = openpyxl.Workbook(), io.BytesIO(), io.BytesIO()
    book.active.append(ROWS[0])
    book.save(dated)
    with zipfile.ZipFile(dated) as source, zipfile.ZipFile(saved, "w") as timeless:  # the same bytes in every run
        for member in source.namelist():
            if member != "docProps/core.xml":
                timeless.writestr(zipfile.ZipInfo(member), source.read(member), zipfile.ZIP_DEFLATED)
    whole = {
        "csv": CLEAN.encode(),
        "jsonl": json.dumps(dict(zip(ROWS[0], ROWS[1], strict=True))).encode(),
        "xlsx": saved.getvalue(),
        "txt": b"a sip#a/DET sip/NOUN#1.0#2.0\n",
    }[name.split(".")[1]]
    start = data.draw(st.integers(0, len(whole)))
    damaged = whole[:start] + data.draw(st.binary(max_size=4)) + whole[start + data.draw(st.integers(0, 9)) :]
    try:
        found = find(tmp_path_factory.mktemp("damaged"), damaged, name=name)
    except LimbwiseError as error:
        assert error.path.name == name
    else:
        assert all(caption.take in TAKES and caption.text for caption in found.captions)
