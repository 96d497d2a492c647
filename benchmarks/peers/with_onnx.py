"""FastAPI, orjson and ONNX Runtime, with no validation."""

import gc
from pathlib import Path

import numpy as np
import onnxruntime
import orjson
from fastapi import FastAPI, Request, Response

options = onnxruntime.SessionOptions()
options.intra_op_num_threads = options.inter_op_num_threads = 1
app = FastAPI()


def add_route(path: Path) -> None:
    session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])

    @app.post(f"/{path.parent.name}")
    async def predict(request: Request) -> Response:
        x = np.array(orjson.loads(await request.body())["x"], np.float32)
        labels, probabilities = session.run(None, {"X": x})
        reply = {"prediction": labels, "probabilities": probabilities}
        content = orjson.dumps(reply, option=orjson.OPT_SERIALIZE_NUMPY)
        return Response(content, media_type="application/json")


for model_path in Path().glob("*/model.onnx"):
    add_route(model_path)
gc.freeze()
