"""An inference is a /v1 prediction, between tensors."""

from statpredict.api.inference.inputs import count_cells, read_rows
from statpredict.api.inference.messages import InferenceRequest
from statpredict.api.inference.outputs import Message, write_message
from statpredict.core.limits import Limits
from statpredict.models.tasks.task import PredictOptions
from statpredict.service import predicting
from statpredict.store.registry import Version
from statpredict.tables.batch import Batch

# One byte of a tensor may become a Python object in a row.
_BYTES_A_CELL = 64
_MODEL_DEFAULTS = PredictOptions()


def read_tensors(
    version: Version, request: InferenceRequest, binary: memoryview, limits: Limits
) -> object:
    limits.check_memory(_BYTES_A_CELL * count_cells(request.inputs), "Reading these tensors")
    return read_rows(version.model, request.inputs, binary)


def infer(version: Version, request: InferenceRequest, x: object, limits: Limits) -> Message:
    unknown = request.parameters.unknown if request.parameters else None
    reply = predicting.predict(version, Batch(x), _MODEL_DEFAULTS, unknown, limits)
    return write_message(version, request, reply)
