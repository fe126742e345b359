"""A registered model's folder through MLflow's own loader and server."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import httpx
import numpy as np
import pandas as pd
import psutil
import pytest

from limbwise.formats.bvh import dumps
from limbwise.privacy import SILENCE, silence_telemetry
from limbwise.registry.package import save_pyfunc

silence_telemetry()
from mlflow.exceptions import MlflowException  # noqa: E402
from mlflow.pyfunc import load_model  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore::limbwise.repertoire.UnfamiliarPromptWarning")


@pytest.fixture(scope="module")
def packaged(folder, tmp_path_factory):
    target = tmp_path_factory.mktemp("pyfunc")
    save_pyfunc(folder, target)
    return target


@pytest.fixture(scope="module")
def served(packaged):
    return load_model(str(packaged))


def test_it_has_a_signature_and_no_pickle(packaged, served):
    assert served.metadata.get_input_schema().required_input_names() == ["prompt"]
    assert {"bvh", "positions"} < set(served.metadata.get_output_schema().input_names())
    assert {path.suffix for path in packaged.glob("*.*")} == {".json", ".safetensors", ".py", ".txt", ".yaml", ".zip"}
    assert "limbwise" not in (packaged / "requirements.txt").read_text()


def test_parameters_give_what_the_python_api_gives(served, model):
    prompts, options = ["wave", "run", "wave"], {"seed": 4, "count": 2, "seconds": 1, "guidance": 2, "fps": 24}
    table = served.predict(pd.DataFrame({"prompt": prompts}), options)
    assert table["bvh"].tolist() == [dumps(motion) for motion in model.generate(prompts, **options)]
    assert table["seed"].tolist() == [4, 5, 4, 5, 6, 7]


def test_each_row_has_its_own_options(served, model, take):
    rows = [
        {"prompt": "walk", "then": ["run"], "seconds": [1, 0.5], "in_place": True, "seed": 9},
        {"prompt": "wave", "loop": True, "greedy": True, "fps": 12},
        {"prompt": "run", "start_from": take},
    ]
    sent = [row | {"start_from": take.read_text()} if "start_from" in row else row for row in rows]
    table = served.predict(sent, {"format": "arrays", "seed": 1, "seconds": 2})
    for row, made in zip(rows, table.itertuples(), strict=True):
        (motion,) = model.generate(row.pop("prompt"), **{"seed": 1, "seconds": 2} | row)
        np.testing.assert_allclose(made.positions, motion.positions, atol=1e-4)
        assert (made.joints, made.fps, made.frames) == (list(motion.skeleton.names), motion.fps, len(motion))


def test_an_unfamiliar_prompt_gets_a_note(served):
    notes = served.predict({"prompt": ["wave", "quarterly tax returns"]}, {"seconds": 0.5})["note"]
    assert (notes[0], "far from anything" in notes[1]) == ("", True)


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ({"prompt": " "}, "row 1: the prompt is empty"),
        ({"prompt": "walk " * 100}, "too long"),
        ({"seconds": "long"}, "row 1, `seconds`"),
        ({"count": 1001}, "row 1, `count`"),
        ({"count": 1000, "seconds": 3000}, "split it"),
        ({"seconds": 3000, "fps": 1000}, "split it"),
        ({"format": "../x.bvh"}, "'bvh' or 'arrays'"),
    ],
)
def test_a_bad_request_is_refused_with_its_reason(served, row, words):
    with pytest.raises(MlflowException, match=words) as refusal:
        served.predict([{"prompt": "walk"} | row])
    assert refusal.value.get_http_status_code() == 400


def test_a_path_is_not_opened(served, take):
    with pytest.raises(MlflowException, match="the text of a BVH file"):
        served.predict([{"prompt": "walk", "start_from": str(take)}])


@pytest.mark.slow
def test_it_needs_no_installed_limbwise(packaged, model, tmp_path):
    script = f"""
import sys
sys.path[:] = [path for path in sys.path if not path.endswith("src")]
import mlflow.pyfunc
table = mlflow.pyfunc.load_model({str(packaged)!r}).predict({{"prompt": "wave"}}, {{"seed": 1, "seconds": 1}})
print(sys.modules["limbwise"].__file__, table["frames"][0])
"""
    done = subprocess.run([sys.executable, "-I", "-c", script], cwd=tmp_path, capture_output=True, text=True)
    frames = len(model.generate("wave", seconds=1)[0])
    assert done.stdout.strip() == f"{packaged}/limbwise.zip/limbwise/__init__.py {frames}", done.stderr[-3000:]


@pytest.mark.slow
def test_mlflow_serves_it_offline_with_no_workspace(packaged, model, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    programs = Path(sys.executable).parent
    environment = os.environ | SILENCE | {"HF_HUB_OFFLINE": "1", "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"}
    command = [programs / "mlflow", "models", "serve", "-m", packaged, "--env-manager", "local", "--port", str(port)]
    server = psutil.Popen(command, cwd=tmp_path, env=environment)
    try:
        with httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=120) as client:
            deadline = time.monotonic() + 300
            while server.poll() is None and time.monotonic() < deadline:
                with suppress(httpx.ConnectError):
                    client.get("/ping")
                    break
                time.sleep(0.5)
            (motion,) = model.generate("wave", seed=2, seconds=1)
            rows = [{"prompt": "wave"}, {"prompt": "wave", "seed": 2, "format": "arrays", "then": [], "seconds": 1}]
            for key in ("inputs", "dataframe_records"):
                answer = client.post("/invocations", json={key: rows, "params": {"seed": 2, "seconds": 1}})
                text, arrays = json.loads(answer.text, parse_constant=pytest.fail)["predictions"]
                assert text["bvh"].partition("MOTION")[0] == dumps(motion).partition("MOTION")[0]
                assert (text["frames"], text["positions"], arrays["bvh"]) == (len(motion), None, None)
                np.testing.assert_allclose(arrays["positions"], motion.positions, atol=1e-4)
            table = client.post(
                "/invocations", content="prompt,seconds\nwave,1\n", headers={"content-type": "text/csv"}
            )
            assert table.json()["predictions"][0]["frames"] == len(motion)
            refusal = client.post("/invocations", json={"inputs": [{"prompt": "wave", "seconds": -1}]})
            assert (refusal.status_code, "seconds must be more than 0" in refusal.text) == (400, True)
    finally:
        family = [*server.children(recursive=True), server] if server.poll() is None else []
        for process in family:
            process.terminate()
        psutil.wait_procs(family, timeout=30)
