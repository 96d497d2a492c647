import pytest

from statpredict.plots.wording import (
    class_name,
    digits_to_tell_apart,
    label,
    number,
    percent,
    plural,
)


def test_long_labels_stay_apart_at_their_ends():
    first, second = (label("measurement " * 9 + end) for end in "ab")
    assert len(first) == 28
    assert first != second


def test_labels_are_spelled_as_in_json():
    assert [class_name(each) for each in (True, 1, "1")] == ["true", "class 1", "1"]


@pytest.mark.parametrize(
    ("value", "text"),
    [(2008, "2008"), (1.7e9 + 1, "1,700,000,001"), (-0.123456, "−0.1235"), (-0.0, "0")],
)
def test_number(value, text):
    assert number(value) == text


def test_close_numbers_get_the_digits_that_part_them():
    assert digits_to_tell_apart([1.00001, 1.00002, 1.00002]) == 6


def test_a_share_is_never_rounded_to_none_or_all():
    shares = [0, 1e-5, 0.25, 1 - 1e-5, 1]
    assert list(map(percent, shares)) == ["0%", "under 0.1%", "25%", "over 99.9%", "100%"]


def test_plural():
    assert [plural(n, "row") for n in (1, 2.5, 1234)] == ["1 row", "2.5 rows", "1,234 rows"]
