"""Each stated limit, at its default, on a server that has far less memory than is asked of it."""

from contextlib import contextmanager

import numpy as np
import psutil
import pytest

from statpredict.core.packing import pack
from statpredict.models.given import linear_model
from tests.servers import Server, ok, refused

pytestmark = pytest.mark.skipif(not psutil.LINUX, reason="needs Linux's process limits")

CSV = {"Content-Type": "text/csv"}
BELLS = [{"label": label, "prior": 0.5, "mean": [label], "covariance": 1} for label in (0, 1)]
GAUSSIAN = {"kind": "gaussian", "classes": BELLS}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Its job workers inherit the cap."""
    with Server(tmp_path_factory.mktemp("capped")) as running, capped(running, 2**30):
        yield running


@contextmanager
def capped(server, spare_bytes):
    process = psutil.Process(server.process.pid)
    soft, hard = process.rlimit(psutil.RLIMIT_DATA)
    process.rlimit(psutil.RLIMIT_DATA, (process.memory_info().data + spare_bytes, hard))
    try:
        yield
    finally:
        process.rlimit(psutil.RLIMIT_DATA, (soft, hard))


def assert_past(limit, reply):
    assert f"limit is {limit}" in refused(reply, 413)


def many_categories(n_features, n_categories):
    """Each category is common enough to keep a column of its own."""
    n_rows = 20 * n_categories
    columns = np.tile([f"c{row % n_categories}" for row in range(n_rows)], (n_features, 1))
    return {
        "x": np.random.default_rng(0).permuted(columns, axis=1).T.tolist(),
        "y": [row % 2 for row in range(n_rows)],
    }


def sparse(n_rows):
    """Each row takes a few bytes to send, and 9,000 cells to hold."""
    return {
        "x": [{f"f{row}": 1} for row in range(9000)] + [{}] * n_rows,
        "y": [0] * (9000 + n_rows),
    }


def test_an_endless_chunked_body_is_cut_off(http):
    megabytes = (b" " * 2**20 for _ in range(257))
    assert "268,435,456" in refused(http.post("/v1/sessions", content=megabytes), 413)


@pytest.mark.parametrize(
    "x",
    [[[0] * 10**6], [{f"f{row}": 1} for row in range(100_000)]],
    ids=["one wide row", "a key of its own in each row"],
)
def test_wide_json(http, new_session, x):
    body = {"x": x, "y": [0] * len(x)}
    assert_past("10,000", http.post(f"/v1/sessions/{new_session()}/samples", json=body))


def test_sparse_json_that_would_make_a_large_table(http, new_session):
    url = f"/v1/sessions/{new_session()}/samples"
    assert_past("4,096 MiB", http.post(url, json=sparse(100_000)))


@pytest.mark.parametrize(("width", "n_rows", "limit"), [(10_001, 1, "10,000"), (9000, 10**5, "4,")])
def test_wide_csv(http, new_session, width, n_rows, limit):
    text = ",".join(f"f{column}" for column in range(width)) + "\n1" * n_rows
    url = f"/v1/sessions/{new_session()}/samples?target=f0"
    assert_past(limit, http.post(url, content=text, headers=CSV))


def test_many_classes_at_once_or_in_batches(http, new_session):
    def batch(labels):
        return {"x": [[label] for label in labels], "y": list(labels)}

    url = f"/v1/sessions/{new_session(batch(range(600)))}"
    assert_past("1,000", http.post(f"{url}/samples", json=batch(range(100_000))))
    ok(http.post(f"{url}/samples", json=batch(range(600, 1200))))
    assert_past("1,000", http.post(f"{url}/fit"))


def test_many_ranked_objects(http, new_session):
    body = {"x": [[0]], "y": [list(range(50_000))]}
    assert_past("50", http.post(f"/v1/sessions/{new_session(task='ranking')}/samples", json=body))


def test_many_categories(http, new_session):
    session = new_session(many_categories(400, 30))
    assert_past("10,000", http.post(f"/v1/sessions/{session}/fit"))


@pytest.mark.parametrize(
    ("width", "n_classes", "model", "limit"),
    [
        (100, 2, {"kind": "linear", "degree": 10}, "10,000"),
        (9000, 50, {"kind": "generative", "covariance": "full"}, "4,096 MiB"),
    ],
    ids=["degree", "covariances"],
)
def test_a_fit_that_is_far_larger_than_its_samples(
    http, new_session, width, n_classes, model, limit
):
    rows = [[row * column % 7 for column in range(width)] for row in range(100)]
    session = new_session({"x": rows, "y": [row % n_classes for row in range(100)]}, model=model)
    assert_past(limit, http.post(f"/v1/sessions/{session}/fit"))


def test_a_huge_draw(http):
    body = {"distribution": GAUSSIAN, "n": 10**12}
    assert "limit" in refused(http.post("/v1/distributions/sample", json=body), 413)


@pytest.mark.parametrize("route", ["predict", "explain"])
def test_short_rows_with_long_answers(http, name, route):
    given = {"name": name, "task": "classification", "coefficients": [[1]] * 1000}
    ok(http.post("/v1/models", json=given))
    assert_past("4,096 MiB", http.post(f"/v1/models/{name}/{route}", json={"x": [[1]] * 10**6}))


@pytest.mark.parametrize(
    ("n_classes", "width", "limit"), [(2, 10_001, "10,000"), (1001, 1, "1,000")]
)
def test_a_given_or_imported_model(http, name, n_classes, width, limit):
    coefficients = [[1.0] * width] * n_classes
    given = {"name": name, "task": "classification", "coefficients": coefficients}
    assert_past(limit, http.post("/v1/models", json=given))
    file = pack(linear_model("classification", coefficients, None))
    assert_past(limit, http.post(f"/v1/models/import?name={name}", content=file))


def test_a_request_within_the_limits_but_not_the_memory(server, http, new_session):
    url = f"/v1/sessions/{new_session()}/samples"
    with capped(server, 2**27):
        assert "too little memory" in refused(http.post(url, json=sparse(5800)), 413)
        # This fits only if the refused request's memory has been freed.
        large = b'{"x": [[1]], "y": [0]}' + b" " * 2**25
        assert ok(http.post(url, content=large))["n_samples"] == 1


def test_a_file_reserves_no_memory_beyond_its_needs(server, http, new_session):
    process, url = psutil.Process(server.process.pid), f"/v1/sessions/{new_session()}/samples"
    with capped(server, 2**31):
        before = process.memory_info().data
        ok(http.post(f"{url}?target=b", content="a,b\n1,2\n", headers=CSV))
        assert process.memory_info().data - before < 2**28


def test_many_labels_in_a_query_or_a_given_model(http, name):
    given = {"name": name, "task": "classification", "coefficients": [[1]] * 20_000}
    assert_past("1,000", http.post("/v1/models", json=given))
    ok(http.post("/v1/models", json=given | {"coefficients": [1]}))
    rows = {"x": [[0]] * 50_000, "y": list(range(50_000))}
    assert_past("1,000", http.post(f"/v1/models/{name}/evaluate", json=rows))


def test_a_body_that_would_grow_far_past_its_size_when_read(http, new_session):
    url = f"/v1/sessions/{new_session()}/samples"
    assert_past("4,096 MiB", http.post(url, content=b'{"x": [%b[]]}' % (b"[]," * 30_000_000)))
    blank = b"a,b\n" + b"\n" * 20_000_000 + b"1,1\n"
    assert_past("4,096 MiB", http.post(f"{url}?target=b", content=blank, headers=CSV))
