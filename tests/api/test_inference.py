"""/v2 must give its own clients the numbers of /v1, by the fast path and by the ordinary route."""

import json
from contextlib import closing

import ml_dtypes
import numpy as np
import pytest
import tritonclient.http as triton
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

from tests.servers import ok, wait_until

ORDINARY = {"Connection": "close"}
SOURCES = {
    "predict": "prediction",
    "predict_proba": "probabilities",
    "confidence": "confidence",
    "score": "score",
}
X = np.random.default_rng(0).normal(size=(60, 3))
MIXED = [
    {"size": None if i == 5 else i % 7, "colour": ["red", "grün", "blue"][i % 3]} for i in range(60)
]


def fitted(http, x, y, task="classification"):
    name = ok(http.post("/v1/sessions", json={"task": task, "model": {"kind": "linear"}}))["name"]
    ok(http.post(f"/v1/sessions/{name}/samples", json={"x": x, "y": y}))
    return ok(http.post(f"/v1/sessions/{name}/fit", json={"validate": False}))["name"]


def give(http, name, **model):
    model = {"task": "classification", "coefficients": [1, -2, 0.5], **model}
    return ok(http.post("/v1/models", json={"name": name, **model}))["name"]


@pytest.fixture(scope="module")
def plain(server):
    return give(server.http, "v2-plain", classes=["no", "yes"], features=["a", "b", "c"])


@pytest.fixture(scope="module")
def mixed(server):
    return fitted(server.http, MIXED, [i % 7 > 3 for i in range(60)])


@pytest.fixture
def client(server):
    with closing(triton.InferenceServerClient(server.url.removeprefix("http://"))) as opened:
        yield opened


def tensor(values, name="input-0", binary=True):
    made = triton.InferInput(name, list(values.shape), np_to_triton_dtype(values.dtype))
    return made.set_data_from_numpy(values, binary_data=binary)


def assert_same_as_v1(result, http, name, x):
    expected = ok(http.post(f"/v1/models/{name}/predict", json={"x": x}))
    for output, source in SOURCES.items():
        found = result.as_numpy(output)
        if expected.get(source) is None:
            assert found is None
            continue
        rows = expected[source][0] if np.ndim(x) == 3 else expected[source]
        wanted = np.array(rows, dtype=object).reshape(len(rows), -1).tolist()
        cells = [[c.decode() if type(c) is bytes else c for c in row] for row in found.tolist()]
        assert json.dumps(cells) == json.dumps(wanted)


def error(response, status):
    assert response.status_code == status, response.text
    assert list(response.json()) == ["error"]
    return response.json()["error"]


@pytest.mark.parametrize("headers", [{}, ORDINARY])
@pytest.mark.parametrize("n", [1, 60])
@pytest.mark.parametrize(
    "model",
    [
        {"classes": ["né", "a longer label"]},
        {"classes": [False, True]},
        {"classes": [7, -(2**60), 3], "coefficients": np.eye(3).tolist()},
        {"task": "regression"},
    ],
)
def test_tritonclient_gets_the_numbers_of_v1(client, http, name, model, n, headers):
    give(http, name, **model)
    result = client.infer(name, [tensor(X[:n])], headers=dict(headers))
    assert_same_as_v1(result, http, name, X[:n].tolist())
    described = client.get_model_metadata(name)["outputs"]
    for promised, given_back in zip(described, result.get_response()["outputs"], strict=True):
        assert promised["datatype"] == given_back["datatype"]
        assert [n, promised["shape"][1]] == given_back["shape"]


@pytest.mark.parametrize("dtype", [*"?BHILbhilefd", ml_dtypes.bfloat16])
def test_every_numeric_datatype(client, http, plain, dtype):
    values = (abs(X) * 30 if np.dtype(dtype).kind == "u" else X * 30).astype(dtype)
    for binary in {True, dtype is ml_dtypes.bfloat16}:
        result = client.infer(plain, [tensor(values, binary=binary)])
        assert_same_as_v1(result, http, plain, values.astype(float).tolist())


def test_named_columns_in_any_order_with_text_and_nan(client, http, mixed):
    sizes = np.array([[row["size"]] for row in MIXED], dtype=float)
    colours = np.array([row["colour"] for row in MIXED], dtype=object)
    for binary in (True, False):
        inputs = [tensor(colours, "Colour", binary), tensor(sizes, "size")]
        assert_same_as_v1(client.infer(mixed, inputs), http, mixed, MIXED)
    assert client.get_model_metadata(mixed)["inputs"] == [
        {"name": "size", "datatype": "FP64", "shape": [-1, 1]},
        {"name": "colour", "datatype": "BYTES", "shape": [-1, 1]},
    ]
    with pytest.raises(InferenceServerException, match="one tensor for each of 'size', 'colour'"):
        client.infer(mixed, [tensor(X[:, :2])])


