import json
import socket
import stat

import httpx
import pytest

from statpredict.api.http.server import kept_key
from tests.servers import Server, ok, refused

GIVEN = {"name": "line", "task": "regression", "coefficients": [2], "intercept": 1}
PREDICT, ROW = "/v1/models/line/predict", {"x": [[1]]}


@pytest.fixture(scope="module")
def keyed(tmp_path_factory):
    settings = {"api_key": "main-key", "predict_key": "small-key", "max_body_bytes": 2000}
    with Server(tmp_path_factory.mktemp("keyed"), **settings) as server:
        ok(server.http.post("/v1/models", json=GIVEN))
        yield server


def bearing(key):
    return {"Authorization": f"Bearer {key}" if key else ""}


@pytest.mark.parametrize("key", [None, "wrong", "main-ke", "main-keyy"])
def test_all_but_health_and_the_pages_need_the_key(keyed, key):
    for path in ("/health", "/docs", "/openapi.json", "/static/docs/swagger-ui.css"):
        assert keyed.http.get(path, headers=bearing(key)).status_code == 200
    for path in ("/v1/sessions", "/v1/models/line/export", "/metrics", "/v1/nothing"):
        refused(keyed.http.get(path, headers=bearing(key)), 401)
    reply = keyed.http.post(PREDICT, json=ROW, headers=bearing(key))
    refused(reply, 401)
    assert reply.headers["www-authenticate"] == "Bearer"


def test_the_second_key_can_only_predict(keyed):
    headers = bearing("small-key")
    assert ok(keyed.http.post(PREDICT, json=ROW, headers=headers))["prediction"] == [3]
    ok(keyed.http.post(PREDICT, json=ROW, headers=headers | {"Connection": "close"}))
    ok(keyed.http.get("/v2/models/line", headers=headers))
    refused(keyed.http.get("/v1/models/line", headers=headers), 403)
    refused(keyed.http.post("/v1/models/line/explain", json=ROW, headers=headers), 403)
    refused(keyed.http.get("/v1/models/line/export", headers=headers), 403)
    refused(keyed.http.delete("/v1/models/line@1", headers=headers), 403)


def test_a_body_past_the_limit_is_refused_whether_declared_or_chunked(keyed):
    body = json.dumps({"x": [[1]] * 1000}).encode()
    assert "2,000 bytes" in refused(keyed.http.post(PREDICT, content=body), 413)
    for path in (PREDICT, "/v1/models/import?name=big"):
        refused(keyed.http.post(path, content=iter([body[:1500], body[1500:]])), 413)


def test_a_declared_length_is_refused_before_the_body_is_sent(server):
    address = httpx.URL(server.url)
    with socket.create_connection((address.host, address.port), timeout=30) as connection:
        head = "POST /v1/sessions HTTP/1.1\r\nHost: localhost\r\nContent-Length: 999999999\r\n\r\n"
        connection.sendall(head.encode())
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


def test_with_no_key_a_foreign_page_cannot_drive_the_server(server, http, name):
    ok(http.post("/v1/models", json=GIVEN | {"name": name}))
    url = f"/v1/models/{name}/predict"
    for headers in (
        {"Host": "site.example"},
        {"Host": "localhost.site.example"},
        {"Origin": "https://site.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ):
        refused(http.post(url, json=ROW, headers=headers), 403)
        refused(http.get("/v1/sessions", headers=headers), 403)
    ok(http.post(url, json=ROW, headers={"Origin": server.url}))
    ok(http.post(url, json=ROW, headers={"Host": "LOCALHOST:9"}))


def test_a_made_key_is_private_lasting_and_shown_once(tmp_path, capsys):
    key = kept_key(tmp_path / "data")
    assert key in capsys.readouterr().err
    assert (kept_key(tmp_path / "data"), capsys.readouterr().err) == (key, "")
    assert stat.S_IMODE((tmp_path / "data" / "api-key").stat().st_mode) == 0o600
    assert len(key) > 40


def test_logs_are_json_without_sample_values(keyed):
    refused(keyed.http.post(PREDICT, json={"x": [["private-value"]]}), 422)
    ok(keyed.http.get("/health"))
    lines = [json.loads(line) for line in keyed.log.splitlines()]
    assert any(line.get("status") == 422 and line["path"] == PREDICT for line in lines)
    assert "private-value" not in keyed.log
    assert "main-key" not in keyed.log
