"""Serving under a path, such as /ml, behind a proxy that may or may not strip it."""

from starlette.types import ASGIApp, Message, Receive, Scope, Send


def route_path(scope: Scope) -> str:
    """The request's path as the routes spell it."""
    path: str = scope["path"]
    return path.removeprefix(scope.get("app_root_path", scope["root_path"]))


class UnderRootPath:
    def __init__(self, app: ASGIApp, root_path: str) -> None:
        self._app = app
        self._root = root_path

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_full_location(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [self._completed(*header) for header in message["headers"]]
            await send(message)

        if scope["type"] == "http":
            scope["root_path"] = self._root
            if not f"{scope['path']}/".startswith(f"{self._root}/"):
                scope["path"] = self._root + scope["path"]
                scope["raw_path"] = self._root.encode() + scope["raw_path"]
        await self._app(scope, receive, send_with_full_location)

    def _completed(self, name: bytes, value: bytes) -> tuple[bytes, bytes]:
        is_ours = name == b"location" and value.startswith(b"/")
        return name, self._root.encode() + value if is_ours else value