@pytest.mark.parametrize("headers", [{}, ORDINARY])
def test_large_json_tensors_are_read_as_small_ones_are(http, plain, headers):
    def infer(name, *inputs):
        return http.post(f"/v2/models/{name}/infer", json={"inputs": inputs}, headers=headers)

    def chances(reply):
        return next(one["data"] for one in ok(reply)["outputs"] if one["name"] == "predict_proba")

    def of_v1(name, x):
        reply = ok(http.post(f"/v1/models/{name}/predict", json={"x": x}))
        return np.ravel(reply["probabilities"]).tolist()

    table = {"name": "x", "datatype": "FP64", "shape": [60, 3]}
    for data in (X, X.ravel()):
        assert chances(infer(plain, table | {"data": data.tolist()})) == of_v1(plain, X.tolist())
    for data, fault in ((X.T, "row 0 of its"), (X[1:], "177 values"), (X[None], "row 0 of its")):
        assert fault in error(infer(plain, table | {"data": data.tolist()}), 422)

    rows = [{"code": i % 3, "size": i % 7} for i in range(600)]
    session = {"task": "classification", "model": {"kind": "linear"}, "categorical": ["code"]}
    coded = ok(http.post("/v1/sessions", json=session))["name"]
    samples = {"x": rows, "y": [row["code"] == 1 for row in rows]}
    ok(http.post(f"/v1/sessions/{coded}/samples", json=samples))
    ok(http.post(f"/v1/sessions/{coded}/fit", json={"validate": False}))
    columns = [
        {"name": name, "datatype": "INT64", "shape": [600], "data": [row[name] for row in rows]}
        for name in rows[0]
    ]
    assert chances(infer(coded, *columns)) == of_v1(coded, rows)


def test_rankings_and_chains(client, http):
    rankings = np.array(["a", "b", "c"])[np.argsort(X)].tolist()
    ranker = fitted(http, X.tolist(), rankings, "ranking")
    assert_same_as_v1(client.infer(ranker, [tensor(X)]), http, ranker, X.tolist())
    chains = X.reshape(6, 10, 3)
    tagger = fitted(http, chains.tolist(), (chains[..., 0] > 0).tolist(), "sequence")
    assert_same_as_v1(client.infer(tagger, [tensor(X)]), http, tagger, [X.tolist()])


def test_nan_is_missing_and_infinity_is_refused(client, http, plain):
    gap = [tensor(np.array([[1, np.nan, 2]]))]
    with pytest.raises(InferenceServerException, match="Row 0 has no value for feature 'b'"):
        client.infer(plain, gap)
    filled = client.infer(plain, gap, parameters={"unknown": "impute"})
    assert filled.as_numpy("score").tolist() == [[2.0]]
    with pytest.raises(InferenceServerException, match="Row 1 has -inf for feature 'c'"):
        client.infer(plain, [tensor(np.array([[1, 1, 1], [1, 1, -np.inf]]))])


def test_requested_outputs_versions_and_id(client, http, name):
    give(http, name)
    give(http, name, coefficients=[0, 0, 1])
    outputs = [triton.InferRequestedOutput("score", False), triton.InferRequestedOutput("predict")]
    for ref, version, score in [(name, "1", -1.5), (f"{name}@1", "", -1.5), (name, "", 3.0)]:
        inputs = [tensor(np.array([1.0, 2, 3]))]
        reply = client.infer(ref, inputs, version, outputs, request_id="r1").get_response()
        assert (reply["id"], reply["model_name"]) == ("r1", name)
        assert reply["model_version"] == ("2" if score > 0 else "1")
        assert [output.get("data") for output in reply["outputs"]] == [[score], None]
    assert client.get_model_metadata(name, "1")["versions"] == ["1", "2"]
    assert client.is_model_ready(name, "2")
    assert not client.is_model_ready(name, "3")
    assert client.is_server_live()
    assert client.is_server_ready()
    assert client.get_server_metadata()["extensions"] == ["binary_tensor_data"]


@pytest.mark.parametrize("data", [[1, 2, 3, 0, 0, 1], [[1, 2, 3], [0, 0, 1]]])
def test_json_as_mlserver_sends_it(http, plain, data):
    marked = {"parameters": {"content_type": "np", "headers": None}}
    table = {"name": "input-0", "shape": [2, 3], "datatype": "INT64", "data": data, **marked}
    body = {"id": None, "inputs": [table], "outputs": None, **marked}
    outputs = ok(http.post(f"/v2/models/{plain}/infer", json=body))["outputs"]
    assert [output["name"] for output in outputs] == list(SOURCES)
    assert outputs[0] == {
        "name": "predict",
        "datatype": "BYTES",
        "shape": [2, 1],
        "data": ["no", "yes"],
    }


def test_each_output_is_one_column_for_mlservers_pandas_codec(http, plain):
    columns = [
        {"name": name, "shape": [3, 1], "datatype": "INT64", "data": [0, 1, 5]} for name in "abc"
    ]
    body = {"inputs": columns, "parameters": {"content_type": "pd"}}
    outputs = ok(http.post(f"/v2/models/{plain}/infer", json=body))["outputs"]
    frame = {output["name"]: output["data"] for output in outputs}
    assert {len(column) for column in frame.values()} == {3}
    expected = ok(http.post(f"/v1/models/{plain}/predict", json={"x": [[0] * 3, [1] * 3, [5] * 3]}))
    assert frame["predict"] == expected["prediction"]
    assert frame["predict_proba_yes"] == [yes for _, yes in expected["probabilities"]]


