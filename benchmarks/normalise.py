"""Time and memory of the `normalise` stage on a library of BVH files: cold, after ten takes are added, and tenfold.

    python benchmarks/normalise.py LIBRARY [--takes N] [--scale 10] [--scratch DIR]

The library is only read. Its copies are made in a scratch folder, which needs about 25 times its size.
"""

import argparse
import json
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
from joblib import Parallel, cpu_count, delayed

from limbwise.captions import draft_csv, find_captions
from limbwise.formats import read, write
from limbwise.motion.rotations import about

ADDED = 10


def vary(source: Path, target: Path, variant: int) -> None:
    """Copy a take with some joints bent, so that neither the cache nor the search for duplicates knows it."""
    target.parent.mkdir(parents=True, exist_ok=True)
    if not variant:
        shutil.copyfile(source, target)
        return
    motion = read(source)
    rotations = motion.rotations.copy()
    bent = slice(len(motion.skeleton) // 4, len(motion.skeleton) // 2)
    rotations[:, bent] = rotations[:, bent] @ about(variant % 3, np.array(0.03 * variant))
    write(replace(motion, rotations=rotations), target)


def build(library: Path, copies: list[tuple[str, int]], folder: Path) -> None:
    """Fill `folder` with those variants of those takes, and their captions. Files that are there stay."""
    missing = [(take, variant) for take, variant in copies if not (folder / f"{variant}/{take}").exists()]
    Parallel(-1)(delayed(vary)(library / take, folder / f"{variant}/{take}", variant) for take, variant in missing)
    said = defaultdict(list)
    for caption in find_captions(library, sorted({take for take, _ in copies})).captions:
        said[caption.take].append(caption)
    captions = [replace(caption, take=f"{variant}/{take}") for take, variant in copies for caption in said[take]]
    (folder / "captions.csv").write_text(draft_csv(captions), encoding="utf-8")


def run_stage(root: Path) -> None:
    """In a process of its own, as DVC runs it."""
    from limbwise.params import Params
    from limbwise.params.library import NormaliseParams
    from limbwise.tasks.normalise import normalise
    from limbwise.workspace import Workspace

    start = time.perf_counter()
    outcome = normalise.fn(Workspace(root), Params(normalise=NormaliseParams(library="../library")))
    takes = sum(count for name, count in outcome.metrics.items() if name.endswith("_takes"))
    print(json.dumps({"takes": takes, "seconds": time.perf_counter() - start}))


def measure(case: str, root: Path) -> None:
    """Print the stage's own time, that of its whole process, and the peak memory of it and its workers together."""
    start, before, peak = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN), 0
    process = psutil.Popen([sys.executable, __file__, str(root), "--stage"], stdout=subprocess.PIPE)
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, sum(each.memory_info().rss for each in (process, *process.children(recursive=True))))
        time.sleep(0.1)
    whole, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    if process.returncode:
        sys.exit(process.returncode)
    result = json.loads(process.stdout.read())
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    print(
        f"{case:12}{result['takes']:8,}{result['seconds']:10.1f}{whole:16.1f}{cpu:8.1f}{peak / 1e6:10,.0f}", flush=True
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("library", type=Path)
    parser.add_argument("--takes", type=int, help="use only this many, evenly spread")
    parser.add_argument("--scale", type=int, default=10, help="the size of the large library; 1 leaves it out")
    parser.add_argument("--scratch", type=Path, help="where to make the scratch folder")
    parser.add_argument("--stage", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    library = options.library
    if options.stage:
        return run_stage(library)

    takes = sorted(path.relative_to(library).as_posix() for path in library.rglob("[!.]*.bvh"))
    if not takes:
        parser.error(f"{library} holds no .bvh files")
    if options.takes:
        takes = takes[:: max(len(takes) // options.takes, 1)][: options.takes]
    originals = [(take, 0) for take in takes]
    print(
        f"{cpu_count()} cores\n{'':12}{'takes':>8}{'stage, s':>10}{'with imports, s':>16}{'CPU, s':>8}{'peak, MB':>10}"
    )
    with tempfile.TemporaryDirectory(dir=options.scratch) as scratch:
        folder = Path(scratch, "library")
        workspaces = Path(scratch, "small"), Path(scratch, "large")
        for workspace in workspaces:
            workspace.mkdir()
        build(library, originals, folder)
        measure("cold", workspaces[0])
        build(library, originals + [(take, 1) for take in takes[:ADDED]], folder)
        measure(f"{ADDED} added", workspaces[0])
        if options.scale > 1:
            build(library, [(take, variant) for variant in range(options.scale) for take in takes], folder)
            measure(f"{options.scale} times", workspaces[1])
    return None


if __name__ == "__main__":
    main()
