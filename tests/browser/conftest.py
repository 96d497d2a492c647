import shutil
from contextlib import ExitStack
from functools import cache

import numpy as np
import pytest

from tests.browser.workbench import MARKUP, QUOTE, Workbench

# Without these, Chromium calls its makers' servers.
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--no-first-run",
]


@pytest.fixture(scope="module")
def browser():
    """Playwright's event loop is in the way of other tests, so it ends with each module."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("there is no `chromium` on PATH")
    api = pytest.importorskip("playwright.sync_api")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE)


@pytest.fixture(scope="module")
def tab_for(browser):
    """One tab a locale. Tests share it, since a new one takes Chromium a second."""
    return cache(lambda locale: browser.new_page(locale=locale))


@pytest.fixture
def visit(tab_for):
    """Opens a page. The test fails on a console error, or on a request to any other server."""
    leaving, faults = ExitStack(), []

    def open_page(server, path="/", refusals=(), width=1280, locale="en-US"):
        """The console reports each refused request; `refusals` lists the statuses to expect."""

        def on_console(message):
            expected = any(f"status of {status}" in message.text for status in refusals)
            if message.type == "error" and not expected:
                faults.append(message.text)

        def on_error(error):
            faults.append(error)

        def on_request(request):
            if not request.url.removeprefix("blob:").startswith((f"{server.url}/", "data:")):
                faults.append(f"outside request: {request.url}")

        leaving.close()
        page = tab_for(locale)
        page.set_default_timeout(120_000)
        page.set_viewport_size({"width": width, "height": 800})
        leaving.callback(page.unroute_all)
        leaving.callback(page.goto, "about:blank")
        for listener in ("console", on_console), ("pageerror", on_error), ("request", on_request):
            page.on(*listener)
            leaving.callback(page.remove_listener, *listener)
        page.goto(server.url + path)
        return page

    with leaving:
        yield open_page
    assert faults == []


@pytest.fixture
def open_bench(visit, server):
    """Opens the workbench on the shared server: at a session, at a version, or bare."""
    return lambda ref="", **options: Workbench(visit(server, f"/#{ref}", **options))


@pytest.fixture
def bench(open_bench):
    return open_bench()


@pytest.fixture
def export(tmp_path, name):
    """A spreadsheet's export: a BOM, a title, semicolons, decimal commas and an id."""
    rng = np.random.default_rng(0)
    lines = ["\ufeffMeasured in spring", f"Plant ID;{MARKUP} size;soil;kind"]
    for row in range(80):
        size = f"{rng.normal(4 * (row % 2)):.2f}".replace(".", ",")
        lines.append(f"{row};{size};{rng.choice(['clay', QUOTE])};{[QUOTE, MARKUP][row % 2]}")
    path = tmp_path / f"{name} o'clock.csv"
    path.write_text("\r\n".join(lines), encoding="utf-8")
    return path


@pytest.fixture
def new_plants(tmp_path):
    """Rows to predict, with a column of the user's own, and the features in another order."""
    path = tmp_path / "new plants.csv"
    path.write_text(f'tag,soil,{MARKUP} size\n007,clay,4.5\n"b, c",clay,-0.5\n')
    return path


@pytest.fixture
def samples():
    x = np.random.default_rng(0).normal(size=(60, 2))
    return {"x": x.tolist(), "y": (x.sum(axis=1) > 0).tolist()}
