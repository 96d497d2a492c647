"""Studies and distributions."""

from collections.abc import Sequence, Sized
from typing import Literal, Unpack

from statpredict.client.connection import Payload, Progress, Reply, path
from statpredict.client.options import BesideRows, Study, Tagged, model_options
from statpredict.client.routes.base import Routes
from statpredict.client.rows import OutgoingRows, Table


class StudyRoutes(Routes):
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

    def run_study(self, kind: Study, progress: Progress | None = None, **fields: object) -> Reply:
        """`fields` are those of the study's request, such as `session` and `models`."""
        if isinstance(models := fields.get("models"), list | tuple):
            fields["models"] = list(map(model_options, models))
        return self._server.run_job(path("studies", kind), Payload.json(**fields), progress)

    def study(self, study_id: str) -> Reply:
        return self._server.ask("GET", path("studies", study_id))

    def study_picture(self, study_id: str, file_format: Literal["svg", "png"] = "svg") -> bytes:
        query = Payload(query={"format": file_format})
        return self._server.send("GET", path("studies", study_id, "plot"), query).content

    def studies(self) -> list[Reply]:
        """Each study's `id`, `kind`, `created_at` and `names`, the newest first."""
        return self._server.items(path("studies"))

    def delete_study(self, study_id: str) -> None:
        self._server.send("DELETE", path("studies", study_id))

    def bayes_loss(
        self, distribution: Tagged, loss: Tagged | None = None, tolerance: float | None = None
    ) -> Reply:
        body = Payload.json(distribution=distribution, loss=loss, tolerance=tolerance)
        return self._server.run_job(path("bayes-loss"), body)

    def draw(self, distribution: Tagged, n: int, seed: int | None = None) -> Reply:
        """Samples, as `x` and `y`."""
        body = Payload.json(distribution=distribution, n=n, seed=seed)
        return self._server.ask("POST", path("distributions", "sample"), body, repeatable=True)
