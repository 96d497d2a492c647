"""What each format stored still opens whole. The files of format_*/ are never to be made again."""

import json
import shutil
from contextlib import ExitStack
from pathlib import Path

import pytest

from statpredict.core.upgrades import FORMAT
from tests.servers import Server, ok

FOLDERS = {number: Path(__file__).with_name(f"format_{number}") for number in range(1, FORMAT + 1)}


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    """For each format, a server on a copy of its database."""
    with ExitStack() as stack:
        started = {}
        for number, folder in FOLDERS.items():
            data_dir = tmp_path_factory.mktemp(folder.name)
            shutil.copy(folder / "statpredict.db", data_dir)
            started[number] = stack.enter_context(Server(data_dir))
        yield started


def exchanges(number):
    return map(json.loads, (FOLDERS[number] / "replies.jsonl").read_text().splitlines())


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


@pytest.mark.parametrize("number", FOLDERS)
def test_the_database_gives_the_replies_that_it_gave(servers, number):
    for one in exchanges(number):
        reply = ok(servers[number].http.request(one["method"], one["url"], json=one["body"]))
        assert_holds(reply, one["reply"], one["url"])


@pytest.mark.parametrize(
    ("number", "ref"), [(1, "classes@1"), (2, "tickets@2"), (2, "sales@1"), (2, "clouds@1")]
)
def test_an_exported_file_predicts_as_it_did(servers, name, number, ref):
    http, content = servers[number].http, (FOLDERS[number] / f"{ref}.statpredict").read_bytes()
    ok(http.post(f"/v1/models/import?name={name}", content=content))
    (asked,) = (one for one in exchanges(number) if one["url"] == f"/v1/models/{ref}/predict")
    reply = ok(http.post(f"/v1/models/{name}/predict", json=asked["body"]))
    assert_holds(reply, asked["reply"] | {"model": f"{name}@1"}, ref)


def test_sessions_of_format_1_take_more_samples_and_versions(servers):
    http, row = servers[1].http, {"x": [[0.5, 0.5, "u"]], "y": ["a"]}
    assert ok(http.post("/v1/models/classes@latest/update", json=row))["version"] == 6
    added = ok(http.post("/v1/sessions/classes/samples", json=row | {"ids": ["id-3"]}))
    assert added == {"added": 0, "replaced": 1, "n_samples": 25}


def test_the_history_profiles_and_sources_of_format_2_still_work(servers):
    http = servers[2].http
    assert ok(http.post("/v1/models/tickets/aliases/production/rollback"))["version"] == 1
    assert ok(http.post("/v1/models/tickets@1/evaluate"))["n_seen"] == 36
    erased = ok(http.delete("/v1/sessions/tickets/samples?id=0"))
    assert (erased["models"], len(erased["studies"])) == (["tickets@1", "tickets@2"], 1)
    shifted = {"ref": "clouds@1", "x": [[3 + row / 50, row / 25 - 1] for row in range(50)]}
    found = ok(http.post("/v1/studies/monitor", json=shifted))["features"][0]
    assert (found["name"], found["drifted"]) == ("u", True)
