"""The kinds of prediction problem, each built on the same families and decision rule."""

from statpredict.models.tasks.classification import Classification
from statpredict.models.tasks.ranking.task import Ranking
from statpredict.models.tasks.regression import Regression
from statpredict.models.tasks.sequence.task import SequenceLabelling
from statpredict.models.tasks.task import Task

__all__ = ["TASKS", "Task"]

TASKS: dict[str, Task] = {
    task.name: task for task in (Classification(), Regression(), Ranking(), SequenceLabelling())
}