@pytest.mark.parametrize(
    ("changes", "tail", "words"),
    [
        ({"shape": [2, 3]}, b"", "has 3 values"),
        ({"shape": [3, 1], "data": [[1, 2], [3]]}, b"", "row 0 of its `data`"),
        ({"shape": [-1, 3]}, b"", "inputs[0].shape[0]"),
        ({"name": "a", "shape": [3]}, b"", "no value for feature 'b'"),
        ({"data": [1, "2", 3]}, b"", "expected a number"),
        ({}, b"..", "2 bytes follow the JSON"),
        ({"data": None, "parameters": {"binary_data_size": 24}}, bytes(8), "8 of its 24 bytes"),
        ({"data": None, "parameters": {"binary_data_size": 8}}, bytes(8), "8 bytes, not 24"),
        (
            {"data": None, "datatype": "BYTES", "parameters": {"binary_data_size": 5}},
            b"\x09\0\0\0a",
            "not 3 texts",
        ),
    ],
)
def test_a_tensor_that_is_not_what_it_claims(http, plain, changes, tail, words):
    table = {"name": "x", "shape": [1, 3], "datatype": "FP64", "data": [1, 2, 3], **changes}
    text = json.dumps({"inputs": [table]}).encode()
    headers = {"Inference-Header-Content-Length": str(len(text))}
    response = http.post(f"/v2/models/{plain}/infer", content=text + tail, headers=headers)
    assert words in error(response, 422)


def test_other_refusals(http, plain):
    url = f"/v2/models/{plain}/infer"
    for length in ("0", "-1", "3", "two"):
        headers = {"Inference-Header-Content-Length": length}
        assert "length of the JSON" in error(http.post(url, content=b"{}", headers=headers), 400)
    huge = {"name": "x", "shape": [2**39, 2**39], "datatype": "FP64", "data": [1]}
    assert "memory" in error(http.post(url, json={"inputs": [huge]}), 413)
    assert "no model named" in error(http.get("/v2/models/absent"), 404)
    assert error(http.post(url), 422)


@st.composite
def binary_requests(draw):
    """Mostly sound requests of arbitrary bytes, which include every kind of NaN."""
    sizes = {"FP64": 8, "FP32": 4, "FP16": 2, "BF16": 2, "UINT64": 8, "BOOL": 1, "BYTES": 4}
    names = draw(st.sampled_from([["x"], ["x"], ["a", "b", "c"], ["a", "A", "a"], ["a"]]))
    inputs, tail = [], b""
    for name in names:
        datatype = draw(st.sampled_from(list(sizes)))
        shape = draw(st.sampled_from([[2, 3], [3]] if name == "x" else [[2], [2, 1]]))
        size = int(np.prod(shape)) * sizes[datatype] + draw(st.sampled_from([0] * 9 + [1]))
        octets = st.lists(st.sampled_from([0, 0, 1, 63, 124, 127, 128, 240, 255]), min_size=size)
        tail += bytes(draw(octets)[:size])
        parameters = {"binary_data_size": size}
        inputs += [{"name": name, "shape": shape, "datatype": datatype, "parameters": parameters}]
    parameters = {"binary_data_output": draw(st.booleans()), "unknown": "impute"}
    return json.dumps({"inputs": inputs, "parameters": parameters}).encode(), tail


@settings(
    derandomize=True, deadline=None, max_examples=150, suppress_health_check=list(HealthCheck)
)
@given(request=binary_requests())
def test_both_ways_agree_on_any_bytes(server, plain, request):
    logged = server.log.count("RuntimeWarning")
    length = {"Inference-Header-Content-Length": str(len(request[0]))}
    short, ordinary = (
        server.http.post(f"/v2/models/{plain}/infer", content=b"".join(request), headers=headers)
        for headers in (length, length | ORDINARY)
    )
    assert short.status_code in (200, 422)
    assert short.content == ordinary.content
    for header in ("content-type", *length):
        assert short.headers.get(header) == ordinary.headers.get(header)
    assert server.log.count("RuntimeWarning") == logged


def test_one_connection_takes_the_short_way_for_both_protocols(http, plain):
    table = {"name": "x", "shape": [1, 3], "datatype": "FP64", "data": [1, 2, 3]}
    requests = {
        f"/v2/models/{plain}/versions/1/infer": {"inputs": [table]},
        f"/v1/models/{plain}/predict": {"x": [[1, 2, 3]]},
    }
    for url, body in [*requests.items()] * 2:
        # Only the middleware of the ordinary route adds this header.
        assert "x-content-type-options" not in http.post(url, json=body).raise_for_status().headers
    wait_until(lambda: 'route="/v2/models/{ref}/infer",status="200"' in http.get("/metrics").text)
