"""The workbench: one static page that uses the public API."""

import mimetypes
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.staticfiles import StaticFiles
from starlette.types import Scope

_FOLDER = Path(__file__).parents[1] / "static" / "workbench"
_HEADERS = {
    # Pictures are blobs, because they must be fetched with the key.
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "connect-src 'self'; img-src 'self' blob:; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'",
    # The browser asks again each time, so that an upgrade never mixes old and new modules.
    "Cache-Control": "no-cache",
}


class _Files(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(_HEADERS)
        return response


def serve_workbench(app: FastAPI) -> None:
    """Serve the page at / and its files under /static/workbench."""
    # Windows's registry often calls scripts plain text, and a browser would not run them.
    mimetypes.add_type("text/javascript", ".js")
    files = _Files(directory=_FOLDER)

    async def page(request: Request) -> Response:
        return await files.get_response("index.html", request.scope)

    app.add_route("/", page, include_in_schema=False)
    app.mount("/static/workbench", files)
