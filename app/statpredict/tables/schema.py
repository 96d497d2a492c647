"""What a session declares about its table, and what it has learned from its samples."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from statpredict.errors import Invalid
from statpredict.tables.labels import listed, positions_of, require_distinct
from statpredict.tables.shapes import SHAPES, SampleShape, TaskName
from statpredict.tables.table import Label, Samples
from statpredict.tables.text import name_key, quoted, require_unicode

Kind = Literal["numeric", "categorical"]
Role = Literal["group", "time"]
Range = tuple[float | None, float | None]
LabelType = Literal["boolean", "integer", "string"]

LABEL_TYPES: dict[type, LabelType] = {bool: "boolean", int: "integer", str: "string"}
# A label at most this common, relative to its twin in another case, is taken for a slip.
SLIP_SHARE = 0.25


@dataclass(frozen=True)
class Slot:
    """How one feature's cells are to be read."""

    name: str
    kind: Kind | None = None
    """None until a cell has shown it."""
    verbatim: bool = False
    """Every cell is kept as text, numbers too: the feature is declared or ignored."""
    takes_codes: bool = True
    """Whether a number in JSON may stand for one of its categories."""

    @property
    def holds_text(self) -> bool:
        return self.verbatim or self.kind == "categorical"


@dataclass(frozen=True)
class Schema:
    task: TaskName
    features: tuple[str, ...] | None = None
    categorical: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    classes: tuple[Label, ...] | None = None
    positive: Label | None = None
    kinds: tuple[Kind | None, ...] = ()
    """What each feature's cells were sent as; empty before the first samples."""
    label_type: LabelType | None = None
    objects: tuple[Label, ...] = ()
    """What a ranking orders."""
    positional: bool = True
    """Whether rows may be arrays: not where objects named the features."""
    keyed: bool = False
    """Whether the first samples came with names, as objects or CSV, and so go out as objects."""
    id_column: str | None = None
    """The column that held the ids in a file of samples, and so holds them in later files."""
    coded: tuple[str, ...] = ()
    """The text features that have had numbers among their categories, such as `2` beside `3+`."""
    group: str | None = None
    """The feature whose rows are held out together."""
    time: str | None = None
    """The feature that orders the rows."""
    guesses: tuple[Role, ...] = ("group", "time")
    """Which of those two a fit looks for by itself, if they are not named."""
    text: tuple[str, ...] = ()
    """The features to read as free text."""
    range: Range | None = None
    """The least and the greatest value that a regression's target can take."""
    target: str | None = None
    """What `y` is called: as declared, or as the first file named it."""
    units: tuple[tuple[str, str], ...] = ()
    """Each column whose numbers a file wrote with a sign such as `%` or `$`, and that sign."""

    def __post_init__(self) -> None:
        require_unicode((*self.categorical, *self.text, *self.ignore), "the feature names")
        require_unicode([self.target or ""], "the target's name")
        categorical = set(map(name_key, self.categorical))
        if both := [name for name in self.text if name_key(name) in categorical]:
            raise Invalid(f"{listed(both)} cannot be in both `text` and `categorical`.")
        self._check_roles()
        if self.features is not None:
            object.__setattr__(self, "features", tuple(name.strip() for name in self.features))
            self._check_features(self.features)
        self._check_classes()
        declared = self.classes[0] if self.classes else self.positive
        if declared is not None:
            object.__setattr__(self, "label_type", LABEL_TYPES[type(declared)])
        if self.shape.ranked and self.classes:
            object.__setattr__(self, "objects", self.classes)

    @property
    def shape(self) -> SampleShape:
        return SHAPES[self.task]

    def slots(self) -> list[Slot]:
        names = self.features or ()
        verbatim = set(
            map(name_key, (*self.categorical, *self.text, *self.ignore, self.group or ""))
        )
        return [
            Slot(name, kind, name_key(name) in verbatim)
            for name, kind in zip(names, self.kinds or (None,) * len(names), strict=True)
        ]

    def ignored(self) -> set[str]:
        """The features that `ignore` names, as `features` spells them."""
        return self.named(self.ignore)

    def column_types(self) -> dict[str, Kind | None]:
        """Each feature's type; None while all of its cells have been missing."""
        declared = self.named((*self.categorical, *self.text))
        return {
            slot.name: "categorical" if slot.name in declared else slot.kind
            for slot in self.slots()
        }

    def named(self, names: Iterable[str]) -> set[str]:
        keys = set(map(name_key, names))
        return {name for name in self.features or () if name_key(name) in keys}

    def _check_features(self, features: Sequence[str]) -> None:
        require_unicode(features, "the feature names")
        if not features or not all(features):
            raise Invalid("There must be at least one feature, and each needs a name.")
        keys: set[str] = set()
        for name in features:
            if name_key(name) in keys:
                raise Invalid(
                    f"Feature {quoted(name)} is named twice; case and outer spaces do not count."
                )
            keys.add(name_key(name))
        for option, names in (
            ("categorical", self.categorical),
            ("text", self.text),
            ("ignore", self.ignore),
            *self._roles(),
        ):
            if unknown := [name for name in names if name_key(name) not in keys]:
                raise Invalid(
                    f"`{option}` names {listed(unknown)}, but the features are {listed(features)}."
                )
        if keys <= set(map(name_key, self.ignore)):
            raise Invalid("`ignore` names every feature, which leaves nothing to learn from.")

    def _roles(self) -> list[tuple[str, tuple[str]]]:
        roles = (("group", self.group), ("time", self.time))
        return [(role, (name,)) for role, name in roles if name is not None]

    def _check_roles(self) -> None:
        named = dict(self._roles())
        require_unicode((name for (name,) in named.values()), "the feature names")
        object.__setattr__(self, "guesses", tuple(one for one in self.guesses if one not in named))
        if len({name_key(name) for (name,) in named.values()}) < len(named):
            raise Invalid("`group` and `time` name the same feature; `time` is enough for it.")
        if self.range == (None, None):
            object.__setattr__(self, "range", None)
        if self.range is not None:
            if not self.shape.numeric:
                raise Invalid(f"`range` bounds a regression's target; a {self.task} has none.")
            low, high = self.range
            if low is not None and high is not None and low >= high:
                raise Invalid(f"`range` is [low, high], but {low:g} is not below {high:g}.")

    def _check_classes(self) -> None:
        if self.shape.numeric and self.classes is not None:
            raise Invalid("A regression has no `classes`.")
        if (self.shape.numeric or self.shape.ranked) and self.positive is not None:
            raise Invalid(f"A {self.task} has no `positive` class.")
        require_unicode(map(str, (*(self.classes or ()), self.positive)), "the classes")
        if self.classes is None:
            return
        if len(self.classes) < 2:
            raise Invalid("`classes` must name at least two.")
        try:
            require_distinct(self.classes)
        except ValueError as error:
            raise Invalid(f"The {error}.") from error
        if self.positive is not None:
            _require_positive(self.positive, self.classes)


