"""The model families and tasks that this server has."""

from typing import Any

from fastapi import Response

from statpredict.api.http.replies import View, json_reply
from statpredict.api.http.routing import router_for
from statpredict.models.losses import Loss
from statpredict.service import catalog
from statpredict.tables.shapes import SampleShape, TaskName

router = router_for("Models")


class FamilyView(View):
    kind: str
    title: str
    tasks: list[TaskName]
    pictures: list[str]
    """Its pictures besides the task's, for a regression or a classification."""
    options: dict[str, Any]
    """The JSON Schema of its options."""


class TaskView(View):
    name: TaskName
    shape: SampleShape
    default_loss: Loss
    losses: list[str]
    """The kinds of loss that it takes."""
    pictures: list[str]


class CatalogView(View):
    families: list[FamilyView]
    tasks: list[TaskView]


@router.get("/catalog", response_model=CatalogView)
def get_catalog() -> Response:
    """The model families with their options, and the tasks."""
    return json_reply(catalog.describe())
