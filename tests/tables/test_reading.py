import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from statpredict.core.limits import Limits
from statpredict.errors import Invalid, TooLarge
from statpredict.tables.batch import Batch
from statpredict.tables.encoding.blueprint import Blueprint, learn_blueprint
from statpredict.tables.reading import read_query, read_upload
from statpredict.tables.schema import Schema
from tests.conftest import ROOT
from tests.tables.tabular import LIMITS, assert_same_samples, learn, read

TWO = [[1], [2]]


@pytest.mark.parametrize(
    ("task", "batch", "cause"),
    [
        ("regression", Batch([], []), "one or more rows"),
        ("regression", Batch({"a": [1]}, [1]), "`x` must be a list"),
        ("regression", Batch([1, 2], [1, 2]), "Row 0 is 1; a row is an array"),
        ("regression", Batch([[]], [1]), "at least one feature"),
        ("regression", Batch([[1, 2], [3]], [1, 2]), "Row 1 has 1 values; expected 2"),
        ("regression", Batch([[1], [[2]]], [1, 2]), r"Row 1 has \[2\] for feature 'x0'"),
        ("regression", Batch([[1], {"x0": 2}], [1, 2]), "Row 1 .* expected an array"),
        ("regression", Batch([[1], [float("nan")]], [1, 2]), "Row 1 has nan"),
        ("regression", Batch([[None], [-1e151]], [1, 2]), "Row 1 has -1e.151"),
        ("regression", Batch(np.array([[0], [1e151]]), [1, 2]), "Row 1 has 1e.151"),
        ("regression", Batch([[1], [10**400]], [1, 2]), "Row 1 has a huge integer"),
        ("regression", Batch([["n/a"], [1], [2]], [1, 2, 3]), "Row 0 has 'n/a'"),
        ("regression", Batch([["a"], [1], ["b"]], [1, 2, 3]), "Row 1 has 1 for"),
        ("regression", Batch([[f"{i}.5"] for i in range(5)], [0] * 5), "numbers in quotes"),
        ("regression", Batch([["\ud800"]], [1]), "not valid Unicode"),
        ("regression", Batch([{"a": 1, "A ": 2}], [1]), "Row 0 names feature 'A ' twice"),
        ("regression", Batch(TWO), "need `y`"),
        ("regression", Batch(TWO, [1]), "`y` has 1 entries, but `x` has 2"),
        ("regression", Batch(TWO, [1, None]), "Row 1 has no y"),
        ("regression", Batch(TWO, [1, "2"]), "Row 1 has '2' for its y"),
        ("regression", Batch(TWO, [1, 2], [1, -1]), "Row 1 has the negative weight -1"),
        ("regression", Batch(TWO, [1, 2], ids=[7, "7"]), "Row 1 repeats the id '7' of row 0"),
        ("regression", Batch(TWO, [1, 2], ids=[7, True]), "Row 1 has the id true"),
        ("classification", Batch(TWO, [1, 0.5]), "Row 1 has the label 0.5"),
        ("classification", Batch(TWO, [1, True]), "Row 1 .* labels are integers"),
        ("classification", Batch(TWO, ["a", None]), "Row 1 has no label"),
        ("classification", Batch(TWO, ["a", ["b"]]), "Row 1 has the label"),
        ("ranking", Batch(TWO, [["a", "b"], ["a", "a"]]), "Row 1 .* each of 'a', 'b' once"),
        ("ranking", Batch(TWO, [["a", "b"], ["a", "c"]]), "Row 1 has the ranking"),
        ("ranking", Batch(TWO, [["a", "b"], ["a"]]), "Row 1 has the ranking"),
        ("ranking", Batch(TWO, ["a>b", "b>a"]), "Row 0 has the ranking"),
        ("sequence", Batch([TWO, []], [[0, 1], []]), r"Sample 1 is \[\]"),
        ("sequence", Batch([TWO, TWO], [[0, 1], [0]]), "Sample 1 has 2 rows but 1 labels"),
        ("sequence", Batch([TWO, [[1], ["a"]]], [[0, 1]] * 2), "Row 1 of sample 1 has 'a'"),
    ],
)
def test_a_refusal_names_its_cause(task, batch, cause):
    with pytest.raises(Invalid, match=cause):
        read_upload(batch, Schema(task), LIMITS)


