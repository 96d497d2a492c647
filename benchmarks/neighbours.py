"""Exact 5-NN on one core, in process, beside the quickest of scikit-learn's algorithms."""

from functools import partial

import numpy as np
from sklearn.neighbors import KNeighborsClassifier

from benchmarks.harness import best_seconds, blobs, duration, heading, row
from statpredict.models.families.family import Design
from statpredict.models.families.knn import KnnFamily
from statpredict.models.families.knn.options import KnnOptions
from statpredict.tables.encoding.columns import Columns


def run(only: str) -> None:
    columns = ("1 row", "× scikit-learn", "200 rows", "× scikit-learn")
    heading("k-NN search", "samples × features", *columns)
    for features in (2, 20, 200):
        for samples in (1000, 30_000, 1_000_000):
            if only in (case := f"{samples:,} × {features} "):
                row(case.strip(), *measure(samples, features))


def measure(samples: int, features: int) -> list[str]:
    (x, y), (queries, _) = blobs(samples, features), blobs(200, features, seed=1)
    design = Design(x, y, np.ones(samples), (0, 1, 2), Columns.numbered(features))
    ours = KnnFamily().fit(design, KnnOptions(k=5, standardize=False, smoothing=1e-9)).predictor
    # In many dimensions its trees visit every sample, and take minutes to show it.
    algorithms = ["brute", *(["kd_tree", "ball_tree"] if x.size < 1e7 else [])]
    peers = [KNeighborsClassifier(5, algorithm=name).fit(x, y) for name in algorithms]
    votes = np.exp(ours.outputs(queries))
    np.testing.assert_allclose(votes / 5, peers[0].predict_proba(queries), atol=1e-6)
    cells = []
    for batch in (queries[:1], queries):
        theirs = (partial(peer.predict_proba, batch) for peer in peers)
        seconds, *others = best_seconds(partial(ours.outputs, batch), *theirs, budget=1)
        cells += [duration(seconds), f"{min(others) / seconds:.1f}"]
    return cells
