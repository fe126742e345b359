"""A stage's training on several processes and machines, through torchrun. Each process runs this module.

They meet through files in the workspace, not through torchrun's TCP store, which listens on every interface and
unpickles what it is sent.
"""

import os
import pkgutil
import shlex
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, redirect_stderr, suppress
from pathlib import Path
from shutil import rmtree
from typing import TypeVar

import torch

from limbwise.atomic import write_text
from limbwise.errors import LimbwiseError
from limbwise.model import ranks
from limbwise.model.checkpoint import Checkpoint
from limbwise.model.config import Training
from limbwise.model.hardware import pick_device
from limbwise.params import Params
from limbwise.params.loading import load_params
from limbwise.params.training import ComputeParams
from limbwise.params.writing import dump_params
from limbwise.privacy import SILENCE
from limbwise.workspace import Workspace

Result = TypeVar("Result")


def spread(
    train: Callable[[Workspace, Params, Checkpoint], Result],
    config: Training,
    workspace: Workspace,
    params: Params,
    checkpoint: Checkpoint,
) -> Result:
    """`train`, a module's own function, on as many processes as `compute` asks for."""
    if params.compute.ranks > 1:
        _check(config, params.compute, workspace)
        meetings = checkpoint.path.with_name("ranks")
        rmtree(meetings, ignore_errors=True)
        meeting = meetings / str(time.time_ns())  # new, so that no straggler of a killed run can join
        write_text(meeting / "params.yaml", dump_params(params))  # the user may edit the workspace's meanwhile
        paths = (str(path.absolute()) for path in (workspace.root, checkpoint.path, meeting))
        _launch(params.compute, meeting.absolute(), [f"{train.__module__}:{train.__name__}", config.device, *paths])
        rmtree(meetings, ignore_errors=True)
    return train(workspace, params, checkpoint)  # after the ranks, it only reads their last checkpoint


def _check(config: Training, compute: ComputeParams, workspace: Workspace) -> None:
    device, gpus = pick_device(config.device), torch.cuda.device_count()
    if config.batch < compute.ranks:
        reason = f"a batch of {config.batch} cannot be shared among {compute.ranks} processes. Raise `batch`."
    elif device.index is not None:
        reason = f"several processes cannot share `device: {config.device}`. Write cuda, and set CUDA_VISIBLE_DEVICES."
    elif device.type == "cuda" and compute.processes > gpus:
        reason = f"`compute.processes` is {compute.processes}, but each needs a GPU and there are {gpus}. Lower it."
    else:
        return
    raise LimbwiseError(reason, workspace.params)


def _script(compute: ComputeParams, meeting: Path, arguments: list[str]) -> str:
    """What each machine's shell runs."""
    settings = SILENCE | {
        "TORCH_DISABLE_SHARE_RDZV_TCP_STORE": "1",
        "OMP_NUM_THREADS": str(max(1, torch.get_num_threads() // compute.processes)),
    }
    if interface := compute.interface if compute.nodes else socket.if_indextoname(1):  # the first is loopback
        settings |= {"GLOO_SOCKET_IFNAME": interface, "NCCL_SOCKET_IFNAME": interface}
    options = {
        "nnodes": 1 + len(compute.nodes),
        "nproc-per-node": compute.processes,
        "rdzv-backend": "c10d",
        "rdzv-conf": "store_type=file",
        "rdzv-endpoint": "machines",
        "log-dir": ".",
    }
    torchrun = [sys.executable, "-m", "torch.distributed.run", *(f"--{key}={value}" for key, value in options.items())]
    command = ["env", *map("=".join, settings.items()), *torchrun, "-m", __name__, *arguments]
    return f"cd {shlex.quote(str(meeting))} && exec {shlex.join(command)}\n"


def _launch(compute: ComputeParams, meeting: Path, arguments: list[str]) -> None:
    """Run torchrun on every machine, until all have finished or one has failed."""
    script, log = _script(compute, meeting, arguments).encode(), meeting / "torchrun.log"
    with log.open("ab") as errors, ExitStack() as stack:
        machines = {}
        for number, node in enumerate(("", *compute.nodes)):
            # Given on standard input, the script needs no second quoting for ssh. The pipe then stays open: see `main`.
            shell = subprocess.Popen(f"exec {node} sh", shell=True, bufsize=0, stdin=subprocess.PIPE, stderr=errors)
            stack.enter_context(shell)
            stack.callback(shell.terminate)
            assert shell.stdin is not None
            with suppress(BrokenPipeError):
                shell.stdin.write(script)
            machines[shell] = f"the machine of `compute.nodes` entry {number}" if number else "this machine"
        while not (failed := [name for shell, name in machines.items() if shell.poll()]):
            if all(shell.returncode == 0 for shell in machines):
                return
            time.sleep(0.1)
    if (meeting / "error").exists():
        raise LimbwiseError((meeting / "error").read_text(encoding="utf-8"))
    raise LimbwiseError(f"training failed on {failed[0]}. This log says why; a rerun resumes.", log)


def _leave_with_the_stage() -> None:
    """The stage holds the other end of standard input, which closes however it dies, also across ssh."""
    while os.read(0, 1):
        pass
    os._exit(1)


def main(function: str, device: str, root: str, checkpoint: str, meeting: str) -> None:
    threading.Thread(target=_leave_with_the_stage, daemon=True).start()
    try:
        params, train = load_params(Path(meeting, "params.yaml")), pkgutil.resolve_name(function)
        with ranks.joined(pick_device(device), Path(meeting, "ranks")), redirect_stderr(sys.stdout):  # for the bar
            train(Workspace(Path(root)), params, Checkpoint(Path(checkpoint), params.compute.checkpoint_seconds))
    except LimbwiseError as error:
        write_text(Path(meeting, "error"), str(error))
        raise


if __name__ == "__main__":
    main(*sys.argv[1:])
