"""FastAPI, pydantic and scikit-learn, as most people would write it."""

import gc
from pathlib import Path

import joblib
import numpy as np
from fastapi import FastAPI
from pydantic import BaseModel

MODELS = {path.parent.name: joblib.load(path) for path in Path().glob("*/model.joblib")}
app = FastAPI()


class Query(BaseModel):
    x: list[list[float]]


class Answer(BaseModel):
    prediction: list[int]
    probabilities: list[list[float]]


@app.post("/{name}")
async def predict(name: str, query: Query) -> Answer:
    probabilities = MODELS[name].predict_proba(np.array(query.x))
    prediction = MODELS[name].classes_[probabilities.argmax(axis=1)]
    return Answer(prediction=prediction.tolist(), probabilities=probabilities.tolist())


gc.freeze()
