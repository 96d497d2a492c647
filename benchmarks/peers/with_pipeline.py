"""FastAPI and a scikit-learn pipeline for rows of a text, a date and a number."""

import gc
import json
from datetime import date
from pathlib import Path

import numpy as np
from fastapi import FastAPI
from pydantic import BaseModel
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler


def date_parts(texts):
    days = map(date.fromisoformat, texts)
    return np.array([(day.toordinal(), day.month, day.day, day.weekday()) for day in days])


columns = make_column_transformer(
    (TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 4), min_df=2, sublinear_tf=True), 0),
    (make_pipeline(FunctionTransformer(date_parts), StandardScaler()), 1),
    (StandardScaler(), [2]),
)
samples = json.loads(Path("samples.json").read_bytes())
model = make_pipeline(columns, LogisticRegression(C=10, max_iter=300))
model.fit(np.array(samples["x"], object), samples["y"])
app = FastAPI()


class Query(BaseModel):
    x: list[tuple[str, str, float]]


class Answer(BaseModel):
    prediction: list[int]
    probabilities: list[list[float]]


@app.post("/predict")
async def predict(query: Query) -> Answer:
    probabilities = model.predict_proba(np.array(query.x, object))
    prediction = model.classes_[probabilities.argmax(axis=1)]
    return Answer(prediction=prediction.tolist(), probabilities=probabilities.tolist())


gc.freeze()
