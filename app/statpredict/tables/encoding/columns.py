"""What the columns of an encoded matrix stand for."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Columns:
    names: tuple[str, ...]
    """`age` for a numeric feature, `sex=male` for an indicator."""
    features: tuple[str, ...]
    """The feature that each column comes from."""
    blocks: tuple[tuple[int, int], ...] = ()
    """Each categorical feature's (start, stop). Every row has one 1 in a block, except that a
    feature of two categories has a single 0/1 column."""

    @classmethod
    def numbered(cls, width: int) -> "Columns":
        names = tuple(f"x{position}" for position in range(width))
        return cls(names, names)
