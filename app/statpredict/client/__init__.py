"""A client of the service, which needs httpx alone."""

from statpredict.client.client import Client, Declarations, Tagged, Task
from statpredict.client.connection import Progress, Reply
from statpredict.client.replies import PredictionReply
from statpredict.client.rows import Csv
from statpredict.prediction import Label

__all__ = [
    "Client",
    "Csv",
    "Declarations",
    "Label",
    "PredictionReply",
    "Progress",
    "Reply",
    "Tagged",
    "Task",
]
