"""A client of the service, whose import loads httpx alone."""

from statpredict.client.client import Client
from statpredict.client.connection import Progress, Reply
from statpredict.client.files import Csv, File
from statpredict.client.options import Declarations, Tagged, Task
from statpredict.client.replies import PredictionReply
from statpredict.prediction import Label

__all__ = [
    "Client",
    "Csv",
    "Declarations",
    "File",
    "Label",
    "PredictionReply",
    "Progress",
    "Reply",
    "Tagged",
    "Task",
]
