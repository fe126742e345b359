"""What each part of the model is worth on the Bandai Namco library, at equal steps, on the validation split.

Usage: python benchmarks/ablation.py WORKSPACE --judge DIR [--steps 1000]

WORKSPACE has been through `dvc repro`. It lends its data set, text features and matcher, and is not written to.
"""

import json
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

import judged
from joblib import Parallel, delayed

import limbwise
from limbwise.atomic import write_json
from limbwise.params.loading import load_params
from limbwise.tasks.evaluate import evaluate
from limbwise.tasks.tokenise import tokenise
from limbwise.tasks.train_generator import train_generator
from limbwise.tasks.train_vqvae import train_vqvae
from limbwise.workspace import Workspace

TRAINED = {
    "whole": ({}, {}),
    "no limb mask": ({"limb_mask": False}, {}),
    "no T1": ({}, {"local_layers": 0}),
    "one codebook": ({"codebooks": 1}, {}),
}
"""Changes to the tokeniser and to the generator."""
SAMPLED = {"no guidance": {"guidance": 1.0}, "no foot locking": {"lock_feet": False}}
"""Changes to how the whole model is used."""
METRICS = ("reconstruction.joint_error_mm", "reconstruction.world_error_mm", "generated.top1", "generated.fid")


def row(name, workspace, params, judge):
    figures = evaluate.fn(workspace, params).metrics
    model = limbwise.load(workspace.model)
    known, slide, _ = judged.score(model, list(judged.held_out(workspace, "val")), judge)
    new, _, _ = judged.score(model, 3 * judged.new_wording("tune"), judge)
    cells = [*(f"{figures[key]:.3g} ± {figures[f'{key}_ci']:.2g}" for key in METRICS), f"{known:.0%}", f"{new:.0%}"]
    return f"| {name} | {' | '.join(cells)} | {slide:.3f} |"


def variant(name, source, steps, judge_folder):
    judge, params = judged.load_judge(judge_folder), load_params(source.params)
    tokeniser, generator = TRAINED[name]
    params = replace(
        params,
        train_vqvae=replace(params.train_vqvae, steps=steps, **tokeniser),
        train_generator=replace(params.train_generator, steps=steps, **generator),
        evaluate=replace(params.evaluate, split="val", samples=1, suspects=0, variety_prompts=1),
    )
    with tempfile.TemporaryDirectory() as scratch:
        workspace = Workspace(Path(scratch))
        for part in ("normalised", "text", "evaluator"):
            shutil.copytree(getattr(source, part), getattr(workspace, part))
        for stage in (train_vqvae, tokenise, train_generator):
            stage.fn(workspace, params)
        rows = [row(name, workspace, params, judge)]
        settings = workspace.model / "generator.json"
        stored = json.loads(settings.read_text(encoding="utf-8"))
        for use, changes in SAMPLED.items() if name == "whole" else ():
            write_json(settings, stored | {"config": stored["config"] | changes})
            rows.append(row(use, workspace, params, judge))
    return rows


def main():
    parser = judged.judging_parser(__doc__)
    parser.add_argument("--steps", type=int, default=1000, help="of each training")
    arguments = parser.parse_args()
    source = Workspace(arguments.workspace.resolve())
    print(f"| | {' | '.join(METRICS)} | right action | in new wording | foot slide |")
    jobs = (delayed(variant)(name, source, arguments.steps, arguments.judge) for name in TRAINED)
    for rows in Parallel(-1, return_as="generator")(jobs):
        print(*rows, sep="\n", flush=True)


if __name__ == "__main__":
    main()
