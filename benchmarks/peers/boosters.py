"""Fits CatBoost or LightGBM with its defaults on one thread, and prints its loss and its time."""

import json
import sys
import time

import numpy as np
import pandas as pd
from catboost import CatBoostClassifier, CatBoostRegressor
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.metrics import log_loss
from skrub import DatetimeEncoder, StringEncoder, TableVectorizer, ToCategorical

library, path, target, task, train_rows = sys.argv[1:]
table = pd.read_csv(path)
y, split, classifies = table.pop(target), int(train_rows), task == "classification"

started = time.process_time()
vectorizer = TableVectorizer(
    low_cardinality=ToCategorical(),
    high_cardinality=StringEncoder(random_state=0),
    datetime=DatetimeEncoder(add_weekday=True, add_day_of_year=True),
).fit(table[:split])
x = vectorizer.transform(table)
x.columns = [f"x{place}" for place in range(x.shape[1])]
if library == "catboost":
    categories = list(x.select_dtypes("category"))
    x[categories] = x[categories].apply(lambda column: column.cat.codes)
    model = (CatBoostClassifier if classifies else CatBoostRegressor)(
        cat_features=categories, thread_count=1, verbose=False, allow_writing_files=False
    )
else:
    model = (LGBMClassifier if classifies else LGBMRegressor)(n_jobs=1, verbose=-1)
model.fit(x[:split], y[:split])
seconds = time.process_time() - started

if classifies:
    loss = log_loss(y[split:], model.predict_proba(x[split:]), labels=model.classes_)
else:
    loss = np.mean((model.predict(x[split:]) - y[split:]) ** 2)
print(json.dumps({"loss": float(loss), "seconds": seconds}))
