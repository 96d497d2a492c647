"""Whatever is asked, the reply is one that /openapi.json describes, and never a server's error."""

import re

import jsonschema_rs
import numpy as np
import psutil
import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode, checks

from statpredict.api.routes.examples import DISTRIBUTION
from tests.servers import Server, ok

EXAMPLES_AN_OPERATION = 5

NUMBERS = np.random.default_rng(0).normal(size=(40, 2))
ROWS = [[*row, "uvw"[index % 3]] for index, row in enumerate(NUMBERS.tolist())]
ROWS[0][0] = None
PLACES = np.digitize(NUMBERS.sum(axis=1), [-0.5, 0.5]).tolist()
CLASSES = ["abc"[place] for place in PLACES]


def chains(items):
    return [items[first : first + 2] for first in range(0, len(items), 2)]


# By name: the task, the family, and the samples.
SESSIONS = {
    "fruit": ("classification", "generative", NUMBERS.tolist(), ["lemon", "orange"] * 20),
    "classes": ("classification", "tree", ROWS, CLASSES),
    "numbers": ("regression", "knn", ROWS, NUMBERS.sum(axis=1).tolist()),
    "rankings": ("ranking", "linear", ROWS, [np.roll(range(3), k).tolist() for k in PLACES]),
    "chains": ("sequence", "generative", chains(ROWS), chains(CLASSES)),
}
MODELS = [{"kind": "linear"}, {"kind": "knn", "k": 3}]
STUDIES = {
    "compare": {"models": MODELS[:1]},
    "learning-curve": {"models": MODELS[:1], "sizes": [10, 15], "repeats": 2},
    "bias-variance": {"models": MODELS, "n": 15, "repeats": 2},
    "bayes-bounds": {},
    "diagnose": {},
}


def body_conformance(_context, response, case):
    """Schemathesis's own check rewrites `prefixItems` to a form that its validator then refuses."""
    replies, status = case.operation.definition.raw["responses"], str(response.status_code)
    (media_type,) = response.headers.get("content-type", [""])
    if media_type.endswith("json"):
        described = (replies.get(status) or replies[f"{status[0]}XX"])["content"][media_type]
        components = case.operation.schema.raw_schema["components"]
        jsonschema_rs.validate(described["schema"] | {"components": components}, response.json())


CHECKS = [
    checks.not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    body_conformance,
]


def rows_of(name):
    _, _, x, y = SESSIONS[name]
    return {"x": x, "y": y}


def stock(http, name):
    task, kind, _, _ = SESSIONS[name]
    ok(http.post("/v1/sessions", json={"name": name, "task": task, "model": {"kind": kind}}))
    ok(http.post(f"/v1/sessions/{name}/samples", json=rows_of(name)))
    ok(http.post(f"/v1/sessions/{name}/fit"))


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    limits = {"max_job_bytes": 2**27, "max_body_bytes": 2**20, "max_columns": 50}
    jobs = {"max_job_seconds": 60, "job_workers": 1}
    with Server(tmp_path_factory.mktemp("schema"), **limits, **jobs) as server:
        for name in SESSIONS:
            stock(server.http, name)
        yield server


@pytest.fixture(scope="module")
def http(server):
    return server.http


@pytest.fixture(scope="module")
def schema(http):
    return schemathesis.openapi.from_dict(ok(http.get("/openapi.json")))


@pytest.fixture(scope="module")
def ask(http, schema):
    """Sends a request that must succeed, with a reply that the document describes."""

    def send(method, path, body=None, headers=None, **places):
        case = schema[path][method].Case(path_parameters=places)
        reply = http.request(method, path.format(**places), json=body, headers=headers)
        case.validate_response(reply, checks=CHECKS)
        return ok(reply)

    return send


