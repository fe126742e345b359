"""Each feature through the Python API, warm."""

import warnings
from collections.abc import Callable
from functools import partial

import limbwise
from benchmarks.speed.baseline import Baseline
from benchmarks.speed.inputs import Inputs, some
from benchmarks.speed.measure import duration, row, table, timed, times
from limbwise.character import Character
from limbwise.repertoire import UnfamiliarPromptWarning

BATCH, CALLS = 32, 64


def run(inputs: Inputs) -> None:
    warnings.simplefilter("ignore", UnfamiliarPromptWarning)
    model, prompts, file = limbwise.load(inputs.model), inputs.prompts(), inputs.scratch / "python.bvh"

    def make(count: int = 1, **options: object) -> list[limbwise.Motion]:
        return model.generate(some(prompts, count), seed=0, **options)

    def to_files(count: int, **options: object) -> None:
        for motion in make(count, **options):
            motion.save(file)

    table("Python, warm", "Work", "Time", "Peak memory", "Ten times as much", "Peak memory", "Growth")

    def case(name: str, work: Callable[[int], object], repeats: int = 3) -> float:
        small, large = timed(lambda: work(1), repeats), timed(lambda: work(10), 0)
        row(name, *small.cells(), *large.cells(), times(large.seconds / small.seconds))
        return small.seconds

    longest = case("A prompt to BVH, 9.7 s", lambda scale: to_files(1, seconds=9.7 * scale), 9)
    case("`count=4`", lambda scale: model.generate(next(prompts), seed=0, count=4 * scale, seconds=4))
    case("`then`: 3 parts of 4 s", lambda scale: make(then=some(prompts, 3 * scale - 1), seconds=4))
    case("`loop` and `in_place`, 4 s", lambda scale: make(loop=True, in_place=True, seconds=4 * scale))
    clips = {scale: make(seconds=4 * scale)[0] for scale in (1, 10)}
    case("`start_from` a clip of 4 s", lambda scale: make(start_from=clips[scale], seconds=4))
    case("`reconstruct`, 4 s", lambda scale: model.reconstruct(clips[scale]))
    if inputs.samples:
        character = Character.read(inputs.samples / "gltf/human-male.glb")
        case("Onto a character and to GLB, 4 s", lambda k: character.perform(clips[k]).save(file.with_suffix(".glb")))
    case(f"{BATCH} prompts to BVH", lambda scale: to_files(BATCH * scale))

    table("Single calls and batches, with the lengths left to the model", "Work", "One call", "In a batch", "Faster by")
    for name, work in {"A prompt to a `Motion`": make, "A prompt to BVH": to_files}.items():
        # Both ways get the same prompts, and neither the words that the other has left in the encoder.
        costs = []
        for size in (1, BATCH):
            model, prompts = limbwise.load(inputs.model), inputs.prompts()
            work(BATCH)
            costs.append(timed(partial(list, map(work, [size] * (CALLS // size))), 0))
        single, batched = (cost.seconds / CALLS for cost in costs)
        row(name, duration(single), duration(batched), times(single / batched))

    baseline = Baseline(inputs.model)
    plain = timed(lambda: baseline.generate(next(prompts), baseline.generator.config.max_tokens)).seconds
    print(
        f"\nThe plain baseline takes {duration(plain)} for the longest motion: {times(plain / longest)} the first row."
    )
