"""What the server offers, so that no client keeps its own list of families or tasks."""

from functools import cache

from statpredict.models.auto import AUTO
from statpredict.models.families import FAMILIES
from statpredict.models.tasks import TASKS
from statpredict.service.replies import Reply


@cache
def describe() -> Reply:
    auto = {
        "kind": AUTO.kind,
        "title": "Auto",
        "tasks": list(TASKS),
        "pictures": (),
        "options": AUTO.model_json_schema(),
    }
    families = [
        {
            "kind": kind,
            "title": family.title,
            "tasks": [name for name, task in TASKS.items() if task.takes(family)],
            "pictures": family.tags.pictures,
            "options": family.options_type.model_json_schema(),
        }
        for kind, family in FAMILIES.items()
    ]
    tasks = [
        {
            "name": name,
            "shape": task.shape,
            "default_loss": task.default_loss,
            "losses": task.loss_kinds,
            "pictures": task.pictures,
        }
        for name, task in TASKS.items()
    ]
    return {"families": [auto, *families], "tasks": tasks}
