"""The HTTP API, on a real server with an untrained model."""

import io
import json
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from threading import Event

import numpy as np
import pytest
from fastapi import HTTPException

import limbwise
from limbwise.formats import read_clips
from limbwise.request import Request
from limbwise.studio import files
from limbwise.studio.batching import Job
from limbwise.studio.schema import LIMITS
from limbwise.studio.service import Shelf
from tests.studio.conftest import until

WAVE = {"prompt": "a person waves", "seconds": 1, "seed": 3}
JSON = {"Content-Type": "application/json"}


def saved(response, path):
    path.write_bytes(response.raise_for_status().content)
    return path


@contextmanager
def held_up(service):
    """The networks' thread is busy until the block ends."""
    go = Event()
    service.batcher._worker.submit(go.wait)
    try:
        yield
    finally:
        go.set()


def test_every_option_gives_what_python_gives(client, service, tmp_path):
    options = {
        "then": ["run"],
        "seconds": [1, 0.5],
        "seed": 5,
        "fps": 24,
        "guidance": 2,
        "loop": True,
        "in_place": True,
    }
    response = client.post("/api/generate?format=npz", json={"prompt": "walk", **options})
    (expected,) = service.models.current["default"].model.generate("walk", **options)
    got = limbwise.read(saved(response, tmp_path / "got.npz"))
    assert (len(got), got.fps) == (36, 24)
    np.testing.assert_allclose(got.positions, expected.positions, atol=1e-4)
    assert (response.headers["limbwise-seed"], response.headers["limbwise-model-version"]) == ("5", "1")


def test_variations_come_as_a_zip(client):
    response = client.post("/api/generate", json=WAVE | {"count": 2})
    with zipfile.ZipFile(io.BytesIO(response.content)) as archive:
        assert archive.namelist() == ["a-person-waves_3.bvh", "a-person-waves_4.bvh"]
        assert archive.read("a-person-waves_3.bvh") != archive.read("a-person-waves_4.bvh")


@pytest.mark.parametrize("suffix", ["bvh", "glb", "gltf", "npz"])
def test_a_kept_motion_reads_back(client, tmp_path, suffix):
    (made,) = client.post("/api/motions", json=WAVE).json()["motions"]
    motion = limbwise.read(saved(client.get(f"/api/motions/{made['id']}?format={suffix}"), tmp_path / f"a.{suffix}"))
    assert len(motion) == made["frames"] == round(made["fps"])


def test_previews_download(client):
    for suffix, mark in (("gif", b"GIF8"), ("mp4", b"ftyp")):
        response = client.post(f"/api/generate?format={suffix}", json=WAVE | {"seconds": 0.2})
        assert mark in response.content[:8]


def test_a_prompt_stays_out_of_the_headers(client):
    response = client.post("/api/generate", json=WAVE | {"prompt": '../wave"\r\nX-Extra: <b>é手'})
    assert response.headers["content-disposition"] == 'attachment; filename="wave-x-extra-b_3.bvh"'
    assert "x-extra" not in response.headers


def test_waiting_requests_share_a_batch_and_keep_their_own_results(client, service, tmp_path):
    orders = [WAVE | {"prompt": prompt, "seed": seed} for prompt in ("walk", "tax law in 1930") for seed in range(3)]
    before = client.get("/health").json()
    with ThreadPoolExecutor(len(orders)) as pool:
        with held_up(service):
            responses = pool.map(lambda order: client.post("/api/generate?format=npz", json=order), orders)
            until(lambda: len(service.batcher._waiting) == len(orders))
        responses = list(responses)
    after = client.get("/health").json()
    assert (after["batches"] - before["batches"], after["motions"] - before["motions"]) == (1, 6)
    assert [response.headers["limbwise-unfamiliar"] for response in responses] == [*"000111"]
    alone = client.post("/api/generate?format=npz", json=orders[4])
    first, second = (limbwise.read(saved(each, tmp_path / "a.npz")) for each in (alone, responses[4]))
    np.testing.assert_allclose(first.positions, second.positions, atol=1e-3)


def test_a_failing_job_fails_alone(service):
    model = service.models.current["default"].model
    with held_up(service):
        good, bad = (service.batcher.submit(Job(model, [Request(text, 0, 1)])) for text in ("walk", "walk " * 100))
    assert len(good.result().motions) == 1
    assert "too long" in str(bad.exception())