def order_classes(schema: Schema, present: Iterable[Label]) -> tuple[Label, ...]:
    """A model's classes: those present, as declared or else sorted, with the positive one last."""
    if schema.shape.ranked:
        return schema.objects
    labels = set(present)
    if schema.classes is not None:
        ordered = [label for label in schema.classes if label in labels]
    else:
        ordered = sorted(labels, key=lambda label: (label == "+", label))
        if schema.positive is not None and len(ordered) > 1:
            _require_positive(schema.positive, ordered)
    return tuple(sorted(ordered, key=lambda label: label == schema.positive))


def check_label_case(samples: Samples, schema: Schema) -> None:
    """Refuse a rare label that differs from a common one by case alone, unless it is declared."""
    if samples.codes is None or schema.classes is not None or schema.shape.ranked:
        return
    weights = samples.weights[samples.row_owners]
    totals = np.bincount(samples.codes[:, 0], weights, len(samples.labels))
    commonest: dict[str, int] = {}
    for place in np.argsort(-totals).tolist():
        twin = commonest.setdefault(name_key(str(samples.labels[place])), place)
        if 0 < totals[place] <= SLIP_SHARE * totals[twin]:
            raise Invalid(
                f"The rare label {quoted(samples.labels[place])} differs from "
                f"{quoted(samples.labels[twin])} by case alone. Correct those samples, or name "
                "both in the session's `classes` if they are two classes."
            )


def _require_positive(positive: Label, classes: Sequence[Label]) -> None:
    if positions_of([positive], classes)[0] < 0:
        raise Invalid(f"`positive` is {quoted(positive)}, but the classes are {listed(classes)}.")
