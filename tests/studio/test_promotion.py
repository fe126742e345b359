"""The server follows a real registry."""

import gc
import weakref

import httpx
import pytest

from limbwise.registry.moves import promote
from tests.studio.conftest import benchmark, until

WALK = {"prompt": "walk", "seconds": 0.5}


def versions(client):
    return {role: model["version"] for role, model in client.get("/api/studio").json()["models"].items()}


@pytest.fixture
def crown(registry, client):
    yield lambda number: promote(registry, registry.find(str(number)), "A test")
    promote(registry, registry.find("1"), "After a test")
    until(lambda: versions(client) == {"default": 1, "challenger": 2})


def test_32_clients_lose_nothing_across_a_promotion(client, service, crown):
    old = weakref.ref(service.models.current["default"].model)
    with benchmark.load(client.base_url.port, 32, ["walk", "run", "wave"]) as answers:
        until(lambda: answers)
        crown(3)
        until(lambda: answers[-1].version == "3")
    assert [answer.fault for answer in answers if answer.fault] == []
    assert {answer.version for answer in answers} == {"1", "3"}
    gc.collect()
    assert old() is None


def test_the_challenger_answers_until_it_is_promoted(client, service, crown):
    default, challenger = (served.model for served in service.models.current.values())
    assert default is not challenger
    assert default.encoder is challenger.encoder
    assert client.post("/api/motions", json=WALK | {"model": "challenger"}).json()["model"]["version"] == 2
    crown(2)
    until(lambda: versions(client) == {"default": 2})
    assert service.models.current["default"].model is challenger
    assert "no challenger" in client.post("/api/motions", json=WALK | {"model": "challenger"}).json()["detail"]


def test_a_damaged_champion_leaves_the_old_one_in_service(client, registry, crown, caplog):
    weights = registry.folder(registry.find("3")) / "generator.safetensors"
    whole = weights.read_bytes()
    weights.unlink()
    weights.write_bytes(whole[:100])
    try:
        crown(3)
        until(lambda: "damaged" in caplog.text)
        assert client.post("/api/motions", json=WALK).json()["model"]["version"] == 1
    finally:
        weights.unlink()
        weights.write_bytes(whole)
    until(lambda: versions(client)["default"] == 3)


@pytest.mark.slow
def test_the_command_serves_a_folder_and_stops_cleanly(folder):
    with benchmark.studio("--model", folder) as (process, port):
        made = httpx.post(f"http://127.0.0.1:{port}/api/motions", json=WALK, timeout=120, trust_env=False).json()
    assert (made["model"]["name"], made["model"]["version"]) == (folder.name, None)
    assert process.returncode == 0
