"""An inference is a /v1 prediction, between tensors."""

from app.api.inference.inputs import count_cells, read_rows
from app.api.inference.messages import InferenceRequest
from app.api.inference.outputs import Message, write_message
from app.core.limits import Limits
from app.models.tasks.task import Terms
from app.service import predicting
from app.store.registry import Version
from app.tables.batch import Batch

# One byte of a tensor may become a Python object in a row.
_BYTES_A_CELL = 64
_OWN_TERMS = Terms()


def read_tensors(
    version: Version, request: InferenceRequest, binary: memoryview, limits: Limits
) -> object:
    limits.check_memory(_BYTES_A_CELL * count_cells(request.inputs), "Reading these tensors")
    return read_rows(version.model, request.inputs, binary)


def infer(version: Version, request: InferenceRequest, x: object, limits: Limits) -> Message:
    unknown = request.parameters.unknown if request.parameters else None
    reply = predicting.predict(version, Batch(x), _OWN_TERMS, unknown, limits)
    return write_message(version, request, reply)
