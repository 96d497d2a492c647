import pytest

from tests.servers import refused


@pytest.mark.parametrize("path", ["/", "/static/workbench/index.html"])
def test_the_page_may_load_nothing_from_elsewhere(http, path):
    reply = http.get(path)
    assert reply.headers["content-type"].startswith("text/html")
    policy = reply.headers["content-security-policy"]
    assert policy.startswith("default-src 'none'")
    assert "unsafe" not in policy


def test_an_unknown_file_is_a_problem(http):
    assert "/static/workbench/none.js" in refused(http.get("/static/workbench/none.js"), 404)
