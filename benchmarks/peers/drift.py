"""Prints the least seconds that Evidently's drift report takes, and how many columns it flags."""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from evidently import DataDefinition, Dataset, Report
from evidently.presets import DataDriftPreset

old, new = (
    pd.DataFrame(np.load(Path(sys.argv[1]) / f"{name}.npy")).add_prefix("x")
    for name in ("old", "new")
)
definition = DataDefinition(numerical_columns=list(old.columns))
reference, current = (Dataset.from_pandas(frame, definition) for frame in (old, new))
seconds = []
for _ in range(2):
    started = time.perf_counter()
    result = Report([DataDriftPreset()]).run(current, reference)
    seconds.append(time.perf_counter() - started)
print(min(seconds), int(result.dict()["metrics"][0]["value"]["count"]))
