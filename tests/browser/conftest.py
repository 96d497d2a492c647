import shutil

import pytest

from tests.browser.workbench import Workbench

# Without these, Chromium calls its makers' servers.
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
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


@pytest.fixture
def visit(browser):
    """Opens a page. The test fails on a console error, or on a request to any other server."""
    context, faults = browser.new_context(), []
    context.set_default_timeout(120_000)

    def open_page(server, path="/", refusals=(), width=1280):
        """The console reports each refused request; `refusals` lists the statuses to expect."""

        def on_console(message):
            expected = any(f"status of {status}" in message.text for status in refusals)
            if message.type == "error" and not expected:
                faults.append(message.text)

        def block(route):
            faults.append(f"outside request: {route.request.url}")
            route.abort()

        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 800})
        page.on("console", on_console)
        page.on("pageerror", faults.append)
        page.route(lambda url: not url.startswith(f"{server.url}/"), block)
        page.goto(server.url + path)
        return page

    yield open_page
    context.close()
    assert faults == []


@pytest.fixture
def bench(visit, server):
    return Workbench(visit(server))
