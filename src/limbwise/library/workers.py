"""Running the intake over a library: from the cache where possible, and otherwise on every core."""

from collections.abc import Iterable, Sequence
from concurrent.futures import BrokenExecutor

from joblib import Parallel, cpu_count, delayed, parallel_config
from tqdm import tqdm

from limbwise.errors import LimbwiseError
from limbwise.library.intake import Intake
from limbwise.library.scan import Source
from limbwise.library.take import Take

CHUNK = 8
"""The most files in a worker's turn."""
BYTES_PER_WORKER = 10_000_000
"""A process takes about as long to start as this much takes to read."""


def read_all(sources: Sequence[Source], intake: Intake) -> dict[Source, list[Take]]:
    """The takes of each source, in order."""
    found = {source: takes for source in sources if intake.cache and (takes := intake.cache.takes(source))}
    missing = [source for source in sources if source not in found]
    step = min(CHUNK, len(missing) // (4 * cpu_count()) + 1)
    chunks = [missing[start : start + step] for start in range(0, len(missing), step)]
    size = sum(source.path.stat().st_size for source in missing if source.digest)
    workers = max(1, min(cpu_count(), len(chunks), size // BYTES_PER_WORKER))
    with (
        parallel_config("loky", inner_max_num_threads=1, idle_worker_timeout=5),
        tqdm(total=len(missing), desc="Reading takes", unit="file", delay=1, leave=False) as progress,
    ):
        run = Parallel(workers, return_as="generator", batch_size=1, max_nbytes=None)
        results: Iterable[list[list[Take]]] = run(delayed(intake.only(chunk))(chunk) for chunk in chunks)
        try:
            for chunk, takes_by_source in zip(chunks, results, strict=True):
                found.update(zip(chunk, takes_by_source, strict=True))
                progress.update(len(chunk))
        except BrokenExecutor as error:
            reason = "A worker was killed, probably for lack of memory. Set LOKY_MAX_CPU_COUNT to use fewer at once."
            raise LimbwiseError(reason) from error
    return {source: found[source] for source in sources}
