"""Held-out loss with default options, beside scikit-learn's defaults, on the same ten folds."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from benchmarks.harness import SHARED, heading, row
from tests.models.fitting import fit, predict

PEERS = {
    "linear": LogisticRegression(),
    "knn": KNeighborsClassifier(),
    "tree": DecisionTreeClassifier(random_state=0),
    "generative": LinearDiscriminantAnalysis(),
}
FILES = {
    "penguins": ("species", []),
    "titanic": ("survived", ["name", "ticket", "cabin"]),
    "esl_saheart": ("chd", []),
    "esl_vowel_train": ("y", []),
    "islr_default": ("default", []),
}


def run(only: str) -> None:
    warnings.simplefilter("ignore", ConvergenceWarning)
    heading("Error rates in percent, ours and scikit-learn's", "table", *PEERS)
    rates = []
    for name, x, y in tables():
        if only in name:
            rates.append([error_rates(kind, x, y) for kind in PEERS])
            row(name, *map(_shown, rates[-1]))
    row("**mean**", *map(_shown, np.mean(rates, axis=0)))


def tables() -> Iterator[tuple[str, Any, Any]]:
    """Both sides get the same complete numeric matrix, since scikit-learn takes no other."""
    for name in ("iris", "wine", "breast_cancer", "digits"):
        yield name, *getattr(datasets, f"load_{name}")(return_X_y=True)
    for name, (target, texts) in FILES.items():
        if (path := SHARED / "data" / f"{name}.csv").exists():
            table = pd.read_csv(path)
            x = pd.get_dummies(table.drop(columns=[target, *texts]), drop_first=True).astype(float)
            yield name, x.fillna(x.mean()).to_numpy(), pd.factorize(table[target])[0]


def error_rates(kind: str, x: Any, y: Any) -> tuple[float, float]:
    folds, ours = StratifiedKFold(10, shuffle=True, random_state=0), np.empty_like(y)
    for train, test in folds.split(x, y):
        model = fit(x[train], y[train], {"kind": kind}, validate=False)
        ours[test] = predict(model, x[test])["prediction"]
    return np.mean(ours != y), np.mean(cross_val_predict(PEERS[kind], x, y, cv=folds) != y)


def _shown(rates: Any) -> str:
    return ", ".join(f"{100 * rate:.1f}" for rate in rates)
