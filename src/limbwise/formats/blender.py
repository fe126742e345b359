"""Blender as a converter. It takes a second or more to start, so one is kept for as long as this process lives."""

import atexit
import json
import os
import shutil
import subprocess
import threading
from functools import cache
from pathlib import Path
from typing import Any

from limbwise.errors import LimbwiseError

SETTING = "LIMBWISE_BLENDER"
MISSING = f"FBX needs Blender, which was not found. Install it and put `blender` on the PATH, or name it in {SETTING}."
MAX_SECONDS = 600
"""For one file."""
_ANSWER = b"limbwise:"

_turn = threading.Lock()


def program() -> str | None:
    return shutil.which(os.environ.get(SETTING) or "blender")


def ask(task: str, path: Path, **arguments: Any) -> None:
    """Run a function of `blender_tasks`. The arguments travel as JSON, never as code. A fault names `path`."""
    if (found := program()) is None:
        raise LimbwiseError(MISSING, path)
    with _turn:
        if _started(found).poll() is not None:
            _started.cache_clear()
        blender = _started(found)
        assert blender.stdin and blender.stdout
        limit = threading.Timer(MAX_SECONDS, blender.kill)
        limit.start()
        answer = None
        try:
            blender.stdin.write(json.dumps({"task": task, **arguments}, default=os.path.abspath).encode() + b"\n")
            blender.stdin.flush()
            answer = next((line for line in blender.stdout if line.startswith(_ANSWER)), None)
        except BrokenPipeError:
            pass
        finally:
            limit.cancel()
            if answer is None:  # after an interruption too, or its late answer would pass for the next one
                _stop(blender)
    if answer is None:
        reason = f"Blender ({found}) crashed on this file, or took over {MAX_SECONDS} s. Use GLB or BVH instead."
        raise LimbwiseError(reason, path)
    if fault := json.loads(answer.removeprefix(_ANSWER)):
        raise LimbwiseError(f"Blender could not convert it: {fault.rstrip('.')}. Export it again, or use GLB.", path)


def environment() -> dict[str, str]:
    """A Blender that uses the system's Python takes the first on the PATH for it, which may be a virtual one."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    return kept | {"PATH": os.pathsep.join([os.defpath, *os.get_exec_path()])}


@cache
def _started(program: str) -> subprocess.Popen[bytes]:
    script = Path(__file__).with_name("blender_tasks.py")
    blender = subprocess.Popen(
        [program, "--background", "--factory-startup", "--disable-autoexec", "-noaudio", "--python", script],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=environment(),
    )
    atexit.register(_stop, blender)
    return blender


def _stop(blender: subprocess.Popen[bytes]) -> None:
    if blender.returncode is None:
        blender.kill()
        blender.communicate()
