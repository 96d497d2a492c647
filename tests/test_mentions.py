"""Finding the options that a message names."""

import pytest

from statpredict.mentions import respelled


def spell(mention):
    return None if mention.name in ("Accept", "other") else f"<{mention.name}|{mention.value}>"


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("List it in the session's `ignore`.", "List it in <ignore|None>."),
        ("Set the session's `time` to null.", "Set <time|null>."),
        ("Add `?decimal=,` or `other`.", "Add <decimal|,> or `other`."),
        ('Send "unknown": "impute" now.', "Send <unknown|impute> now."),
        ("As in `Content-Type: text/csv; charset=utf-16`.", "As in <charset|utf-16>."),
        (
            "model.k should be 1. seed is required.",
            "<model.k|None> should be 1. <seed|None> is required.",
        ),
        ("It is not CSV. Send `Accept: text/csv`. Or stop.", "It is not CSV. Or stop."),
        (
            "Row 3 has 'a `ignore` b' for the model's `x`.",
            "Row 3 has 'a `ignore` b' for the model's <x|None>.",
        ),
    ],
)
def test_options_are_respelled_and_users_text_is_not(message, expected):
    assert respelled(message, spell) == expected
