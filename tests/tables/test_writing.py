import numpy as np
import pytest

from statpredict.tables.batch import TableFile
from statpredict.tables.writing import columns_as_csv, samples_as_csv, samples_as_json
from tests.tables.tabular import assert_same_samples, read

ROWS = [
    {"=text": "=1+1", "y": -0.1, "code": 7},
    {"=text": '\'=a,\n"b"', "y": None, "code": None},
    {"=text": None, "y": 1e-300, "code": 2.5},
]
BATCHES = {
    "regression": {"x": ROWS, "y": [0.1, -2, 1 / 3]},
    "classification": {"x": ROWS, "y": ["+", "-", "@home"]},
    "ranking": {"x": ROWS, "y": [[-1, 2], [2, -1], [-1, 2]]},
    "sequence": {"x": [ROWS, ROWS[:1], ROWS[1:]], "y": [[True] * 3, [False], [True, False]]},
}


@pytest.mark.parametrize("task", BATCHES)
def test_samples_come_back_as_they_were_sent(task):
    sent = BATCHES[task] | {"weights": [1, 0.5, 2], "ids": ["-a", None, "007"]}
    samples, schema = read(**sent, task=task, categorical=("code",))
    assert samples_as_json(samples, schema) == sent

    group = "group" if task == "sequence" else None
    file = TableFile(samples_as_csv(samples, schema), "y_", "weight", "id", group)
    assert_same_samples(read(file, task=task, categorical=("code",))[0], samples)


def test_arrays_come_back_as_arrays():
    samples, schema = read([[1, "a"]], [2], features=("n", "t"))
    assert samples_as_json(samples, schema)["x"] == [[1, "a"]]
    assert samples_as_csv(samples, schema) == b"n,t,y\r\n1.0,a,2.0\r\n"


def test_no_cell_is_a_formula_and_numbers_stay_numbers():
    texts = ["=A1", "+A1", "-1+A1", "@A1", "\t=A1", "-1", "-"]
    file = columns_as_csv({"=h": texts, "n": np.full(7, -1.5)})
    header, *rows = (line.split(",") for line in file.decode().splitlines())
    assert header == ["'=h", "n"]
    assert [text for text, _ in rows] == [f"'{text}" for text in texts[:5]] + ["-1", "-"]
    assert {number for _, number in rows} == {"-1.5"}


def test_a_long_column_of_floats_keeps_every_digit_and_row():
    values = np.random.default_rng(0).normal(size=(30_000, 2)) * [1e-30, 1e30]
    columns = {"row": list(range(30_000)), "small": values[:, 0], "large": values[:, 1]}
    lines = columns_as_csv(columns).decode().splitlines()
    read = np.loadtxt(lines, delimiter=",", skiprows=1)
    np.testing.assert_array_equal(read, np.column_stack(list(columns.values())))