@pytest.mark.parametrize(
    ("batch", "cause"),
    [
        (Batch([[1, "u"]], ["a"]), "Rows must be objects"),
        (Batch([{"n": 1, "other": 2}], ["a"]), "The samples have 'other'"),
        (Batch([{"n": "1"}], ["a"]), "expected a number"),
        (Batch([{"t": 1}], ["a"]), "expected a string"),
        (Batch([{"n": 1}], [1]), "labels are strings"),
        (Batch([{"n": 1}], ["c"]), "the session's classes are 'a', 'b'"),
    ],
)
def test_later_samples_must_agree_with_the_session(batch, cause):
    _, schema = read([{"n": 1, "t": "u"}], ["a"], task="classification", classes=("a", "b"))
    with pytest.raises(Invalid, match=cause):
        read_upload(batch, schema, LIMITS)


@pytest.mark.parametrize(
    ("task", "batch", "limit"),
    [
        ("regression", Batch([[1, 2, 3]], [1]), {"max_columns": 2}),
        ("regression", Batch([{"a": 1}, {}], [1, 2]), {"max_job_bytes": 8}),
        ("classification", Batch([[1]] * 3, [1, 2, 3]), {"max_classes": 2}),
        ("ranking", Batch([[1]], [[1, 2, 3]]), {"max_ranked_objects": 2}),
    ],
)
def test_limits(task, batch, limit):
    with pytest.raises(TooLarge):
        read_upload(batch, Schema(task), Limits(**limit))


def test_objects_arrays_and_a_matrix_are_the_same_samples():
    matrix = np.array([[1.0, 0.0], [2.5, 1.0]])
    expected, _ = read(matrix, features=("a", "b"))
    assert expected.x.values is matrix
    for x in ([[1, False], [2.5, True]], [{"B": 0, "a": 1}, {" a": 2.5, "b": 1}]):
        assert_same_samples(read(x, features=("a", "b"))[0], expected)


def test_labels_keep_their_type_and_case():
    def labels(y):
        return repr(read([[0]] * len(y), y, task="classification")[0].labels)

    assert labels([1.0, 1, 2]) == "(1, 2)"
    assert labels([True, False]) == "(True, False)"
    assert labels(["a", " a ", "A"]) == "('a', 'A')"


def test_declared_and_ignored_features_take_any_cell():
    x = [[3, 1, 0], [3.0, "n/a", 0], ["3", True, 0]]
    samples, _ = read(x, categorical=("x0",), ignore=("x1",))
    assert samples.x.levels == {0: ("3",), 1: ("1", "n/a", "true")}


def test_a_query_needs_only_the_features_in_use():
    blueprint, _ = learn([[1, 2, 3], [4, 5, 6]], ignore=("x1",))
    for x in ([[7, "any", 9]], [[7, 9]], np.array([[7.0, 8, 9]]), [{"X2": 9, "x0": 7, "z": []}]):
        assert read_query(Batch(x), blueprint, "regression", ()).x.values.tolist() == [[7, 9]]
    with pytest.raises(Invalid, match="Row 0 has 1 values; the model takes 3"):
        read_query(Batch([[7]]), blueprint, "regression", ())


def test_a_query_may_have_new_labels_of_the_right_type():
    blueprint = Blueprint.numeric(["x0"])
    query = read_query(Batch(TWO, [5, 1]), blueprint, "classification", (0, 1))
    assert query.labels == (5, 1)
    with pytest.raises(Invalid, match="labels are integers"):
        read_query(Batch(TWO, [True, False]), blueprint, "classification", (0, 1))
    ranked = read_query(Batch([[1]], [["a", "b"]]), blueprint, "ranking", ("b", "a"))
    assert (ranked.codes.tolist(), ranked.labels) == ([[1, 0]], ("b", "a"))


CELLS = st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(["a", "A ", ""])
ROWS = st.lists(CELLS, min_size=1, max_size=2) | st.dictionaries(st.sampled_from("aAb"), CELLS)
PAIRS = st.one_of(
    st.lists(item, min_size=2, max_size=2) for item in (CELLS, ROWS, st.lists(ROWS, max_size=2))
)


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(
    st.sampled_from(["regression", "classification", "ranking", "sequence"]),
    PAIRS,
    st.just([0, 1]) | PAIRS,
    st.none() | PAIRS,
)
def test_any_json_is_encoded_or_refused(task, x, y, weights):
    with suppress(Invalid):
        samples, schema = read(x, y, weights, task=task)
        blueprint, _ = learn_blueprint(samples, schema, LIMITS)
        assert np.isfinite(blueprint.encode(samples.x, "impute")[0]).all()


def test_importing_the_reader_leaves_pyarrow_alone():
    script = "import sys, statpredict.tables.reading, statpredict.tables.writing\n"
    script += "print('pyarrow' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], cwd=ROOT).strip() == b"False"
