"""Our reading of large JSON, judged by Python's own `json` and `float`."""

import json
from contextlib import suppress
from decimal import Decimal

import numpy as np
import orjson
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from statpredict.errors import Malformed
from statpredict.tables.json import pieces
from statpredict.tables.json.body import Bulk, decode_json

PADDING = " " * 2048


def assert_same_bits(spellings):
    x = decode_json(f'{PADDING}{{"x": [[{",".join(spellings)}]]}}'.encode())["x"]
    expected = np.array([list(map(float, spellings))])
    np.testing.assert_array_equal(x.view(np.uint64), expected.view(np.uint64))


def test_floats_of_every_size_get_the_bits_that_python_gives():
    rng = np.random.default_rng(0)
    values = (rng.normal(size=20_000) * 10.0 ** rng.integers(-270, 270, 20_000)).tolist()
    for form in ("{!r}", "{:.18e}", "{:.3E}"):
        assert_same_bits(list(map(form.format, values)))
    for places in range(1, 19):
        assert_same_bits([f"{value:.{places}f}" for value in rng.normal(size=1000)])
    assert_same_bits([f"0.{'0' * zeros}{'7' * n}" for zeros in range(25) for n in range(1, 17)])
    assert_same_bits(["0", "-0.0", "0e5", "0.000" + "1" * 19, "1e23", str(2**53 - 1), "1.0"])


def test_numbers_at_and_beside_the_middle_of_two_floats():
    rng = np.random.default_rng(1)
    exact = rng.integers(2**52, 2**53, 5000) * 2.0 ** rng.integers(-2, 10, 5000)
    others = rng.random(5000) * 10.0 ** rng.integers(-250, 250, 5000)
    middles = [(Decimal(x) + Decimal(np.nextafter(x, np.inf))) / 2 for x in (*exact, *others)]
    assert_same_bits([f"{middle:.18e}" for middle in middles])
    assert_same_bits([f"{middle.normalize():e}" for middle in middles[:5000]])


def plain(document):
    if isinstance(document, dict) and hasattr(document.get("x"), "tolist"):
        return document | {"x": document["x"].tolist()}
    return document


def assert_read_as_by_python(text):
    body = (PADDING + text).encode()
    with suppress(orjson.JSONDecodeError):
        orjson.loads(body)
        assert plain(decode_json(body)) == json.loads(body)
        return
    with pytest.raises(Malformed):
        decode_json(body)


@pytest.mark.parametrize(
    "odd",
    [
        "01",
        "1.",
        ".5",
        "+1",
        "-",
        "1e",
        "1e+",
        "1e999",
        "1e-320",
        "NaN",
        "0x1",
        "1 2",
        "",
        "null",
        "true",
        "[1]",
        "[]",
        "1]",
        "1,2",
        "9007199254740993",
        "89014103211118510721",
        "-9223372036854775809",
        "0.12345678901234567890123",
        "18446744073709551617.0",
        "1e00000000001",
    ],
)
def test_an_odd_cell_is_left_to_the_general_reader(odd):
    assert_read_as_by_python(f'{{"x": [[1, 2], [3, {odd}]]}}')


@pytest.mark.parametrize(
    "text",
    [
        '{"x": [[1]], "x": [[2]]}',
        '{"a": {"x": [[1]]}, "b": "x", "c": "\\"x\\": [[2]]", "x": [[3]]}',
        '[{"x": [[1]]}]',
        '{"x": [[[1], [2]], [[3]]], "y": [1]}',
        '{"x": [[1]]1}',
        '["x": [[1]]]',
    ],
)
def test_only_the_outermost_x_is_a_matrix(text):
    assert_read_as_by_python(text)


@pytest.mark.parametrize(
    ("text", "is_array"),
    [
        ('{"in": [{"data": [1, 2]}, {"data": [3]}]}', True),
        ('{"data": [0], "in": [{"dat": [1], "data": [ [1], [2]]}]}', True),
        ('{"in": [{"data": [[[1]]]}]}', False),
        ('{"in": [{}, {"data": [1]}]}', False),
        ('{"out": [{"data": [1]}], "in": [{"data": [2]}]}', False),
        ('{"in": {"a": {"data": [1]}}}', False),
        ('{"in": [{"data": [1]}], "in": 2}', False),
    ],
)
def test_only_the_value_at_the_path_is_an_array(text, is_array):
    found = decode_json((PADDING + text).encode(), Bulk(("in", 0, "data"), (1, 2)))
    arrays = []
    written = json.dumps(found, default=lambda array: arrays.append(array) or array.tolist())
    assert json.loads(written) == json.loads(text)
    assert len(arrays) == is_array


numbers = st.integers(-99, 99) | st.floats(allow_nan=False, allow_infinity=False)
texts = st.text('x,:[]{}"\\é ', max_size=12)
rows = st.lists(st.lists(numbers, min_size=2, max_size=2), max_size=3)
values = st.recursive(
    st.none() | numbers | texts,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(texts, inner, max_size=4),
    max_leaves=10,
)
documents = values | st.fixed_dictionaries({"a": values, "x": rows | st.lists(rows), "z": values})


@settings(derandomize=True, deadline=None, max_examples=150)
@given(documents, st.sampled_from([None, 1]), st.randoms(use_true_random=True))
def test_pieces_of_any_document_and_of_its_damaged_copies(document, indent, random):
    text = json.dumps(document, indent=indent)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pieces, "PIECE_BYTES", 24)
        assert_read_as_by_python(text)
        for _ in range(30):
            at = random.randrange(len(text))
            damage = random.choice(["", *',:[]{}"1 '])
            assert_read_as_by_python(text[:at] + damage + text[at + random.randrange(2) :])


def test_a_body_cut_anywhere_is_refused():
    text = '{"a": {}, "x": [[-1.25e+2, 0.1234567890123 ], [3,4]] }'
    for end in range(1, len(text) + 1):
        assert_read_as_by_python(text[:end])
        assert_read_as_by_python(text[:end] + "}")


@pytest.mark.parametrize("row", ["[1, 2]", '{"é": 1}'])
def test_a_fault_far_into_a_body_is_placed(row):
    body = '{"x": [' + ",\n".join([row] * 50_000) + '],\n"y": [1, oops]}'
    with pytest.raises(Malformed, match=r"line 50001, column 10, at 'oops"):
        decode_json(body.encode())
