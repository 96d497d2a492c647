"""Who may ask, and how much they may send."""

import re
from collections.abc import Mapping
from hmac import compare_digest

from statpredict.errors import Forbidden, StatpredictError, TooLarge, Unauthorized
from statpredict.settings import Settings

Headers = Mapping[bytes, bytes]

_OPEN = re.compile(r"/(health|docs|openapi\.json|static/.*|v2/health/(live|ready))?")
# Clients of the inference protocol ask for a model's inputs, and whether it is ready, first.
_PREDICTS = re.compile(r"/v1/models/[^/]+/predict|/v2(/.*)?")
_LOOPBACK = (r"localhost", r"127(\.\d{1,3}){3}", r"\[::1\]")


class Auth:
    def __init__(self, settings: Settings) -> None:
        self.max_body_bytes = settings.max_body_bytes
        self._key = (settings.api_key or "").encode()
        self._predict_key = (settings.predict_key or "").encode()
        allowed = [re.escape(host) for host in settings.allowed_hosts.replace(",", " ").split()]
        hosts = "|".join([*_LOOPBACK, *allowed])
        self._own_host = re.compile(rf"({hosts})(:\d+)?".encode(), re.IGNORECASE)
        self._origins = set(settings.allowed_origins.encode().split())

    def objection(self, method: str, path: str, headers: Headers) -> StatpredictError | None:
        if not (method in ("GET", "HEAD") and _OPEN.fullmatch(path)):
            predicts = _PREDICTS.fullmatch(path) is not None
            if objection := self.objection_to_sender(headers, predicts):
                return objection
        if int(headers.get(b"content-length", 0)) > self.max_body_bytes:
            return self.body_too_large()
        return None

    def objection_to_sender(self, headers: Headers, predicts: bool) -> StatpredictError | None:
        if not self._key:
            return self._objection_to_page(headers)
        scheme, _, key = headers.get(b"authorization", b"").partition(b" ")
        if scheme.lower() != b"bearer" or not (key := key.strip()):
            return Unauthorized("This server needs a key: send `Authorization: Bearer KEY`.")
        if compare_digest(key, self._key):
            return None
        if compare_digest(key, self._predict_key):
            return None if predicts else Forbidden("This key can only predict.")
        return Unauthorized("The key is wrong.")

    def body_too_large(self) -> TooLarge:
        return TooLarge(
            f"The body is over the limit of {self.max_body_bytes:,} bytes; send it in batches."
        )

    def _objection_to_page(self, headers: Headers) -> Forbidden | None:
        """With no key, only these two headers keep a web page from driving the server."""
        host = headers.get(b"host", b"localhost")
        if not self._own_host.fullmatch(host):
            return Forbidden(
                f"A server with no key does not answer to the Host {host.decode('latin-1')!r}. "
                "Set STATPREDICT_API_KEY, or list the name in STATPREDICT_ALLOWED_HOSTS."
            )
        origin = headers.get(b"origin")
        if origin is None or origin.partition(b"://")[2].lower() == host.lower():
            return None
        if self._origins.isdisjoint((origin, b"*")):
            return Forbidden(
                f"A server with no key refuses pages from the Origin {origin.decode('latin-1')!r}. "
                "List it in STATPREDICT_ALLOWED_ORIGINS."
            )
        return None
