"""A request's bytes as its validated body, whether they are JSON or a file with a query."""

from collections.abc import Sequence
from contextlib import suppress
from email.message import Message
from typing import Any, get_args

from pydantic.fields import FieldInfo

from statpredict.api.http.rows import FileOptions, PredictRequest, RowsBody
from statpredict.api.http.validation import validated
from statpredict.core.limits import Limits
from statpredict.errors import Invalid, Malformed
from statpredict.formats import MEDIA_TYPES, FileFormat
from statpredict.tables.batch import Batch, TableFile
from statpredict.tables.files.unpacking import gunzip
from statpredict.tables.json.body import ROWS, decode_json
from statpredict.tables.labels import listed

_FORMATS = {media_type: name for name, media_type in MEDIA_TYPES.items()}

Query = Sequence[tuple[str, str]]
"""Names and values, in which a name may repeat."""


def is_csv(content_type: str) -> bool:
    return content_type.lstrip()[:8].lower() == "text/csv"


def format_of(content_type: str) -> FileFormat | None:
    return _FORMATS.get(content_type.partition(";")[0].strip().lower())


def is_file(content_type: str) -> bool:
    return format_of(content_type) is not None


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
    if (file_format := format_of(content_type)) is None:
        return validated(body_type, decode_json(content, getattr(body_type, "bulk", ROWS)))
    kind = (get_args(body_type) or [body_type])[0]  # An optional body is a union with None.
    if not issubclass(kind, RowsBody):
        raise Invalid("This route takes JSON, not CSV or another file.")
    own = {name: query.pop(name) for name in FileOptions.model_fields if name in query}
    options = validated(FileOptions, own).model_dump()
    options["header"] = options["header"] == "true"
    options["keep"] = tuple(value for name, value in pairs if name == "keep")
    if options["keep"] and body_type is not PredictRequest:
        raise Invalid("`keep` adds columns to a prediction's CSV reply, and is not known here.")
    file = TableFile(content, charset=charset_of(content_type), format=file_format, **options)
    if in_the_file := [name for name in query if name in Batch._fields]:
        raise Invalid(
            f"With a file, {listed(in_the_file)} comes from a column, not from the query."
        )
    fields = {name: _option(text, kind.model_fields.get(name)) for name, text in query.items()}
    return validated(body_type, fields | {"x": file})


def _option(text: str, field: FieldInfo | None) -> object:
    """A query value stands for the JSON that it spells, or else for itself."""
    with suppress(Malformed):
        value = decode_json(text.encode())
        is_name = field is not None and field.annotation is str  # Such as 2027.1, or true.
        return text if is_name and not isinstance(value, str) else value
    return text
