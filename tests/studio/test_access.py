"""Host, Origin and the token."""

import pytest
from click.testing import CliRunner
from fastapi.testclient import TestClient

from limbwise.cli import cli
from limbwise.studio.app import create_app
from limbwise.studio.guards import TOKEN_VARIABLE, Access

TOKEN = "a-token-for-these-tests"


@pytest.mark.parametrize("host", ["localhost:8420", "127.0.0.1", "[::1]:9"])
def test_loopback_takes_its_own_names(client, host):
    assert client.get("/api/studio", headers={"Host": host, "Origin": f"http://{host}"}).status_code == 200


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("Host", "studio.example"),
        ("Host", "localhost.example:8420"),
        ("Host", "127.0.0.1.example"),
        ("Origin", "https://studio.example"),
        ("Origin", "http://127.0.0.1:1"),
        ("Origin", "null"),
    ],
)
def test_loopback_refuses_foreign_headers(client, name, value):
    for method, path in (("GET", "/"), ("GET", "/health"), ("POST", "/api/motions")):
        response = client.request(method, path, headers={name: value})
        assert response.status_code == 403
        assert name in response.json()["detail"]


def test_another_address_needs_the_token_for_every_route_of_the_api(service):
    client = TestClient(create_app(service, Access("0.0.0.0", TOKEN)), "http://team.example")  # it opens no socket
    paths = client.get("/openapi.json").json()["paths"]
    routes = [(method, path) for path, methods in paths.items() for method in methods if path != "/health"]
    assert len(routes) == 5
    for method, path in routes:
        assert paths[path][method]["security"]
        for header in ("", "Bearer ", f"Bearer {TOKEN}x", f"Basic {TOKEN}", "Bearer é".encode()):
            assert client.request(method, path, headers={"Authorization": header}).status_code == 401
    assert client.get("/api/studio", headers={"Authorization": f"Bearer {TOKEN}"}).status_code == 200
    assert client.get("/health").json()["status"] == "ok"


@pytest.mark.parametrize(("token", "words"), [(None, "needs a token"), ("hunter2", "16 or more")])
def test_the_command_does_not_listen_elsewhere_without_a_token(token, words):
    result = CliRunner().invoke(cli, ["studio", "--host", "0.0.0.0"], env={TOKEN_VARIABLE: token})
    assert result.exit_code == 1
    assert words in result.output
    assert "hunter2" not in result.output


def test_a_port_in_use_is_said_plainly(client):
    result = CliRunner().invoke(cli, ["studio", "--port", str(client.base_url.port)])
    assert result.exit_code == 1
    assert "already in use. Choose another --port" in result.output
