"""Every stage on a library of HumanML3D's size, made by varying real takes, with the training cut short."""

from collections import defaultdict
from dataclasses import replace
from itertools import count, islice, product
from pathlib import Path

from joblib import Parallel, delayed

from benchmarks.normalise import vary
from benchmarks.speed.inputs import Inputs
from benchmarks.speed.measure import duration, row, table
from benchmarks.speed.stages import reproduce, workspace
from limbwise.captions import draft_csv, find_captions

CLIPS, CAPTIONS = 29_000, 90_000
STEPS = 100
ENDINGS = [
    " ".join(words)
    for words in product(
        ("alone", "again", "calmly", "briskly", "twice", "early", "later", "quietly", "today", "once", "now", "gladly"),
        ("in", "near", "behind", "beside", "outside", "past", "across", "around", "towards", "inside"),
        ("a", "the", "some", "that", "their", "our", "one", "this"),
        ("hall", "garden", "studio", "kitchen", "street", "field", "stage", "yard", "office", "park", "gym", "barn"),
        ("at dawn", "at noon", "at dusk", "at night", "in spring", "in summer", "in autumn", "in winter"),
    )
]
"""One for each caption, so that all are distinct and about as long as HumanML3D's."""


def build(source: Path, folder: Path, clips: int, captions: int) -> None:
    takes = sorted(path.relative_to(source).as_posix() for path in source.rglob("[!.]*.bvh"))
    said = defaultdict(list)
    for caption in find_captions(source, takes).captions:
        said[caption.take].append(caption)
    takes = list(said)[:: max(len(said) // clips, 1)]
    copies = list(islice(((take, variant) for variant in count() for take in takes), clips))
    Parallel(-1)(delayed(vary)(source / take, folder / f"{variant}/{take}", variant) for take, variant in copies)
    rows = []
    for index, ending in enumerate(ENDINGS[:captions]):
        take, variant = copies[index % clips]
        caption = said[take][index // clips % len(said[take])]
        rows.append(replace(caption, take=f"{variant}/{take}", text=f"{caption.text.rstrip('.')} {ending}"))
    (folder / "captions.csv").write_text(draft_csv(rows), encoding="utf-8")


def run(inputs: Inputs) -> None:
    clips, captions = round(CLIPS * inputs.share), round(CAPTIONS * inputs.share)
    folder = inputs.scratch / "library"
    build(inputs.library, folder, clips, captions)
    short = {name: {"steps": STEPS} for name in ("train_vqvae", "train_generator", "train_evaluator")}
    costs = reproduce(workspace(inputs.scratch / "large", ["--data", folder], short))
    title = f"{clips:,} clips and {captions:,} captions: the `cpu` preset, with {STEPS} steps of each training"
    table(title, "Stage", "Time", "Peak memory")
    for name, cost in costs.items():
        row(f"`{name}`", *cost.cells())
    row("All", duration(sum(cost.seconds for cost in costs.values())), "")
