import pytest

from limbwise.errors import LimbwiseError
from limbwise.prompts import read_prompts

TABLE = "name,prompt,then,seconds,seed\nexit,walks,turns | runs,3 | 2 | 4,7\ngreet,waves,,,\n"
OBJECTS = """{"name": "exit", "prompt": "walks", "then": ["turns", "runs"], "seconds": [3, 2, 4], "seed": 7.0}
{"name": "greet", "prompt": "waves", "then": NaN, "seconds": NaN, "seed": null}
"""


def read(folder, text, name="prompts.csv"):
    (folder / name).write_text(text)
    return read_prompts(folder / name, 0, 1)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("prompts.csv", TABLE),
        ("prompts.csv", TABLE.replace("greet", TABLE.split()[0] + "\ngreet")),
        ("prompts.txt", TABLE.replace(",", "\t")),
        ("prompts.txt", "# Scene 4\n" + TABLE.replace(",", "\t")),
        ("prompts.jsonl", OBJECTS),
    ],
    ids=["clean", "repeated header", "saved as text", "under a comment", "lists and NaN"],
)
def test_a_table_of_prompts_reads_the_same_however_it_was_saved(tmp_path, name, text):
    jobs = [
        (job.name, job.request.prompts, job.request.lengths, job.request.seed) for job in read(tmp_path, text, name)
    ]
    assert jobs == [("exit", ("walks", "turns", "runs"), (3, 2, 4), 7), ("greet", ("waves",), (), 0)]


def test_a_first_line_that_merely_says_prompt_is_no_header(tmp_path):
    [job] = read(tmp_path, "stands up, prompt and eager\n", "prompts.txt")
    assert job.request.prompt == "stands up, prompt and eager"


def test_comments_between_lines_of_prompts_make_no_motion(tmp_path):
    jobs = read(tmp_path, "# Scene 4\nwalks\n  #runs\n#2 waves\n", "prompts.txt")
    assert [(job.name, job.request.prompt, job.line) for job in jobs] == [("0000", "walks", 2), ("0001", "#2 waves", 4)]


def test_a_repeated_prompt_shares_no_seed_with_its_earlier_variations(tmp_path):
    jobs = read(tmp_path, "prompt,count\nruns,3\nwaves,\nruns,\n")
    assert [job.request.seed for job in jobs] == [0, 1, 2, 0, 3]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("prompts.csv", 'prompt,seed\nruns,"7,000"\n', "line 2: seed must be a whole number"),
        ("prompts.csv", "prompt,seed,seed\nruns,1,2\n", "two columns are named 'seed'"),
        ("prompts.csv", "prompt,Duration (s)\nruns,2\n", "Did you mean `seconds`"),
        ("prompts.csv", "prompt,fps\nruns,60\n", "use --fps"),
        ("prompts.json", '["runs", "waves"]', "not read from JSON"),
    ],
    ids=range(5),
)
def test_what_would_be_misread_or_ignored_is_refused(tmp_path, name, text, message):
    with pytest.raises(LimbwiseError, match=message):
        read(tmp_path, text, name)
