"""The studio under load: one client alone, then many, with a promotion half-way through.

Usage: python benchmarks/studio_load.py MODEL_FOLDER [--clients 32] [--seconds 60] [--format glb]

It registers the folder as two versions in a scratch workspace, and starts `limbwise studio` there. The second version
is no challenger, so the server must load it under load. Each client asks for one motion after another, of the model's
own captions and with a new seed each time, and reads the whole file. The clients share the machine with the server.
"""

import argparse
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection, HTTPException
from itertools import count
from pathlib import Path
from random import Random
from statistics import median, quantiles
from threading import Event
from typing import NamedTuple

import psutil

from limbwise.registry.moves import promote
from limbwise.registry.store import Registry
from limbwise.scaffold import create_workspace
from limbwise.workspace import Workspace

LEAST_GAIN = 3
MOST_GROWTH = 0.05
"""Of memory, from the second sixth of the run to the last."""


class Answer(NamedTuple):
    time: float
    latency: float
    fault: str | None
    version: str | None


def registered(folder, root, versions=2):
    """A new workspace's registry, with `folder` as each version and the first as the champion."""
    create_workspace(root, name="hero")
    registry = Registry.of(Workspace(root))
    made = [registry.add(folder, None, {"digest": f"copy {number}"}, "A copy") for number in range(versions)]
    promote(registry, made[0], "The first")
    return registry


@contextmanager
def studio(*arguments):
    """Yields the server's process and port."""
    command = [sys.executable, "-m", "limbwise.cli", "studio", "--port", "0", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            if not (address := re.search(r":(\d+)/", process.stdout.readline())):
                raise SystemExit("The studio did not start.")
            yield process, int(address[1])
        finally:
            process.send_signal(signal.SIGINT)


@contextmanager
def load(port, clients, prompts, suffix="glb"):
    """Yields the answers, a list that grows until the block ends."""
    answers, stop, seeds = [], Event(), count()

    def client(number):
        random = Random(number)
        with closing(HTTPConnection("127.0.0.1", port, timeout=120)) as connection:
            while not stop.is_set():
                body, start = json.dumps({"prompt": random.choice(prompts), "seed": next(seeds)}), time.monotonic()
                try:
                    connection.request(
                        "POST", f"/api/generate?format={suffix}", body, {"Content-Type": "application/json"}
                    )
                    response = connection.getresponse()
                    data, version = response.read(), response.getheader("Limbwise-Model-Version")
                    fault = None if response.status == 200 and data else f"{response.status} {data[:200]}"
                except (OSError, HTTPException) as error:
                    fault, version = repr(error), None
                    connection.close()
                answers.append(Answer(time.monotonic(), time.monotonic() - start, fault, version))

    with ThreadPoolExecutor(clients) as pool:
        running = pool.map(client, range(clients))
        try:
            yield answers
        finally:
            stop.set()
        list(running)


def clocks(server):
    return time.monotonic(), sum(server.cpu_times()[:2])


def summary(name, answers, start, end):
    """Prints a line, and gives the motions a second."""
    made, seconds, cpu = sum(answer.fault is None for answer in answers), end[0] - start[0], end[1] - start[1]
    cuts = quantiles([1000 * answer.latency for answer in answers], n=20, method="inclusive")
    print(
        f"{name:>10}: {made / seconds:5.1f} motions/s, {len(answers)} requests, median {cuts[9]:.0f} ms, "
        f"95% within {cuts[18]:.0f} ms, {1000 * cpu / made:.0f} ms of the server's CPU each"
    )
    return made / seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("--format", default="glb")
    options = parser.parse_args()
    os.environ.pop("MLFLOW_TRACKING_URI", None)  # never a team's registry
    os.environ.pop("LIMBWISE_STUDIO_TOKEN", None)
    prompts = json.loads((options.folder / "captions.json").read_text(encoding="utf-8"))["captions"]

    with tempfile.TemporaryDirectory() as scratch:
        registry = registered(options.folder.resolve(), Path(scratch).resolve())
        with studio("--workspace", scratch) as (process, port), ThreadPoolExecutor(1) as aside:
            server, memory = psutil.Process(process.pid), []
            with load(port, options.clients, prompts, options.format):  # so that one client meets no colder caches
                time.sleep(options.seconds / 12)
            start = clocks(server)
            with load(port, 1, prompts, options.format) as alone:
                time.sleep(options.seconds / 4)
            one = summary("1 client", alone, start, clocks(server))

            start = clocks(server)
            with load(port, options.clients, prompts, options.format) as together:
                for tick in range(60):
                    if tick == 30:
                        promotion = aside.submit(
                            lambda: (promote(registry, registry.find("2"), "Load"), time.monotonic())
                        )
                    time.sleep(options.seconds / 60)
                    memory.append(server.memory_info().rss / 2**20)
            many = summary(f"{options.clients} clients", together, start, clocks(server))

    faults = [answer.fault for answer in alone + together if answer.fault]
    new = [answer.time - promotion.result()[1] for answer in together if answer.version == "2"]
    sixths = [median(memory[first : first + 10]) for first in range(0, 60, 10)]
    growth = sixths[-1] / sixths[1] - 1
    checks = {
        f"failed requests: {len(faults)} {' '.join(faults[:1])}": not faults,
        f"the new champion made {len(new)}, the first {min(new, default=0):.1f} s after its promotion": bool(new),
        f"memory in each sixth: {', '.join(f'{size:.0f}' for size in sixths)} MB ({growth:+.1%})": growth < MOST_GROWTH,
        f"throughput: {many / one:.2f} times that of one client": many >= LEAST_GAIN * one,
    }
    for line, passed in checks.items():
        print("ok    " if passed else "MISSED", line)
    return not all(checks.values())


if __name__ == "__main__":
    sys.exit(main())
