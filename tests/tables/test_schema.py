import pytest

from statpredict.core.packing import pack, unpack
from statpredict.errors import Invalid
from statpredict.tables.schema import Schema, check_label_case, order_classes
from tests.tables.tabular import read


@pytest.mark.parametrize(
    ("task", "declared", "cause"),
    [
        ("regression", {"features": ("age", "Age ")}, "'Age' is named twice"),
        ("regression", {"features": ()}, "at least one feature"),
        ("regression", {"features": ("a",), "ignore": ("b",)}, "`ignore` names 'b'"),
        ("regression", {"features": ("a",), "ignore": ("A",)}, "names every feature"),
        ("regression", {"features": ("a",), "categorical": ("b",)}, "`categorical` names 'b'"),
        ("regression", {"classes": (0, 1)}, "no `classes`"),
        ("ranking", {"positive": "a"}, "no `positive`"),
        ("classification", {"classes": ("a",)}, "at least two"),
        ("classification", {"classes": ("a", "a")}, "must differ"),
        ("classification", {"classes": ("a", 1)}, "one type"),
        ("classification", {"classes": (0, 1), "positive": True}, "`positive` is true"),
    ],
)
def test_contradictions_are_refused(task, declared, cause):
    with pytest.raises(Invalid, match=cause):
        Schema(task, **declared)


def test_declared_names_are_checked_against_the_first_samples():
    with pytest.raises(Invalid, match="`ignore` names 'nmae'"):
        read([{"name": "a", "age": 1}], ignore=("nmae",))


def test_column_types_survive_packing():
    x = [{"a": 1, "b": "u", "c": None, "d": 7}]
    _, schema = read(x, [True], task="classification", categorical=("D",))
    assert unpack(pack(schema), Schema) == schema
    assert list(schema.column_types().values()) == ["numeric", "categorical", None, "categorical"]


@pytest.mark.parametrize(
    ("declared", "present", "expected"),
    [
        ({}, [10, 2, 7], (2, 7, 10)),
        ({}, ["+", "-"], ("-", "+")),
        ({"positive": "bad"}, ["bad", "good"], ("good", "bad")),
        ({"classes": ("z", "m", "a")}, ["a", "z"], ("z", "a")),
        ({"classes": ("+", "-")}, ["-", "+"], ("+", "-")),
        ({"classes": (1, 0), "positive": 1}, [0, 1], (0, 1)),
    ],
)
def test_class_order(declared, present, expected):
    assert order_classes(Schema("classification", **declared), present) == expected


def test_a_positive_class_that_no_sample_has_is_refused():
    with pytest.raises(Invalid, match="'yes', but the classes are 'No', 'Yes'"):
        order_classes(Schema("classification", positive="yes"), ["No", "Yes"])


def test_only_a_rare_undeclared_twin_is_a_slip():
    def check(y, **declared):
        check_label_case(*read([[0]] * len(y), y, task="classification", **declared))

    check(["a"] * 5 + ["A"] * 4)
    check(["yes"] * 9 + ["Yes"], classes=("yes", "Yes"))
    with pytest.raises(Invalid, match="'Yes' differs from 'yes'"):
        check(["yes"] * 9 + ["Yes", "no"])
