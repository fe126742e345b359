"""Timelines and loops from a model trained on the Bandai Namco library, by the outside judge and against real takes.

Usage: python benchmarks/timelines.py WORKSPACE --judge DIR
"""

import importlib
import time
import warnings

import numpy as np
from judged import judging_parser, load_judge

import limbwise
from limbwise.formats.bvh import dumps
from limbwise.tasks.dataset import Dataset
from limbwise.workspace import Workspace

PARTS = {"walks forward": "walk", "waves the left hand": "wave-left-hand", "runs": "run"}
SECONDS = 4


def fastest(positions, fps):
    """[frames - 1]: metres a second of the fastest joint."""
    return np.linalg.norm(np.diff(positions, axis=0), axis=-1).max(axis=1) * fps


def main():
    parser = judging_parser(__doc__)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    judge, workspace = load_judge(arguments.judge), Workspace(arguments.workspace)
    model, parse = limbwise.load(workspace.model), importlib.import_module("bvh").parse
    codec, (first, *then) = model.codec, PARTS

    motions = model.generate(first, then=then, seconds=SECONDS, seed=arguments.seed, count=10)
    frames = round(SECONDS * motions[0].fps)
    named = [[judge.action(parse(dumps(each[n * frames : (n + 1) * frames]))) for n in range(3)] for each in motions]
    right = [*PARTS.values()]
    print(f"all three parts named: {named.count(right)} of 10; others: {[row for row in named if row != right]}")

    takes = Dataset(workspace.normalised).features(["train"]).values()
    real = [fastest(codec.positions(take.astype(float)), codec.fps).max() for take in takes]
    print(f"fastest joint of real takes, at {codec.fps:g} fps: {max(real):.1f} m/s")
    speeds = np.array([fastest(each.resample(codec.fps).positions, codec.fps) for each in motions])
    for seam in (SECONDS, 2 * SECONDS):
        during = speeds[:, round((seam - 0.1) * codec.fps) : round((seam + 1) * codec.fps)]
        print(f"fastest joint in the second after the seam at {seam} s: {during.max():.1f} m/s")

    for parts in (3, 30, 120):
        start = time.perf_counter()
        model.generate(first, then=([*then, first] * 40)[: parts - 1], seconds=SECONDS, seed=0)
        print(f"{parts * SECONDS} s of timeline: {time.perf_counter() - start:.2f} s")

    for prompt in (*PARTS, "walks and turns left"):
        ratios = []
        for loop in model.generate(prompt, loop=True, in_place=True, seed=arguments.seed, count=10):
            jolt = np.linalg.norm(np.diff(np.tile(loop.positions, (2, 1, 1)), 2, axis=0), axis=-1).mean(axis=1)
            ratios.append(jolt[len(loop) - 2 : len(loop)].max() / jolt[len(loop) // 4 : 3 * len(loop) // 4].max())
        print(f"{prompt!r} as a loop: acceleration at the seam is at most {max(ratios):.2f} of the middle's peak")


if __name__ == "__main__":
    main()
