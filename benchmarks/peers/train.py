"""Fits the peers' models on the samples in a folder, and saves them for each peer."""

import json
import sys
from pathlib import Path

import joblib
import numpy as np
from skl2onnx import to_onnx
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

MODELS = {
    "linear": (LogisticRegression(tol=1e-8, max_iter=1000), {}),
    "knn": (KNeighborsClassifier(5), {"optim": "cdist"}),
    "tree": (DecisionTreeClassifier(min_samples_leaf=20, random_state=0), {}),
    "generative": (LinearDiscriminantAnalysis(solver="lsqr"), {}),
}

folder = Path(sys.argv[1])
x, y = np.load(folder / "x.npy"), np.load(folder / "y.npy")
for name, (model, options) in MODELS.items():
    home = folder / name
    home.mkdir()
    joblib.dump(model.fit(x, y), home / "model.joblib")
    graph = to_onnx(model, x[:1].astype(np.float32), options={"zipmap": False, **options})
    (home / "model.onnx").write_bytes(graph.SerializeToString())
    settings = {
        "name": name,
        "implementation": "mlserver_sklearn.SKLearnModel",
        "parameters": {"uri": "model.joblib", "extra": {"predict_fn": "predict_proba"}},
    }
    (home / "model-settings.json").write_text(json.dumps(settings))
