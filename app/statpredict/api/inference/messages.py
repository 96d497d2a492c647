"""The protocol's JSON objects."""

from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import ConfigDict, Field, WrapValidator

from statpredict.api.http.replies import View
from statpredict.core.spec import Spec
from statpredict.tables.encoding.blueprint import Unknown
from statpredict.tables.json.body import Bulk

Datatype = Literal[
    "BOOL",
    "UINT8",
    "UINT16",
    "UINT32",
    "UINT64",
    "INT8",
    "INT16",
    "INT32",
    "INT64",
    "BF16",
    "FP16",
    "FP32",
    "FP64",
    "BYTES",
]
OutputName = Literal["predict", "predict_proba", "confidence", "score"]
_UNLESS_READ_AS_ARRAY = WrapValidator(
    lambda data, validate: data if type(data) is np.ndarray else validate(data)
)


class Parameters(Spec):
    """Clients add their own, such as MLServer's `headers`, which are passed over."""

    model_config = ConfigDict(extra="ignore")


class RequestParameters(Parameters):
    binary_data_output: bool = False
    """Answer with binary tensors, except where an output says otherwise."""
    content_type: str | None = None
    """With "pd", which MLServer's pandas codec sends, each default output is one column."""
    unknown: Unknown = None
    """What to do with missing values and new categories, as in /v1."""


class InputParameters(Parameters):
    binary_data_size: Annotated[int, Field(ge=0)] | None = None
    """The tensor is this many of the bytes after the JSON."""


class OutputParameters(Parameters):
    binary_data: bool | None = None
    classification: Literal[0] = 0
    """Triton's top-k extension is not offered; `predict_proba` holds every class."""


class Input(Spec):
    name: str
    """A feature's name for a column; any name for the whole table."""
    shape: list[Annotated[int, Field(ge=1, lt=2**40)]] = Field(min_length=1, max_length=2)
    datatype: Datatype
    data: Annotated[list[Any] | None, _UNLESS_READ_AS_ARRAY] = None
    """Row after row, flat or nested. `null` is missing."""
    parameters: InputParameters | None = None


class RequestedOutput(Spec):
    name: OutputName
    parameters: OutputParameters | None = None


class InferenceRequest(Spec):
    bulk: ClassVar = Bulk(("inputs", 0, "data"), (1, 2))

    inputs: list[Input] = Field(min_length=1)
    outputs: list[RequestedOutput] | None = None
    """By default, all that the model has."""
    id: str | None = None
    """Echoed in the reply."""
    parameters: RequestParameters | None = None
    model_name: str | None = None
    """KServe's client repeats it here. The address decides."""


class TensorMetadata(View):
    name: str
    datatype: Datatype
    shape: list[int]


class Output(TensorMetadata):
    data: list[float | bool | str] | None = None
    parameters: InputParameters | None = None


class InferenceResponse(View):
    model_name: str
    model_version: str
    id: str | None = None
    outputs: list[Output]


class ModelMetadata(View):
    name: str
    versions: list[str]
    platform: str
    inputs: list[TensorMetadata]
    outputs: list[TensorMetadata]
    parameters: dict[str, Any]
    """The exact `ref`, the `features` in order, and the `classes` in `predict_proba`'s order."""


class ModelReady(View):
    name: str
    ready: bool


class ServerMetadata(View):
    name: str
    version: str
    extensions: list[str]


class ServerHealth(View):
    live: bool
    ready: bool


class InferenceError(View):
    error: str
