"""Fitting versions, and the registry that holds them."""

from collections.abc import Mapping, Sequence, Sized
from typing import Any, Literal, Unpack

from statpredict.client.connection import Payload, Progress, Reply, path
from statpredict.client.encoding import to_json
from statpredict.client.options import AliasCondition, BesideRows, Tagged, model_options
from statpredict.client.routes.sessions import SessionRoutes
from statpredict.client.rows import OutgoingRows, Table


class ModelRoutes(SessionRoutes):
    def catalog(self) -> Reply:
        """The server's model families, with their options, and its tasks."""
        return self._server.ask("GET", path("catalog"))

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
        body = Payload.json(model=model_options(model), validate=validate, folds=folds, seed=seed)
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

    def update(
        self,
        ref: str,
        x: Table | None = None,
        y: Sized | None = None,
        *,
        priors: Mapping[str, Sequence[Any]] | None = None,
        **beside: Unpack[BesideRows],
    ) -> Reply:
        """A generative model's next version, from new samples or priors."""
        body = OutgoingRows(x, y=y, **beside).payload({"priors": priors})
        return self._server.run_job(path("models", ref, "update"), body)

    def model(self, ref: str) -> Reply:
        return self._server.ask("GET", path("models", ref))

    def models(self, name: str | None = None) -> list[Reply]:
        return self._server.items(path("models"), name=name)

    def picture(
        self, ref: str, kind: str, file_format: Literal["svg", "png"] = "svg", **options: object
    ) -> bytes:
        """A version's `regions`, `fit` or other picture. `options` are those of its query."""
        query = {
            name: to_json(value).decode() if isinstance(value, Mapping) else value
            for name, value in options.items()
        }
        body = Payload(query={**query, "format": file_format})
        return self._server.send("GET", path("models", ref, "plots", kind), body).content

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
        return self._server.items(path("models", name, "aliases", alias, "history"))

    def export_model(self, ref: str) -> bytes:
        return self._server.send("GET", path("models", ref, "export")).content

    def import_model(self, name: str, content: bytes) -> Reply:
        body = Payload(content, {"Content-Type": "application/octet-stream"}, {"name": name})
        return self._server.ask("POST", path("models", "import"), body)

    def jobs(self, status: str | None = None) -> list[Reply]:
        """The last week's jobs, the newest first."""
        return self._server.items(path("jobs"), status=status)


def _with_condition(condition: AliasCondition, **fields: object) -> Payload:
    """Here None is sent, since it differs from no condition."""
    return Payload(to_json({**fields, **condition}), {"Content-Type": "application/json"})
