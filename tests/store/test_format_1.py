"""What format 1 stored still opens whole. The files of format_1/ are never to be made again."""

import json
import shutil
from pathlib import Path

import pytest

from tests.servers import Server, ok

FOLDER = Path(__file__).with_name("format_1")
EXCHANGES = [json.loads(line) for line in (FOLDER / "replies.jsonl").read_text().splitlines()]
PREDICTIONS = {one["url"].split("/")[3]: one for one in EXCHANGES if "/predict" in one["url"]}


@pytest.fixture(scope="module")
def http(tmp_path_factory):
    data_dir = tmp_path_factory.mktemp("format-1")
    shutil.copy(FOLDER / "statpredict.db", data_dir)
    with Server(data_dir) as server:
        yield server.http


def assert_holds(found, expected, place):
    """A reply may have gained fields, and its numbers may differ by rounding."""
    if isinstance(expected, dict):
        for key, part in expected.items():
            assert_holds(found[key], part, f"{place}.{key}")
    elif isinstance(expected, list):
        for index, parts in enumerate(zip(found, expected, strict=True)):
            assert_holds(*parts, f"{place}[{index}]")
    elif isinstance(expected, float):
        assert found == pytest.approx(expected, rel=1e-9, abs=1e-12), place
    else:
        assert (type(found), found) == (type(expected), expected), place


def test_the_database_gives_the_replies_that_it_gave(http):
    for one in EXCHANGES:
        reply = ok(http.request(one["method"], one["url"], json=one["body"]))
        assert_holds(reply, one["reply"], one["url"])


def test_an_exported_file_predicts_as_it_did(http):
    content = (FOLDER / "classes@1.statpredict").read_bytes()
    ok(http.post("/v1/models/import?name=copy", content=content))
    asked = PREDICTIONS["classes@1"]
    reply = ok(http.post("/v1/models/copy/predict", json=asked["body"]))
    assert_holds(reply, asked["reply"] | {"model": "copy@1"}, "copy")


def test_its_sessions_take_more_samples_and_versions(http):
    row = {"x": [[0.5, 0.5, "u"]], "y": ["a"]}
    assert ok(http.post("/v1/models/classes@latest/update", json=row))["version"] == 6
    added = ok(http.post("/v1/sessions/classes/samples", json=row | {"ids": ["id-3"]}))
    assert added == {"added": 0, "replaced": 1, "n_samples": 25}
