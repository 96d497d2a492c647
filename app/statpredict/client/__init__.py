"""A client of the service, which needs httpx alone."""

from statpredict.client.client import Client, Declarations, Label, Tagged, Task
from statpredict.client.connection import Progress, Reply
from statpredict.client.rows import Csv

__all__ = ["Client", "Csv", "Declarations", "Label", "Progress", "Reply", "Tagged", "Task"]