@pytest.mark.parametrize("name", SESSIONS)
def test_replies_for_each_task_are_as_described(ask, http, name):
    rows, is_single = rows_of(name), SESSIONS[name][0] in ("classification", "regression")
    ask("GET", "/v1/sessions/{name}", name=name)
    ask("GET", "/v1/sessions/{name}/samples", name=name)
    ask("GET", "/v1/models/{ref}", ref=name)
    ask("GET", "/v2/models/{ref}", ref=name)
    ask("POST", "/v1/models/{ref}/predict", rows | {"ids": list(range(len(rows["y"])))}, ref=name)
    ask("POST", "/v1/models/{ref}/evaluate", ref=name)
    ask("POST", "/v1/models/{ref}/evaluate", rows, ref=name)
    ask("POST", "/v1/studies/monitor", rows | {"ref": name})
    ask("POST", "/v1/studies/importance", {"ref": name})
    # The rows are the version's own, but nothing is known of what an imported copy has seen.
    file = http.get(f"/v1/models/{name}/export").content
    copy = ok(http.post(f"/v1/models/import?name={name}-unseen", content=file))["ref"]
    ask("POST", "/v1/studies/compare", rows | {"refs": [copy]})
    ask("POST", "/v1/studies/monitor", rows | {"ref": copy})
    if is_single:
        ask("POST", "/v1/models/{ref}/explain", rows | {"level": 0.5}, ref=name)


@pytest.mark.parametrize(
    ("study", "subject"),
    [
        *((study, "fruit") for study in STUDIES),
        *((study, "numbers") for study in ("learning-curve", "bias-variance")),
        *((study, name) for study in list(STUDIES)[:2] for name in ("rankings", "chains")),
        *((study, None) for study in STUDIES if study != "diagnose"),
    ],
)
def test_replies_of_each_study_are_as_described(ask, study, subject):
    drawn = {"distribution": DISTRIBUTION} | ({} if study == "learning-curve" else {"n": 30})
    body = ({"session": subject} if subject else drawn) | STUDIES[study]
    result = ask("POST", f"/v1/studies/{study}", body)
    assert ask("GET", "/v1/studies/{study_id}", study_id=result["id"]) == result


@st.composite
def cases(draw, operation, ids):
    """Generated requests that mostly name what exists, so as to get past the first refusal."""
    case = draw(operation.as_strategy(draw(st.sampled_from(GenerationMode))))
    name = draw(st.sampled_from(list(SESSIONS)))
    known = ids | {"name": name, "ref": name, "version": "1"}
    if draw(st.integers(0, 9)) < 9:
        case.path_parameters = {k: known.get(k, v) for k, v in case.path_parameters.items()}
    if isinstance(case.body, dict) and draw(st.integers(0, 3)) < 3:
        if "x" in case.body:
            case.body |= rows_of(name)
        if operation.path.startswith("/v1/studies/"):
            case.body |= {"session": name, "distribution": None}
    return case


def fuzz(http, operation, ids):
    @settings(
        max_examples=EXAMPLES_AN_OPERATION,
        derandomize=True,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(cases(operation, ids))
    def conforms(case):
        case.call_and_validate(str(http.base_url), checks=CHECKS)

    conforms()


def test_generated_requests_get_replies_as_described(server, http, schema, ask):
    """Afterwards, every route is counted by its template, and heavy work has kept to workers."""
    later = {"Prefer": "respond-async"}
    ids = {
        "study_id": ask("POST", "/v1/studies/bayes-bounds", {"session": "fruit"})["id"],
        "job_id": ask("POST", "/v1/bayes-loss", {"distribution": DISTRIBUTION}, later)["id"],
    }
    operations = [result.ok() for result in schema.get_all_operations()]
    for operation in sorted(operations, key=lambda one: one.method == "delete"):
        fuzz(http, operation, ids)
    counted = re.findall(r'requests_total{method="(\w+)",route="(.*?)"', http.get("/metrics").text)
    labels = {f"{method} {route}" for method, route in counted if route != "none"}
    assert labels == {operation.label for operation in operations}
    libraries = " ".join(one.path for one in psutil.Process(server.process.pid).memory_maps())
    assert not re.search("sklearn|matplotlib|scipy/(optimize|stats|spatial)", libraries)
