"""One method a route. Options and replies are those of the HTTP API, which /docs describes."""

import os
from collections.abc import Iterator, Mapping, Sequence, Sized
from typing import Any, Literal, Self, TypedDict, Unpack, cast

from statpredict.client.connection import Connection, Payload, Progress, Reply, path
from statpredict.client.encoding import to_json
from statpredict.client.files import File
from statpredict.client.replies import PredictionReply
from statpredict.client.rows import OutgoingRows, Table, from_later_part, in_later_part
from statpredict.errors import StatpredictError
from statpredict.prediction import Label, Prediction, join

Task = str
"""The name of one of the catalog's tasks, such as "classification"."""
Study = Literal[
    "compare",
    "learning-curve",
    "bias-variance",
    "bayes-bounds",
    "diagnose",
    "importance",
    "monitor",
]
Tagged = Mapping[str, Any]
"""A model's options, a loss or a distribution: a `kind`, and the fields of that kind."""


class Declarations(TypedDict, total=False):
    loss: Tagged | None
    target: str | None
    features: Sequence[str] | None
    categorical: Sequence[str] | None
    text: Sequence[str] | None
    ignore: Sequence[str] | None
    classes: Sequence[Label] | None
    positive: Label | None
    group: str | None
    """Like `time`, it is guessed if absent, and None turns the guess off."""
    time: str | None
    range: Sequence[float | None] | None
    distribution: Tagged | None


class DecisionOptions(TypedDict, total=False):
    loss: Tagged | None
    priors: Mapping[str, Sequence[Any]] | None
    unknown: Literal["impute", "refuse"] | None


class PredictOptions(DecisionOptions, total=False):
    level: float | None


class BesideRows(TypedDict, total=False):
    weights: Sized | None
    ids: Sized | None


class AliasCondition(TypedDict, total=False):
    if_version: int | None
    """Raise `Conflict` unless the alias points at this version or, for None, is unset."""


