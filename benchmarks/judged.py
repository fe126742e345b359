"""How often a model trained on the Bandai Namco library does what it is asked, by the outside judge.

Usage: python benchmarks/judged.py WORKSPACE --judge DIR [--split val]

With `--split val` it reads the validation captions and the tuning half of new_wording.csv. The default reads the test
captions and the other half: report those, and choose nothing by them.
"""

import argparse
import csv
import importlib
import sys
import warnings
from collections import Counter
from pathlib import Path

import numpy as np

import limbwise
from limbwise.formats.bvh import dumps
from limbwise.repertoire import UnfamiliarPromptWarning
from limbwise.tasks.dataset import Dataset
from limbwise.workspace import Workspace

MISLABELLED = ("_masculine_006", "_masculine_007", "walk-turn-right_normal_004")


def judging_parser(description):
    """The arguments of every benchmark that asks the judge."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("workspace", type=Path)
    parser.add_argument("--judge", type=Path, required=True, help="the folder of judge.py")
    return parser


def load_judge(folder):
    sys.path.insert(0, str(folder))
    return importlib.import_module("judge")


def held_out(workspace, split):
    """(action, caption) for the judge's ten actions, without its two exclusions."""
    captions = Dataset(workspace.normalised).captions
    for take, caption in captions.loc[captions["split"] == split, ["take", "caption"]].itertuples(index=False):
        source, action, style, _ = take.split("_")
        turns_wrongly = "turn" in action and any(mark in take for mark in MISLABELLED)
        if source == "dataset-2" and (action, style) != ("run", "elderly") and not turns_wrongly:
            yield action, caption


def new_wording(half):
    with Path(__file__).with_name("new_wording.csv").open(encoding="utf-8") as file:
        return [(row["action"], row["prompt"]) for row in csv.DictReader(file) if row["half"] == half]


def score(model, cases, judge, **options):
    """The share named rightly, the walks' median foot slide, and the misses."""
    with warnings.catch_warnings(action="ignore", category=UnfamiliarPromptWarning):
        motions = model.generate([prompt for _, prompt in cases], seed=0, **options)
    takes = [importlib.import_module("bvh").parse(dumps(motion)) for motion in motions]
    named = [judge.action(take) for take in takes]
    misses = Counter((*case, name) for case, name in zip(cases, named, strict=True) if name != case[0])
    slides = [judge.foot_slide(take) for take, (action, _) in zip(takes, cases, strict=True) if action == "walk"]
    return 1 - misses.total() / len(cases), float(np.median(slides)), misses


def main():
    parser = judging_parser(__doc__)
    parser.add_argument("--split", choices=["val", "test"], default="test")
    parser.add_argument("--guidance", type=float)
    parser.add_argument("--misses", action="store_true", help="list what was asked and what was done instead")
    arguments = parser.parse_args()
    judge, workspace = load_judge(arguments.judge), Workspace(arguments.workspace)
    model = limbwise.load(workspace.model)
    for title, cases in {
        "held-out captions": list(held_out(workspace, arguments.split)),
        "new wording": 3 * new_wording("tune" if arguments.split == "val" else "report"),
    }.items():
        right, slide, misses = score(model, cases, judge, guidance=arguments.guidance)
        print(f"{title}: {right:.1%} of {len(cases)} right; walks slide {slide:.3f}")
        for (action, prompt, name), count in misses.items() if arguments.misses else ():
            print(f"  {count} x {prompt!r}: {name}, not {action}")


if __name__ == "__main__":
    main()
