"""A client of the service, which needs httpx alone."""

from app.client.client import Client, Declarations, Label, Tagged, Task
from app.client.connection import Progress, Reply
from app.client.rows import Csv

__all__ = ["Client", "Csv", "Declarations", "Label", "Progress", "Reply", "Tagged", "Task"]
