"""Fits AutoGluon on a table, and prints the least seconds that it takes to predict one row."""

import sys
import timeit
from tempfile import TemporaryDirectory

import pandas as pd
from autogluon.tabular import TabularPredictor

path, target = sys.argv[1:]
table = pd.read_csv(path)
with TemporaryDirectory() as folder:
    predictor = TabularPredictor(target, eval_metric="log_loss", path=folder, verbosity=0).fit(
        table,
        presets="medium",
        time_limit=120,
        excluded_model_types=["NN_TORCH", "FASTAI"],
        num_cpus=1,
    )
    predictor.persist()  # Otherwise each prediction reads the models from disk.
    row = table.drop(columns=target)[:1]
    print(min(timeit.repeat(lambda: predictor.predict_proba(row), number=1, repeat=50)))
