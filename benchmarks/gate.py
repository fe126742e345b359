"""How often the promotion gate passes an equal model, and rejects a worse one.

Usage: python benchmarks/gate.py WORKSPACE EQUAL [--worse MODEL]... [--trials 10]

WORKSPACE has been through `dvc repro`, and is not written to. EQUAL is a model folder trained on the same library with
other seeds; each is gated against the other. Each trial has its own `gate.seed`, so its own captions and motions, but
all share the validation takes. A worse model is made from EQUAL's motions, and `--worse` adds others.
"""

import argparse
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

import limbwise
from limbwise.evaluation import gate
from limbwise.params.loading import load_params
from limbwise.tasks.judging import held_out, trial_of
from limbwise.workspace import Workspace


def confused(trial, sheet, share):
    """The scores of a model that, for a share of the prompts, makes what it made for another."""
    rng, prompts = np.random.default_rng(trial.seed), np.array(trial.pairs.prompts)[trial.rows]
    wrong = np.isin(prompts, [prompt for prompt in np.unique(prompts) if rng.random() < share])
    rows = np.where(wrong, rng.permutation(len(prompts)), np.arange(len(prompts)))
    return trial.sheet(sheet.points[rows], sheet.slides[rows])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("workspace", type=Path)
    parser.add_argument("equal", type=Path)
    parser.add_argument("--worse", type=Path, action="append", default=[])
    parser.add_argument("--trials", type=int, default=10)
    arguments = parser.parse_args()
    workspace = Workspace(arguments.workspace.resolve())
    folders = [workspace.model, arguments.equal, *arguments.worse]
    own, equal, *worse = [limbwise.load(folder) for folder in folders]

    verdicts, losses, seconds = {}, {}, []
    for seed in range(arguments.trials):
        settings, began = replace(load_params(workspace.params).gate, seed=seed), time.perf_counter()
        trial = trial_of(workspace, settings, held_out(workspace, settings, folders), own)
        first = trial.evidence(equal, {"the champion": own})
        gate.checks(first, settings)
        seconds.append(time.perf_counter() - began)
        cases = {
            "equal": first,
            "equal, the other way round": replace(
                first, challenger=first.rivals["the champion"], rivals={"the champion": first.challenger}
            ),
            "a quarter of prompts confused": replace(first, challenger=confused(trial, first.challenger, 0.25)),
        }
        for folder, model in zip(arguments.worse, worse, strict=True):
            cases[str(folder)] = replace(first, challenger=trial.score(model))
        for name, evidence in cases.items():
            found = gate.checks(evidence, settings)
            verdicts.setdefault(name, Counter())[gate.verdict(found)] += 1
            losses.setdefault(name, []).append([check.bounds for check in found if check.bounds])

    print(f"{len(set(first.takes))} takes, {len(first.takes)} motions; two models take {min(seconds):.1f} s")
    print("Losses are means over the trials, with the mean upper bound.\n")
    print(f"| Challenger | Passed | Inconclusive | Rejected | {' | '.join(gate.NAMES.values())} |\n" + "|---" * 7 + "|")
    for name, counts in verdicts.items():
        cells = [f"{value:.3f} ({high:.3f})" for value, _, high in np.mean(losses[name], axis=0)]
        print(f"| {name} | {counts['passed']} | {counts['unclear']} | {counts['failed']} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
