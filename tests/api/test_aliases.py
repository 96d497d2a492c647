from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from tests.servers import ok, refused


@pytest.fixture
def alias(http, name):
    """The address of an alias that is not set yet, of a model with versions 1 to 4."""
    for slope in range(1, 5):
        ok(
            http.post(
                "/v1/models", json={"name": name, "task": "regression", "coefficients": [slope]}
            )
        )
    return f"/v1/models/{name}/aliases/production"


def test_of_two_people_who_saw_the_same_version_only_one_moves_the_alias(http, alias):
    def promote(version, seen):
        return http.put(alias, json={"version": version, "if_version": seen})

    assert "is unset, not at version 1" in refused(promote(2, 1), 409)
    ok(promote(1, None))
    assert "is at version 1, not unset" in refused(promote(2, None), 409)
    with ThreadPoolExecutor(3) as threads:
        replies = list(threads.map(promote, [2, 3, 4], [1] * 3))
    assert sorted(reply.status_code for reply in replies) == [200, 409, 409]
    (winner,) = (reply.json()["version"] for reply in replies if reply.is_success)
    refused(http.delete(alias, params={"if_version": 1}), 409)
    refused(http.post(f"{alias}/rollback", json={"if_version": 1}), 409)
    ok(http.delete(alias, params={"if_version": winner}))


def test_each_rollback_goes_further_back_and_the_history_keeps_every_move(http, alias, name):
    def roll_back():
        version = ok(http.post(f"{alias}/rollback"))["version"]
        served = ok(http.post(f"/v1/models/{name}/predict", json={"x": [[1]]}))
        assert served["prediction"] == [version]
        return version

    refused(http.get(f"{alias}/history"), 404)
    refused(http.post(f"{alias}/rollback"), 404)
    for version in (1, 2, 2, 3):
        ok(http.put(alias, json={"version": version}))
    assert roll_back() == 2
    ok(http.put(alias, json={"version": 4}))
    ok(http.delete(alias))
    assert [roll_back() for _ in range(3)] == [4, 2, 1]
    assert "no earlier version" in refused(http.post(f"{alias}/rollback"), 409)

    first = ok(http.get(f"{alias}/history", params={"limit": 5}))
    rest = ok(http.get(f"{alias}/history", params={"cursor": first["next"]}))
    moves = (first["items"] + rest["items"])[::-1]
    assert [move["version"] for move in moves] == [1, 2, 3, 2, 4, None, 4, 2, 1]
    assert [move["previous"] for move in moves] == [None, 1, 2, 3, 2, 4, None, 4, 2]
    assert [move["undoes"] for move in moves] == [None, None, None, 3, None, None, 6, 5, 2]
    assert datetime.now(UTC) - datetime.fromisoformat(moves[0]["moved_at"]) < timedelta(minutes=5)


def test_a_rollback_to_a_deleted_version_changes_nothing(http, alias, name):
    for version in (1, 2):
        ok(http.put(alias, json={"version": version}))
    ok(http.delete(f"/v1/models/{name}@1"))
    assert "has been deleted" in refused(http.post(f"{alias}/rollback"), 409)
    assert ok(http.get(f"/v1/models/{name}"))["version"] == 2