class Client:
    """A statpredict server. A refusal raises the error of `statpredict.errors` that has its status.

    Tables of more than about `part_bytes` are added and predicted in parts.
    """

    def __init__(
        self,
        url: str | None = None,
        api_key: str | None = None,
        *,
        timeout: float = 900,
        retries: int = 3,
        part_bytes: int = 32 * 2**20,
    ) -> None:
        url = url or os.environ.get("STATPREDICT_URL") or "http://127.0.0.1:8000"
        api_key = api_key or os.environ.get("STATPREDICT_API_KEY")
        self._server = Connection(url, api_key, timeout, retries)
        self._part_bytes = part_bytes

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._server.close()

    def catalog(self) -> Reply:
        """The server's model families, with their options, and its tasks."""
        return self._server.ask("GET", path("catalog"))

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
        fields = {"name": name, "task": task, "model": _options(model), **declared}
        body = Payload.json(nullable=("group", "time"), **fields)
        return self._server.ask("POST", path("sessions"), body)

    def session(self, name: str) -> Reply:
        return self._server.ask("GET", path("sessions", name))

    def sessions(self) -> list[Reply]:
        return self._items(path("sessions"))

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
        return self._pages(path("sessions", name, "samples"), limit=page_size)

    def delete_samples(self, name: str, ids: Sequence[int | str]) -> Reply:
        """Erases the jobs' outcomes and the studies that were made from them, too."""
        body = Payload.json(ids=[ids] if isinstance(ids, str) else list(map(str, ids)))
        return self._server.ask("DELETE", path("sessions", name, "samples"), body)

    def fit(
        self,
        name: str,
        model: str | Tagged | None = None,
        *,
        validate: bool | None = None,
        folds: int | Literal["time"] | None = None,
        seed: int | None = None,
        progress: Progress | None = None,
    ) -> Reply:
        """The new version. Ctrl-C cancels the fit."""
        body = Payload.json(model=_options(model), validate=validate, folds=folds, seed=seed)
        return self._server.run_job(path("sessions", name, "fit"), body, progress)

    def retrain(self, name: str, *, progress: Progress | None = None) -> Reply:
        """Fit the session's present samples as the version that `name` serves was fitted."""
        session = self.session(name)
        request: Reply = {}
        if session["latest_version"] is not None:
            served = self.model(name)
            # An early release kept no request, and its options are the nearest thing to one.
            alike = served["model"]["kind"] == session["model"]["kind"]
            request = served["request"] or ({} if alike else {"model": served["model"]})
        return self.fit(name, **request, progress=progress)

    def predict(
        self,
        ref: str,
        x: Table,
        y: Sized | None = None,
        *,
        ids: Sized | None = None,
        **options: Unpack[PredictOptions],
    ) -> PredictionReply:
        return self._in_parts(ref, "predict", OutgoingRows(x, y=y, ids=ids), options)

    def predict_as_csv(
        self, ref: str, x: Table, keep: Sequence[str] = (), **options: Unpack[PredictOptions]
    ) -> bytes:
        """The reply as a CSV file, from one request. `keep` names columns of `x` to repeat."""
        body = (
            OutgoingRows(x, as_file=True)
            .payload(options, keep=keep)
            .with_header("Accept", "text/csv")
        )
        url = path("models", ref, "predict")
        return self._server.send("POST", url, body, repeatable=True).content

    def explain(self, ref: str, x: Table, **options: Unpack[PredictOptions]) -> PredictionReply:
        return self._in_parts(ref, "explain", OutgoingRows(x), options)

    def evaluate(
        self,
        ref: str,
        x: Table | None = None,
        y: Sized | None = None,
        *,
        weights: Sized | None = None,
        ids: Sized | None = None,
        distribution: Tagged | None = None,
        tolerance: float | None = None,
        **options: Unpack[DecisionOptions],
    ) -> Reply:
        fields = {"distribution": distribution, "tolerance": tolerance, **options}
        body = OutgoingRows(x, y=y, weights=weights, ids=ids).payload(fields)
        return self._server.run_job(path("models", ref, "evaluate"), body)

    def compare(
        self,
        refs: Sequence[str],
        x: Table,
        y: Sized | None = None,
        *,
        loss: Tagged | None = None,
        unknown: Literal["impute", "refuse"] | None = None,
        **beside: Unpack[BesideRows],
    ) -> Reply:
        """Versions on the labelled rows that none of them was fitted on."""
        fields = {"refs": list(refs), "loss": loss, "unknown": unknown}
        body = OutgoingRows(x, y=y, **beside).payload(fields)
        return self._server.run_job(path("studies", "compare"), body)

    def monitor(
        self, ref: str, x: Table | None = None, y: Sized | None = None, **beside: Unpack[BesideRows]
    ) -> Reply:
        """How the rows differ from the version's own; by default, its session's later samples."""
        body = OutgoingRows(x, y=y, **beside).payload({"ref": ref})
        return self._server.run_job(path("studies", "monitor"), body)

    def importance(
        self,
        ref: str,
        x: Table | None = None,
        y: Sized | None = None,
        *,
        repeats: int | None = None,
        seed: int | None = None,
        **beside: Unpack[BesideRows],
    ) -> Reply:
        """What each feature is worth, on new rows or by default on held-out samples of its own."""
        body = OutgoingRows(x, y=y, **beside).payload(
            {"ref": ref, "repeats": repeats, "seed": seed}
        )
        return self._server.run_job(path("studies", "importance"), body)

    def update(
        self,
        ref: str,
        x: Table | None = None,
        y: Sized | None = None,
        *,
        weights: Sized | None = None,
        ids: Sized | None = None,
        priors: Mapping[str, Sequence[Any]] | None = None,
    ) -> Reply:
        """A generative model's next version, from new samples or priors."""
        body = OutgoingRows(x, y=y, weights=weights, ids=ids).payload({"priors": priors})
        return self._server.run_job(path("models", ref, "update"), body)

    def model(self, ref: str) -> Reply:
        return self._server.ask("GET", path("models", ref))

    def models(self, name: str | None = None) -> list[Reply]:
        return self._items(path("models"), name=name)

    def delete_model(self, ref: str) -> None:
        self._server.send("DELETE", path("models", ref))

    def set_alias(
        self, name: str, alias: str, version: int, **condition: Unpack[AliasCondition]
    ) -> Reply:
        url = path("models", name, "aliases", alias)
        return self._server.ask("PUT", url, _with_condition(condition, version=version))

    def delete_alias(self, name: str, alias: str, *, if_version: int | None = None) -> None:
        query = Payload(query={"if_version": if_version})
        self._server.send("DELETE", path("models", name, "aliases", alias), query)

    def roll_back(
        self, name: str, alias: str = "production", **condition: Unpack[AliasCondition]
    ) -> Reply:
        """Undo the alias's last move. Each further call goes one move further back."""
        url = path("models", name, "aliases", alias, "rollback")
        return self._server.ask("POST", url, _with_condition(condition))

    def alias_history(self, name: str, alias: str = "production") -> list[Reply]:
        """The alias's moves, the newest first."""
        return self._items(path("models", name, "aliases", alias, "history"))

    def export_model(self, ref: str) -> bytes:
        return self._server.send("GET", path("models", ref, "export")).content

    def import_model(self, name: str, content: bytes) -> Reply:
        body = Payload(content, {"Content-Type": "application/octet-stream"}, {"name": name})
        return self._server.ask("POST", path("models", "import"), body)

    def bayes_loss(
        self, distribution: Tagged, loss: Tagged | None = None, tolerance: float | None = None
    ) -> Reply:
        body = Payload.json(distribution=distribution, loss=loss, tolerance=tolerance)
        return self._server.run_job(path("bayes-loss"), body)

    def draw(self, distribution: Tagged, n: int, seed: int | None = None) -> Reply:
        """Samples, as `x` and `y`."""
        body = Payload.json(distribution=distribution, n=n, seed=seed)
        return self._server.ask("POST", path("distributions", "sample"), body, repeatable=True)

    def run_study(self, kind: Study, progress: Progress | None = None, **fields: object) -> Reply:
        """`fields` are those of the study's request, such as `session` and `models`."""
        return self._server.run_job(path("studies", kind), Payload.json(**fields), progress)

    def study(self, study_id: str) -> Reply:
        return self._server.ask("GET", path("studies", study_id))

    def study_picture(self, study_id: str, file_format: Literal["svg", "png"] = "svg") -> bytes:
        query = Payload(query={"format": file_format})
        return self._server.send("GET", path("studies", study_id, "plot"), query).content

    def studies(self) -> list[Reply]:
        """Each study's `id`, `kind`, `created_at` and `names`, the newest first."""
        return self._items(path("studies"))

    def jobs(self, status: str | None = None) -> list[Reply]:
        """The last week's jobs, the newest first."""
        return self._items(path("jobs"), status=status)

    def delete_study(self, study_id: str) -> None:
        self._server.send("DELETE", path("studies", study_id))

    def _in_parts(
        self, ref: str, action: str, rows: OutgoingRows, options: Mapping[str, object]
    ) -> PredictionReply:
        replies, notes = [], []
        for span in rows.spans(self._part_bytes):
            try:
                url, body = path("models", ref, action), rows.payload(options, span)
                replies.append(self._server.ask("POST", url, body, repeatable=True))
            except StatpredictError as error:
                if not span.start:
                    raise
                raise in_later_part(error, span) from None
            notes += _notes_of(replies[-1], span)
            ref = replies[0]["model"]  # A fit or a promotion meanwhile must not mix two versions.
        joined = join(cast(list[Prediction], replies)) if replies[1:] else replies[0]
        return PredictionReply(joined, **({"notes": notes} if notes else {}))

    def _items(self, url: str, **query: object) -> list[Reply]:
        return [item for page in self._pages(url, **query) for item in page["items"]]

    def _pages(self, url: str, **query: object) -> Iterator[Reply]:
        while True:
            page = self._server.ask("GET", url, Payload(query=query))
            query["cursor"] = page.pop("next")
            yield page
            if query["cursor"] is None:
                return


def _with_part(total: Reply, reply: Reply, span: slice) -> Reply:
    """The reply to an upload, now that one more of its parts is stored."""
    counts = reply.keys() & {"added", "replaced", "skipped"}
    sums = {count: total.get(count, 0) + reply[count] for count in counts}
    if "notes" in reply:
        sums["notes"] = total.get("notes", []) + _notes_of(reply, span)
    return reply | sums


def _notes_of(reply: Reply, span: slice) -> list[str]:
    return [from_later_part(note, span) if span.start else note for note in reply.get("notes", ())]


def _with_condition(condition: AliasCondition, **fields: object) -> Payload:
    """Here None is sent, since it differs from no condition."""
    return Payload(to_json({**fields, **condition}), {"Content-Type": "application/json"})


def _options(model: str | Tagged | None) -> Tagged | None:
    return {"kind": model} if isinstance(model, str) else model
