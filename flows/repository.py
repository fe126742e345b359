"""DVC in this process, with the workspace to itself.

Not a child process, so that DVC's locks are this process's own, and nothing trains on once it is killed.
"""

import json
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil
from dvc.exceptions import DvcException
from dvc.lock import LockError
from dvc.repo import Repo
from dvc.rwlock import RWLOCK_FILE, rwlock

from limbwise.errors import LimbwiseError
from limbwise.flows.faults import causes, take_failure
from limbwise.flows.processes import identify
from limbwise.flows.session import Session
from limbwise.privacy import without_credentials
from limbwise.tasks.promotion import DEFER
from limbwise.workspace import Workspace


class BusyError(LimbwiseError):
    """Another run has the workspace."""


@contextmanager
def repository(workspace: Workspace, wait: bool = True) -> Iterator[Repo]:
    """With `wait`, someone's `dvc push` delays the end of a stage, where it would otherwise lose its result."""
    for name in ("dvc", "dvc_data", "dvc_objects"):
        logging.getLogger(name).propagate = False  # Prefect's handler would print each line again
    try:
        with Repo(str(workspace.root), _wait_for_lock=wait) as repo:
            repo.scm_context.quiet = True
            yield repo
    except DvcException as error:
        said = ": ".join(dict.fromkeys(" ".join(str(cause).split()) for cause in list(causes(error))[:2]))
        raise LimbwiseError(f"DVC failed: {without_credentials(said)[:600].rstrip('.')}.") from error


@contextmanager
def exclusive(workspace: Workspace) -> Iterator[None]:
    """Hold DVC's own write lock on the whole workspace, so that a `dvc repro` by hand stops before it deletes anything.

    A `dvc repro` under way holds the repository's lock between stages, and a lock on a stage's files during one.
    """
    with ExitStack() as held:
        with repository(workspace, wait=False) as repo:
            hardlink = repo.config["core"].get("hardlink_lock", False)
            try:
                with repo.lock:
                    _drop_stale(Path(repo.tmp_dir, RWLOCK_FILE))
                    # DVC knows its own locks by process id and command.
                    held.enter_context(rwlock(repo.tmp_dir, repo.fs, " ".join(sys.argv), [], [repo.root_dir], hardlink))
            except LockError as error:
                reason = "another `limbwise retrain` or a DVC command is at work here. Try again when it has finished."
                raise BusyError(reason, workspace.root) from error
        yield


def reproduce(workspace: Workspace) -> list[str]:
    """`dvc repro`, which registers its model and decides nothing. Returns the stages that were out of date."""
    take_failure(workspace)
    os.environ[DEFER] = "1"
    try:
        with repository(workspace) as repo:
            return [stage.addressing for stage in repo.reproduce()]
    except LimbwiseError as error:
        raise take_failure(workspace) or error from error
    finally:
        del os.environ[DEFER]
        Session(workspace, identify(psutil.Process())).finish()  # its watchdog would wait for this process to end


def _drop_stale(locks: Path) -> None:
    """DVC forgets a dead process's locks, but not if its id is in use again, or if the file was left half written."""
    holders = set()
    with suppress(FileNotFoundError, ValueError):
        held = json.loads(locks.read_bytes())
        readers = [reader for each in held.get("read", {}).values() for reader in each]
        holders = {holder["pid"] for holder in (*held.get("write", {}).values(), *readers)}
    for pid in holders - {os.getpid()}:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(pid)
            # The slack is for the system's time of boot, which is known only to a second.
            if process.status() != psutil.STATUS_ZOMBIE and process.create_time() < locks.stat().st_mtime + 2:
                return
    locks.unlink(missing_ok=True)
