"""The kinds of prediction problem, each built on the same families and decision rule."""

from app.models.tasks.classification import Classification
from app.models.tasks.ranking import Ranking
from app.models.tasks.regression import Regression
from app.models.tasks.sequence import SequenceLabelling
from app.models.tasks.task import Task

__all__ = ["TASKS", "Task"]

TASKS: dict[str, Task] = {
    task.name: task for task in (Regression(), Classification(), Ranking(), SequenceLabelling())
}
