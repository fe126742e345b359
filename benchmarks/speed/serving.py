"""A prompt to BVH, warm: through the MLflow pyfunc, MLflow's server and the studio's HTTP API."""

import os
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial

import httpx
import mlflow.pyfunc
import psutil

from benchmarks.speed.inputs import Inputs, some
from benchmarks.speed.measure import BIN, row, table, timed, times, watched
from limbwise.registry.package import save_pyfunc

COUNTS = (32, 320)
CLIENTS = 32


@contextmanager
def _server(program: str, *arguments: object) -> Iterator[tuple[httpx.Client, psutil.Process]]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    environment = os.environ | {"PATH": os.pathsep.join([str(BIN), *os.get_exec_path()])}
    environment.pop("LIMBWISE_STUDIO_TOKEN", None)
    line = [BIN / program, *map(str, arguments), "--port", str(port)]
    process = psutil.Popen(line, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        with httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=600, trust_env=False) as client:
            while not _ready(client):
                if process.poll() is not None:
                    raise RuntimeError(f"{' '.join(map(str, line))} ended before it served")
                time.sleep(0.2)
            yield client, process
    finally:
        family = [process, *process.children(recursive=True)] if process.poll() is None else []
        for member in family:
            with suppress(psutil.NoSuchProcess):
                member.terminate()
        psutil.wait_procs(family, 30)


def _ready(client: httpx.Client) -> bool:
    try:
        return client.get("/health").is_success
    except httpx.TransportError:
        return False


def _interface(name: str, send: Callable[[list[str]], object], inputs: Inputs, process: psutil.Process) -> None:
    prompts = inputs.prompts()
    with watched(process) as cost:
        single = timed(lambda: send(some(prompts, 1)), 15).seconds
    row(name, "1", *replace(cost, seconds=single).cells(), times(1))
    for count in COUNTS:
        with watched(process) as cost:
            send(some(prompts, count))
        row(name, str(count), *cost.cells(), times(count * single / cost.seconds))


def run(inputs: Inputs) -> None:
    folder = inputs.scratch / "pyfunc"
    save_pyfunc(inputs.model, folder)
    table("Serving BVH, warm", "Interface", "Prompts", "Time", "Peak memory", "Throughput against one")

    with (
        _server("limbwise", "studio", "--model", inputs.model) as (client, process),
        ThreadPoolExecutor(CLIENTS) as pool,
    ):

        def ask(prompt: str) -> None:
            client.post("/api/generate", json={"prompt": prompt, "seed": 0}).raise_for_status()

        _interface(f"Studio, up to {CLIENTS} clients", lambda texts: list(pool.map(ask, texts)), inputs, process)

    with _server("mlflow", "models", "serve", "-m", folder, "--env-manager", "local") as (client, process):

        def invoke(texts: list[str]) -> None:
            body = {"inputs": [{"prompt": text} for text in texts], "params": {"seed": 0}}
            client.post("/invocations", json=body).raise_for_status()

        _interface("`mlflow models serve`", invoke, inputs, process)

    predict = partial(mlflow.pyfunc.load_model(str(folder)).predict, params={"seed": 0})
    _interface("pyfunc", lambda texts: predict({"prompt": texts}), inputs, psutil.Process())
