"""What the columns of an encoded matrix stand for, and the styles in which a family takes them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Style:
    """By default categories become indicators and gaps are filled, which suits every family."""

    codes: bool = False
    """A category is one column of codes, and a calendar part one column of numbers."""
    open_gaps: bool = False
    """A missing number stays NaN, provided that some were missing in training."""


@dataclass(frozen=True)
class Columns:
    names: tuple[str, ...]
    """`age` for a number, `sex=male` for an indicator, `sold (weekday)` for a derived number."""
    features: tuple[str, ...]
    """The feature that each column comes from."""
    blocks: tuple[tuple[int, int], ...] = ()
    """The (start, stop) of each set of indicators. Every row has one 1 in a block, except that
    two alternatives make a single 0/1 column."""
    cardinalities: tuple[int, ...] = ()
    """For each column, 0 for a number and k for the codes 0 to k − 1. Empty if none has codes."""

    @classmethod
    def numbered(cls, width: int) -> "Columns":
        names = tuple(f"x{position}" for position in range(width))
        return cls(names, names)
