"""How torch's allocator treats freed memory. This module imports nothing heavy, as it must act before torch loads."""

import os


def keep_freed_memory() -> None:
    """For ten seconds, not ten milliseconds, or each training step takes its memory from the system anew, page by page.

    It matters where torch is built with mimalloc, as on aarch64.
    """
    os.environ.setdefault("MIMALLOC_PURGE_DELAY", "10000")
