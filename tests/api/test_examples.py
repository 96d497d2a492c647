"""The examples of /docs, run as the page would run them."""

from tests.servers import Server, ok


def in_page_order(document):
    """Swagger UI goes by section, and within one as the document does."""
    return [
        (method, path, operation)
        for section in document["tags"]
        for path, methods in document["paths"].items()
        for method, operation in methods.items()
        if section["name"] in operation["tags"]
    ]


def example_of(part):
    return next(iter(part["examples"].values()))["value"]


def request_for(path, operation, supplied):
    """The address and the options of an operation's example."""
    values = {"path": {}, "query": {}}
    for parameter in operation.get("parameters", []):
        if "examples" in parameter:
            values[parameter["in"]][parameter["name"]] = example_of(parameter)
        elif parameter.get("required"):
            values[parameter["in"]][parameter["name"]] = supplied[path.split("/")[2]]
    options = {"params": values["query"]}
    if "requestBody" in operation:
        kind, body = next(iter(operation["requestBody"]["content"].items()))
        value = supplied["file"] if kind == "application/octet-stream" else example_of(body)
        options["json" if kind == "application/json" else "content"] = value
        options["headers"] = {"Content-Type": kind}
    return path.format(**values["path"]), options


def run_page(http):
    supplied = {}
    for method, path, operation in in_page_order(ok(http.get("/openapi.json"))):
        url, options = request_for(path, operation, supplied)
        if path.endswith("/rollback"):
            first = int(supplied["models"].partition("@")[2])
            ok(http.put(url.removesuffix("/rollback"), json={"version": first}))
        reply = http.request(method, url, **options)
        assert reply.is_success, f"{method} {url}: {reply.text}"
        if path.endswith("/export"):
            supplied["file"] = reply.content
        elif path.endswith("/fit"):
            supplied["models"] = reply.json()["ref"]
        elif path.startswith("/v1/studies/") and method == "post":
            supplied["studies"] = reply.json()["id"]
        elif path == "/v1/bayes-loss":
            later = {"headers": {"Prefer": "respond-async"}}
            supplied["jobs"] = ok(http.post(url, **options | later))["id"]


def test_every_example_succeeds_in_the_order_of_the_page_and_does_so_again(tmp_path):
    with Server(tmp_path / "data") as server:
        for _ in range(2):
            run_page(server.http)
            assert ok(server.http.get("/v1/sessions"))["items"] == []
