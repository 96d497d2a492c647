"""The command that gives a newcomer a real table to try."""

import csv
import sys
from typing import Literal


def example(table: Literal["tumours", "diabetes"]) -> None:
    """Print a public table as CSV, to try the other commands on.

    tumours: 569 breast biopsies; predict `diagnosis` (Wolberg, Street and Mangasarian, UCI).

    diabetes: 442 patients; predict `progression` (Efron, Hastie, Johnstone and Tibshirani, 2004).
    """
    from sklearn import datasets

    if table == "tumours":
        data = datasets.load_breast_cancer()
        target, y = "diagnosis", data.target_names[data.target]
    else:
        data = datasets.load_diabetes(scaled=False)
        target, y = "progression", data.target
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow([*data.feature_names, target])
    writer.writerows(
        [*row, label] for row, label in zip(data.data.tolist(), y.tolist(), strict=True)
    )
