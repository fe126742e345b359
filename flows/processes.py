"""Telling processes apart over time, and ending them."""

from contextlib import suppress

import psutil


def identify(process: psutil.Process) -> str:
    """A name that a later process with the same id does not share."""
    return f"{process.pid}-{round(process.create_time() - psutil.boot_time())}"


def living(identity: str) -> psutil.Process | None:
    with suppress(psutil.Error, ValueError):
        process = psutil.Process(int(identity.partition("-")[0]))
        if identify(process) == identity and process.status() != psutil.STATUS_ZOMBIE:
            return process
    return None


def kill_tree(identity: str, spare: str) -> None:
    """Kill a process and its descendants, all but one. It goes last, as it may be the caller."""
    if root := living(identity):
        with suppress(psutil.Error):
            for process in [*root.children(recursive=True), root]:
                with suppress(psutil.Error):
                    if identify(process) != spare:
                        process.kill()
