"""Clocks, a memory gauge and Markdown tables."""

import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import psutil

BIN = Path(sys.executable).parent


@dataclass
class Cost:
    seconds: float = 0.0
    peak: int = 0
    """Resident bytes."""

    def cells(self) -> tuple[str, str]:
        return duration(self.seconds), f"{self.peak / 1e6:,.0f} MB"


@contextmanager
def watched(process: psutil.Process) -> Iterator[Cost]:
    """The time that the block takes, and the most memory that a process and its descendants hold meanwhile."""
    cost, done, family, looks = Cost(), threading.Event(), [process], count()

    def look() -> None:
        with suppress(psutil.Error):  # one of them has just ended
            if next(looks) % 10 == 0:  # finding them takes milliseconds, which the work would lose
                family[1:] = process.children(recursive=True)
            cost.peak = max(cost.peak, sum(member.memory_info().rss for member in family if member.is_running()))

    def watch() -> None:
        while not done.wait(0.05):
            look()

    watcher, start = threading.Thread(target=watch), time.perf_counter()
    watcher.start()
    try:
        yield cost
    finally:
        cost.seconds = time.perf_counter() - start
        done.set()
        watcher.join()
        look()


def timed(work: Callable[[], object], repeats: int = 3) -> Cost:
    """The median of `repeats` calls after a first one, which gives the memory. With 0, that first one's time."""
    with watched(psutil.Process()) as cost:
        work()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return Cost(statistics.median(times or [cost.seconds]), cost.peak)


def command(program: str, *arguments: object, repeats: int = 1, cwd: Path | None = None) -> Cost:
    """The median run of one of this environment's programs, from its start to its exit."""
    costs = []
    for _ in range(repeats):
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        process = psutil.Popen([BIN / program, *map(str, arguments)], cwd=cwd, **streams)
        with watched(process) as cost:
            output = process.communicate()[0]
        if process.returncode:
            raise RuntimeError(f"{program} failed:\n{output[-2000:]}")
        costs.append(cost)
    return sorted(costs, key=lambda cost: cost.seconds)[repeats // 2]


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:,.{2 if seconds < 10 else 1}f} s"


def times(ratio: float) -> str:
    return f"{ratio:.{1 if ratio < 100 else 0}f}×"  # noqa: RUF001


def table(title: str, *columns: str) -> None:
    print(f"\n### {title}\n")
    row(*columns)
    print("|---" * len(columns) + "|")


def row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)
