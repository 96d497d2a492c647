"""Sessions and their samples."""

from collections.abc import Iterator, Sequence, Sized
from typing import Unpack

from statpredict.client.connection import Payload, Reply, path
from statpredict.client.files import File
from statpredict.client.options import Declarations, Tagged, Task, model_options
from statpredict.client.routes.base import Routes
from statpredict.client.rows import OutgoingRows, Table, in_later_part, notes_of
from statpredict.errors import StatpredictError


class SessionRoutes(Routes):
    def describe_csv(self, file: File) -> Reply:
        """A file's columns, of any format, as the server reads them. Nothing is stored."""
        body = Payload(file.content, file.headers, file.layout)
        return self._server.ask("POST", path("tables", "describe"), body, repeatable=True)

    def create_session(
        self,
        name: str | None,
        task: Task,
        model: str | Tagged = "auto",
        **declared: Unpack[Declarations],
    ) -> Reply:
        fields = {"name": name, "task": task, "model": model_options(model), **declared}
        body = Payload.json(nullable=("group", "time"), **fields)
        return self._server.ask("POST", path("sessions"), body)

    def session(self, name: str) -> Reply:
        return self._server.ask("GET", path("sessions", name))

    def sessions(self) -> list[Reply]:
        return self._server.items(path("sessions"))

    def delete_session(self, name: str) -> None:
        """Its samples and models go too."""
        self._server.send("DELETE", path("sessions", name))

    def add_samples(
        self,
        name: str,
        x: Table,
        y: Sized | None = None,
        *,
        weights: Sized | None = None,
        ids: Sized | None = None,
    ) -> Reply:
        """If a later part is refused, the earlier ones stay, and the error says how many rows."""
        rows, url = (
            OutgoingRows(x, y=y, weights=weights, ids=ids),
            path("sessions", name, "samples"),
        )
        total: Reply = {}
        for span in rows.spans(self._part_bytes):
            try:
                reply = self._server.ask("POST", url, rows.payload({}, span))
            except StatpredictError as error:
                if not span.start:
                    raise
                stored = f" The first {span.start:,} samples were stored; go on from there."
                raise in_later_part(error, span, stored) from None
            total = _with_part(total, reply, span)
        return total

    def samples(self, name: str, page_size: int = 10_000) -> Iterator[Reply]:
        """Pages of `x`, `y`, `weights` and `ids`, in the order of arrival."""
        return self._server.pages(path("sessions", name, "samples"), limit=page_size)

    def delete_samples(self, name: str, ids: Sequence[int | str]) -> Reply:
        """Erases the jobs' outcomes and the studies that were made from them, too."""
        body = Payload.json(ids=[ids] if isinstance(ids, str) else list(map(str, ids)))
        return self._server.ask("DELETE", path("sessions", name, "samples"), body)


def _with_part(total: Reply, reply: Reply, span: slice) -> Reply:
    """The reply to an upload, now that one more of its parts is stored."""
    counts = reply.keys() & {"added", "replaced", "skipped"}
    sums = {count: total.get(count, 0) + reply[count] for count in counts}
    if "notes" in reply:
        sums["notes"] = total.get("notes", []) + notes_of(reply, span)
    return reply | sums
