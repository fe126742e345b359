"""Time and peak memory of each feature through each interface, as Markdown tables.

    python -m benchmarks.speed [SECTION ...] [--model FOLDER]

Without --model, an untrained model of the `cpu` preset stands in. Run it on an idle machine.
"""

import argparse
import platform
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from importlib.metadata import version
from multiprocessing import get_context
from pathlib import Path

from joblib import cpu_count

from benchmarks.speed import run_section
from benchmarks.speed.inputs import Inputs
from limbwise.privacy import silence_telemetry

DEFAULT = ("machine", "python", "presets", "training", "commands", "formats", "serving", "stages")
ON_REQUEST = ("precision", "library")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sections", nargs="*", help=f"of {', '.join(DEFAULT)}; only if named: {', '.join(ON_REQUEST)}")
    parser.add_argument("--model", type=Path, help="a trained model folder")
    parser.add_argument("--library", type=Path, help="for `library`: a folder of BVH takes with captions")
    parser.add_argument("--share", type=float, default=1.0, help="for `library`: of HumanML3D's size")
    parser.add_argument("--scratch", type=Path, help="where to make the scratch folder")
    options = parser.parse_args()
    if unknown := set(options.sections) - {*DEFAULT, *ON_REQUEST}:
        parser.error(f"there is no section {unknown.pop()}")
    if "library" in options.sections and options.library is None:
        parser.error("`library` needs --library")

    silence_telemetry()
    print(f"{platform.machine()}, {cpu_count()} cores, torch {version('torch')}", flush=True)
    with tempfile.TemporaryDirectory(dir=options.scratch) as scratch:
        inputs = Inputs(Path(scratch).resolve(), options.model, options.library, options.share)
        for name in options.sections or DEFAULT:
            start = time.perf_counter()
            # In a new process, so that no section's memory or caches count in another's.
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                pool.submit(run_section, name, inputs).result()
            print(f"({name}: {time.perf_counter() - start:.0f} s)", file=sys.stderr)


if __name__ == "__main__":
    main()