def test_a_full_queue_refuses_at_once_and_recovers(client, service, monkeypatch):
    monkeypatch.setattr(service.queue, "limit", 2)
    with ThreadPoolExecutor(2) as pool:
        with held_up(service):
            accepted = pool.map(lambda _: client.post("/api/motions", json=WAVE), range(2))
            until(lambda: client.get("/health").json()["queue"] == 2)
            refused = client.post("/api/motions", json=WAVE)
        assert [response.status_code for response in accepted] == [200, 200]
    assert (refused.status_code, refused.headers["retry-after"]) == (429, "1")
    assert "queue is full" in refused.json()["detail"]
    assert client.post("/api/motions", json=WAVE).status_code == 200


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"prompt": " "}, "empty"),
        ({"prompt": "walk " * 100}, "60 words"),
        ({"prompt": "w" * 2001}, "2000 characters"),
        ({"prompt": "walk \ud800"}, "unicode"),
        ({"then": ["run"] * 40}, "at most 39"),
        ({"then": ["run", "walk"], "seconds": [1, 2]}, "once for each"),
        ({"then": ["run"], "seconds": 200}, "limit of 300 s"),
        ({"seconds": 301}, "300"),
        ({"seconds": [0]}, "greater than 0"),
        ({"seconds": []}, "at least 1"),
        ({"seconds": float("nan")}, "finite"),
        ({"seconds": 300, "count": 16}, "20,000"),
        ({"seconds": 300, "count": 16, "fps": 1}, "20,000"),
        ({"count": 17}, "16"),
        ({"fps": 241}, "240"),
        ({"seed": -1}, "seed"),
        ({"guidance": 101}, "guidance"),
        ({"model": "./some/folder"}, "'default' or 'challenger'"),
        ({"start_from": "take.bvh"}, "not permitted"),
    ],
)
def test_an_order_past_a_limit_gets_its_reason(client, change, words):
    response = client.post("/api/generate", content=json.dumps(WAVE | change), headers=JSON)
    assert response.status_code == 422
    assert words in response.json()["detail"]


@pytest.mark.parametrize("body", [b"", b"{", b"[]", b"\xff\xfe\x00", b"[" * 50_000, b'{"prompt": "a", "\\ud800": 1}'])
def test_a_body_that_is_no_order(client, body):
    response = client.post("/api/motions", content=body, headers=JSON)
    assert response.status_code in (400, 422)
    assert isinstance(response.json()["detail"], str)


@pytest.mark.parametrize(
    ("path", "header", "status", "words"),
    [
        ("/api/motions", ("Content-Length", LIMITS.body_bytes + 1), 413, "128 kB"),
        ("/api/characters", ("Content-Length", LIMITS.upload_bytes + 1), 413, "100 MB"),
        ("/api/characters", ("Transfer-Encoding", "chunked"), 411, "Content-Length"),
    ],
)
def test_a_large_body_is_refused_before_it_is_sent(client, path, header, status, words):
    with closing(HTTPConnection("127.0.0.1", client.base_url.port, timeout=60)) as connection:
        connection.request("POST", path, headers=dict([header]))
        response = connection.getresponse()
        assert response.status == status
        assert words in json.load(response)["detail"]


def test_an_uploaded_character_performs(client, giant, tmp_path):
    character = client.post("/api/characters?format=glb", content=giant.read_bytes()).json()["id"]
    plain = limbwise.read(saved(client.post("/api/generate?format=glb", json=WAVE), tmp_path / "plain.glb"))
    response = client.post("/api/generate", params={"format": "glb", "character": character}, json=WAVE)
    own, made = read_clips(saved(response, tmp_path / "cast.glb"))
    assert (own.name, made.name) == ("Own clip", WAVE["prompt"])
    assert np.ptp(made.positions[0, :, 1]) == pytest.approx(1.5 * np.ptp(plain.positions[0, :, 1]), rel=0.15)


@pytest.mark.parametrize(("limit", "words"), [("poses", "so many joints"), ("download_bytes", "ask for fewer")])
def test_a_download_past_a_limit_gets_its_reason(client, giant, monkeypatch, limit, words):
    monkeypatch.setattr(files, "LIMITS", LIMITS.model_copy(update={limit: 100}))
    character = client.post("/api/characters", content=giant.read_bytes()).json()["id"]
    assert words in client.post("/api/generate", params={"character": character}, json=WAVE).json()["detail"]


@pytest.mark.parametrize("kind", ["buffers", "images"])
def test_an_upload_cannot_name_a_file(client, take, tmp_path, kind):
    limbwise.read(take).save(tmp_path / "whole.gltf")
    (tmp_path / "private.bin").write_bytes(bytes(10**6))
    for uri in (str(tmp_path / "private.bin"), (tmp_path / "private.bin").as_uri(), "../private.bin", "private.bin"):
        document = json.loads((tmp_path / "whole.gltf").read_text())
        document.setdefault(kind, [{}])[0]["uri"] = uri
        response = client.post("/api/characters?format=gltf", content=json.dumps(document))
        assert response.status_code == 422
        assert "limbwise-" not in response.text  # nor does the reason show the scratch folder


def test_ids_and_formats_are_no_paths(client, giant):
    assert client.post("/api/generate", params={"character": str(giant)}, json=WAVE).status_code == 404
    assert client.post("/api/generate?format=bvh/../x.bvh", json=WAVE).status_code == 422
    assert client.post("/api/characters?format=amc", content=b"x").status_code == 422
    assert client.get("/api/motions/giant.glb").status_code == 404
    assert client.get("/static/%2e%2e/app.py").status_code == 404
    assert "cut short" in client.post("/api/characters", content=giant.read_bytes()[:999]).json()["detail"]


def test_a_shelf_drops_what_was_used_longest_ago():
    shelf = Shelf(100, "gone")
    first, second = shelf.put("first", 40), shelf.put("second", 40)
    shelf.get(first)
    third = shelf.put("third", 40)
    assert (shelf.get(first), shelf.get(third)) == ("first", "third")
    with pytest.raises(HTTPException, match="gone"):
        shelf.get(second)
