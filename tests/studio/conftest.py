import time
from contextlib import closing, contextmanager
from dataclasses import replace
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from threading import Thread

import httpx
import pytest
import uvicorn

import limbwise
from limbwise.studio import models
from limbwise.studio.app import create_app
from limbwise.studio.guards import Access
from limbwise.studio.server import listen
from limbwise.studio.service import Service
from tests.api.conftest import folder, take  # noqa: F401


def script(name):
    """A file of the checkout that is in no package."""
    spec = spec_from_file_location(Path(name).stem, Path(__file__).resolve().parents[2] / name)
    spec.loader.exec_module(module := module_from_spec(spec))
    return module


benchmark = script("benchmarks/studio_load.py")


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@contextmanager
def running(service, token=None):
    """A client of a real server on a free port."""
    with listen("127.0.0.1", 0) as listener:
        server = uvicorn.Server(uvicorn.Config(create_app(service, Access(token=token)), log_config=None, ws="none"))
        thread = Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            address = f"http://127.0.0.1:{listener.getsockname()[1]}"
            with httpx.Client(base_url=address, timeout=120, trust_env=False) as client:
                client.get("/health").raise_for_status()
                yield client
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture(scope="package")
def registry(folder, tmp_path_factory):  # noqa: F811
    """An untrained model as versions 1 to 3. A test that moves an alias puts it back."""
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("MLFLOW_TRACKING_URI", raising=False)
        patch.setattr(models, "POLL_SECONDS", 0.2)
        registry = benchmark.registered(folder, tmp_path_factory.mktemp("studio").resolve(), versions=3)
        registry.challenge(registry.find("2"))
        yield registry


@pytest.fixture(scope="package")
def service(registry):
    with closing(Service(None, registry.tracking.workspace.root, "cpu")) as service:
        yield service


@pytest.fixture(scope="package")
def client(service):
    with running(service) as client:
        until(lambda: "challenger" in service.models.current)
        yield client


@pytest.fixture(scope="package")
def giant(take, tmp_path_factory):  # noqa: F811
    """A rigged GLB, half as large again as the model's rig."""
    motion, path = limbwise.read(take), tmp_path_factory.mktemp("character") / "giant.glb"
    skeleton = replace(motion.skeleton, offsets=1.5 * motion.skeleton.offsets)
    replace(motion, skeleton=skeleton, translations=1.5 * motion.translations, name="Own clip").save(path)
    return path
