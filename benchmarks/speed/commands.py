"""The command line, cold: a new process each time, with the files in the system's cache."""

import shutil

from benchmarks.speed.inputs import Inputs, some
from benchmarks.speed.measure import command, row, table, times

SECONDS = (10, 100)
COUNTS = (32, 320)


def run(inputs: Inputs) -> None:
    folder, prompts = inputs.scratch / "commands", inputs.prompts()
    folder.mkdir()
    model = ("--model", inputs.model)
    generate = ("generate", *model, "--seed", 0)
    for count in COUNTS:
        (folder / f"{count}.txt").write_text("\n".join(some(prompts, count)), encoding="utf-8")
    prompt = next(prompts)
    command("limbwise", *generate, prompt, "-o", "first.bvh", cwd=folder)  # fills the system's cache
    bare = command("python", "-c", "import torch", repeats=3)

    def case(name: str, *arguments: object, repeats: int = 1) -> None:
        cost = command("limbwise", *arguments, repeats=repeats, cwd=folder)
        row(name, *cost.cells(), times(cost.seconds / bare.seconds))

    table("The command line, cold", "Command", "Time", "Peak memory", "Of `import torch`")
    row('`python -c "import torch"`', *bare.cells(), times(1))
    case("`--help`", "--help", repeats=3)
    case("`generate`", *generate, prompt, "-o", "one.bvh", repeats=3)
    for seconds in SECONDS:
        case(f"`generate --seconds {seconds}`", *generate, prompt, "--seconds", seconds, "-o", f"{seconds}.bvh")
        case(f"`reconstruct`, {seconds} s", "reconstruct", f"{seconds}.bvh", *model, "-o", f"back-{seconds}.bvh")
        case(f"`convert` to GLB on SMPL, {seconds} s", "convert", f"{seconds}.bvh", f"{seconds}.glb", "--skeleton=smpl")
    for count in COUNTS:
        case(f"`generate --prompts`, {count}", *generate, "--prompts", f"{count}.txt", "-o", count)
        (folder / f"{count}/manifest.json").unlink()
        captions = "".join(f"{index:04}.bvh,motion {index}\n" for index in range(count))
        (folder / f"{count}/captions.csv").write_text(f"file,caption\n{captions}", encoding="utf-8")
        case(f"`validate`, {count} takes", "validate", count, "--report", f"report-{count}", "--max-bad-share", 1)
    shutil.rmtree(folder)
