"""A request's bytes as its validated body, whether they are JSON or a file with a query."""

from collections.abc import Sequence
from contextlib import suppress
from email.message import Message
from typing import Any, get_args

from statpredict.api.http.rows import FileOptions, RowsBody
from statpredict.api.http.validation import validated
from statpredict.core.limits import Limits
from statpredict.errors import Invalid, Malformed
from statpredict.tables.batch import Batch, TableFile
from statpredict.tables.files.unpacking import gunzip
from statpredict.tables.json.body import decode_json
from statpredict.tables.labels import listed

Query = Sequence[tuple[str, str]]
"""Names and values, in which a name may repeat."""


def is_csv(content_type: str) -> bool:
    return content_type.lstrip()[:8].lower() == "text/csv"


def is_file(content_type: str) -> bool:
    return is_csv(content_type)


def unpacked(content: bytes, content_encoding: str, limits: Limits) -> bytes:
    """The body without its `Content-Encoding`."""
    coding = content_encoding.strip().lower()
    if coding in ("", "identity"):
        return content
    if coding not in ("gzip", "x-gzip"):
        raise Invalid(f"`Content-Encoding` may be gzip, not {listed([content_encoding])}.")
    return gunzip(content, limits)


def charset_of(content_type: str) -> str:
    header = Message()
    header["content-type"] = content_type
    return header.get_content_charset("utf-8")


def read_body(
    body_type: Any, content: bytes, content_type: str, pairs: Query, limits: Limits
) -> Any:
    query = dict(pairs)
    if not is_csv(content_type):
        return validated(body_type, decode_json(content))
    if not any(issubclass(kind, RowsBody) for kind in get_args(body_type) or [body_type]):
        raise Invalid("This route takes JSON, not CSV.")
    own = {name: query.pop(name) for name in FileOptions.model_fields if name in query}
    options = validated(FileOptions, own).model_dump()
    file = TableFile(content, charset=charset_of(content_type), **options)
    if in_the_file := [name for name in query if name in Batch._fields]:
        raise Invalid(f"With CSV, {listed(in_the_file)} comes from a column, not from the query.")
    return validated(body_type, {name: _option(text) for name, text in query.items()} | {"x": file})


def _option(text: str) -> object:
    """A query value stands for the JSON that it spells, or else for itself."""
    with suppress(Malformed):
        return decode_json(text.encode())
    return text
