"""The protocol's REST routes. A model's name may be any ref, and its version a number or alias."""

from collections.abc import Callable, Coroutine
from typing import Annotated, Any

from fastapi import APIRouter, Body, Path, Request, Response

from statpredict.api.http.replies import json_reply
from statpredict.api.http.routing import StrictRoute, TheService, unpack_body
from statpredict.api.inference import inferring
from statpredict.api.inference.inputs import JSON_LENGTH_HEADER, describe_inputs, split_body
from statpredict.api.inference.messages import (
    InferenceError,
    InferenceRequest,
    InferenceResponse,
    ModelMetadata,
    ModelReady,
    ServerHealth,
    ServerMetadata,
)
from statpredict.api.inference.outputs import describe_outputs
from statpredict.api.routes import examples
from statpredict.api.routes.parameters import Ref, example


class TensorRoute(StrictRoute):
    """Sets aside the binary tensors at a body's end, so that its JSON is read like any other."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handler = super().get_route_handler()

        async def with_tensors_apart(request: Request) -> Response:
            json_length = dict(request.headers.raw).get(JSON_LENGTH_HEADER.encode())
            await unpack_body(request)
            request._body, request.state.binary = split_body(await request.body(), json_length)
            return await handler(request)

        return with_tensors_apart


router = APIRouter(
    prefix="/v2",
    tags=["Open Inference Protocol"],
    route_class=TensorRoute,
    responses={
        status: {"model": InferenceError, "description": "Refused, and `error` says why."}
        for status in ("4XX", "503")
    },
)

_TENSOR = {"name": "x", "shape": [1, 2], "datatype": "FP64", "data": examples.QUERY["x"]}
Tensors = Annotated[InferenceRequest, Body(openapi_examples=example({"inputs": [_TENSOR]}))]
Which = Annotated[
    str, Path(description="A number or an alias.", openapi_examples=example("latest"))
]
_MAY_BE_BINARY: dict[int | str, dict[str, Any]] = {
    200: {"content": {"application/octet-stream": {}}}
}


@router.get("", response_model=ServerMetadata)
async def server_metadata(request: Request) -> Response:
    app = request.app
    return json_reply(
        {"name": app.title, "version": app.version, "extensions": ["binary_tensor_data"]}
    )


@router.get("/health/live", response_model=ServerHealth, name="server_live")
@router.get("/health/ready", response_model=ServerHealth, name="server_ready")
async def server_health() -> Response:
    """It needs no key."""
    return json_reply({"live": True, "ready": True})


@router.get("/models/{ref}", response_model=ModelMetadata)
def model_metadata(ref: Ref, service: TheService) -> Response:
    """The tensors that a model takes and gives."""
    version = service.registry.get(ref)
    model, numbers = version.model, service.registry.lineage(version.name).versions
    names = {"ref": version.ref, "features": model.blueprint.names, "classes": model.classes}
    return json_reply(
        {
            "name": version.name,
            "versions": list(map(str, sorted(numbers))),
            "platform": "statpredict",
            "inputs": describe_inputs(model.blueprint),
            "outputs": describe_outputs(model),
            "parameters": names,
        }
    )


@router.get("/models/{ref}/ready", response_model=ModelReady)
def model_ready(ref: Ref, service: TheService) -> Response:
    return json_reply({"name": service.registry.get(ref).name, "ready": True})


@router.post("/models/{ref}/infer", response_model=InferenceResponse, responses=_MAY_BE_BINARY)
def infer(ref: Ref, body: Tensors, service: TheService, request: Request) -> Response:
    """Predict from one tensor of rows, or from one tensor a feature. Binary tensors may follow
    the JSON, whose length is then in `Inference-Header-Content-Length`."""
    version = service.registry.get(ref)
    x = inferring.read_tensors(version, body, request.state.binary, service.limits)
    content, headers = inferring.infer(version, body, x, service.limits)
    return Response(content, headers=headers)


@router.get("/models/{ref}/versions/{version}", response_model=ModelMetadata)
def version_metadata(ref: Ref, version: Which, service: TheService) -> Response:
    return model_metadata(f"{ref}@{version}", service)


@router.get("/models/{ref}/versions/{version}/ready", response_model=ModelReady)
def version_ready(ref: Ref, version: Which, service: TheService) -> Response:
    return model_ready(f"{ref}@{version}", service)


@router.post(
    "/models/{ref}/versions/{version}/infer",
    response_model=InferenceResponse,
    responses=_MAY_BE_BINARY,
)
def infer_with_version(
    ref: Ref, version: Which, body: Tensors, service: TheService, request: Request
) -> Response:
    return infer(f"{ref}@{version}", body, service, request)
