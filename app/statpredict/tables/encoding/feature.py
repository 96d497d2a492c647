"""One feature of a model, and the columns that it becomes."""

from dataclasses import dataclass
from functools import cached_property

from statpredict.core.packing import require
from statpredict.tables.cells import LARGEST
from statpredict.tables.text import category_key

MISSING = ""
"""The category of a feature in which a blank is an answer of its own."""


@dataclass(frozen=True)
class Feature:
    name: str
    categories: tuple[str, ...] | None = None
    """Sorted, each in its commonest spelling; None for a numeric feature."""
    pool: tuple[str, ...] = ()
    """The rare categories. They share one column, which also takes new categories."""
    fill: float | str = 0.0
    """What stands in for a missing value: the training mean, or the commonest category."""
    had_missing: bool = False
    declared: bool = False
    """Whether the session lists it in `categorical`, so that numbers are its codes."""

    def __post_init__(self) -> None:
        if self.categories is None:
            require(not self.pool and not self.declared, "no categories in a numeric feature")
            require(not isinstance(self.fill, str) and abs(self.fill) <= LARGEST, "a finite fill")
        else:
            count = len(self.categories) + len(self.pool)
            require(len(self.codes) == count >= 2, "two or more categories, all distinct")
            require(self.fill in self.categories, "a fill that is one of the categories")

    @cached_property
    def codes(self) -> dict[str, int]:
        """Each category's place, by its key. The pool comes last."""
        categories = self.categories or ()
        own = {category_key(text): place for place, text in enumerate(categories)}
        return own | dict.fromkeys(map(category_key, self.pool), len(categories))

    @cached_property
    def column_names(self) -> tuple[str, ...]:
        if self.categories is None:
            return (self.name,)
        shown = [text or "(missing)" for text in self.categories]
        if self.pool:
            shown.append("(other)")
        elif len(shown) == 2:
            del shown[0]
        return tuple(f"{self.name}={text}" for text in shown)
