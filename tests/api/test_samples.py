import numpy as np

from tests.servers import ok, refused


def all_samples(http, name, limit):
    pages, cursor = [], 0
    while cursor is not None:
        pages.append(ok(http.get(f"/v1/sessions/{name}/samples?limit={limit}&cursor={cursor}")))
        cursor = pages[-1]["next"]
    return [
        sample for page in pages for sample in zip(page["ids"], page["x"], page["y"], strict=True)
    ]


def test_the_store_behaves_like_a_dictionary(http, new_session):
    rng, name, expected = np.random.default_rng(0), new_session(task="regression"), {}
    url = f"/v1/sessions/{name}/samples"
    for size in (1, 9000, 3, 500, 1, 4000):
        ids = rng.choice(12_000, size, replace=False).tolist()
        x, y = rng.normal(size=(size, 2)).tolist(), rng.normal(size=size).tolist()
        reply = ok(http.post(url, json={"x": x, "y": y, "ids": ids}))
        assert reply["added"] == len(set(ids) - set(expected))
        expected |= dict(zip(ids, zip(ids, x, y, strict=True), strict=True))
        doomed = rng.choice(12_000, 50, replace=False).tolist()
        reply = ok(http.delete(url, params={"id": doomed}))
        assert reply["deleted"] == sum(expected.pop(id_, None) is not None for id_ in doomed)
        assert reply["n_samples"] == len(expected)
    assert all_samples(http, name, 777) == list(expected.values())


def test_deleting_names_the_versions_that_saw_the_row(http, new_session):
    name = new_session({"x": [[0], [1]], "y": [0, 1], "ids": ["a", "b"]})
    url = f"/v1/sessions/{name}"
    ok(http.post(f"{url}/fit"))
    ok(http.post(f"{url}/samples", json={"x": [[2]], "y": [1], "ids": ["c"]}))
    ok(http.post(f"{url}/fit"))
    assert ok(http.delete(f"{url}/samples?id=c"))["models"] == [f"{name}@2"]
    assert ok(http.delete(f"{url}/samples?id=a"))["models"] == [f"{name}@1", f"{name}@2"]
    again = ok(http.delete(f"{url}/samples?id=a"))
    assert again == {"deleted": 0, "n_samples": 1, "models": [], "studies": []}
    assert "id is required" in refused(http.delete(f"{url}/samples"), 422)


def test_deleted_and_replaced_rows_are_gone_from_the_disk(server, http, new_session):
    rows = [{"note": "erase-me-first"}, {"note": "erase-me-second"}, {"note": "keep-me"}]
    name = new_session({"x": rows, "y": [0, 1, 1], "ids": ["erase-my-id", 2, 3]})
    ok(http.delete(f"/v1/sessions/{name}/samples?id=erase-my-id"))
    ok(http.post(f"/v1/sessions/{name}/samples", json={"x": [{"note": "z"}], "y": [1], "ids": [2]}))
    stored = b"".join(path.read_bytes() for path in server.data_dir.iterdir())
    assert b"keep-me" in stored
    assert b"erase-m" not in stored


def test_a_session_describes_its_columns(http, new_session):
    rows = [{"age": 3, "city": "Oslo", "zip": 1, "blank": None}] * 2
    name = new_session({"x": rows, "y": [True, False]}, categorical=["zip"])
    session = ok(http.get(f"/v1/sessions/{name}"))
    assert session["types"] == {
        "age": "numeric",
        "city": "categorical",
        "zip": "categorical",
        "blank": None,
    }
    assert (session["n_samples"], session["latest_version"]) == (2, None)


def test_sessions_are_paged_by_name(http, new_session):
    made, listed, cursor = {new_session() for _ in range(5)}, [], ""
    while cursor is not None:
        page = ok(http.get("/v1/sessions", params={"limit": 2, "cursor": cursor}))
        listed, cursor = listed + [item["name"] for item in page["items"]], page["next"]
    assert listed == sorted(set(listed))
    assert made <= set(listed)


def test_a_session_keeps_what_its_file_called_the_target_and_the_units(http, new_session):
    session = new_session(task="regression")
    file = "rate,rooms,price\n5%,2,$100\n12.5%,3,$250\n20%,5,$300\n"
    path, csv = f"/v1/sessions/{session}", {"Content-Type": "text/csv"}
    ok(http.post(f"{path}/samples?target=PRICE", content=file, headers=csv))
    ok(http.post(f"{path}/samples", json={"x": [[0.1, 4]], "y": [280]}))
    described = ok(http.get(path))
    assert (described["target"], described["units"]) == ("price", {"rate": "%", "price": "$"})
    assert ok(http.post(f"{path}/fit"))["ranges"] == {"rate": [0.05, 0.2], "rooms": [2, 5]}
