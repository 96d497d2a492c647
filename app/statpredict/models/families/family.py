"""What a model family is given, and what it must supply."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Generic, TypeVar

import numpy as np

from statpredict.core.arrays import Indices, Mask, Matrix, Vector
from statpredict.models.families.options import FamilyOptions
from statpredict.models.predictor import Predictor
from statpredict.tables.encoding.columns import Columns
from statpredict.tables.table import Label

Chosen = TypeVar("Chosen", bound=FamilyOptions)


@dataclass(frozen=True)
class Design:
    """Encoded training rows: with positive weights, and every class present."""

    x: Matrix
    """All finite, unless the family has `native_gaps`."""
    y: Vector | Indices
    """A regression's targets, or indices into `classes`."""
    weights: Vector
    """Weight 2 is the row given twice; N is their sum."""
    classes: tuple[Label, ...]
    """Empty for a regression."""
    columns: Columns
    groups: Indices | None = None
    """Set where an option is "auto". Rows that must be held out together share a number, and the
    numbers are a seeded shuffle that does not depend on the order of rows."""
    losses: Callable[[Matrix, Indices], Vector] | None = None
    """The session's loss on each of some rows, given outputs for them."""
    scores: Callable[[Matrix, Indices], Vector] | None = None
    """Like `losses`, but a proper score, where the loss is not one itself."""
    times: Indices | None = None
    """Set with `groups` where the rows are ordered in time: each one's rank, which rows of one
    instant share. Rows that are held out must then be later than those that are fitted."""

    @cached_property
    def class_shares(self) -> Vector:
        totals = np.bincount(self.y.astype(np.int64), self.weights, len(self.classes))
        return np.asarray(totals / totals.sum(), dtype=np.float64)

    @cached_property
    def latest(self) -> Mask | None:
        """About the last fifth of the rows, in whole instants, if they span more than one."""
        if self.times is None or np.ptp(self.times) == 0:
            return None
        last_early = min(np.quantile(self.times, 0.8, method="lower"), self.times.max() - 1)
        return np.asarray(self.times > last_early)

    def take(self, rows: Indices) -> "Design":
        """Some of the rows, for a member of a `BaggedFamily`. A class may be absent from them."""
        return replace(
            self,
            x=self.x[rows],
            y=self.y[rows],
            weights=self.weights[rows],
            groups=None if self.groups is None else self.groups[rows],
            times=None if self.times is None else self.times[rows],
            losses=None,
            scores=None,
        )


@dataclass(frozen=True)
class Size:
    """The shape of a fit, known before any row is encoded."""

    rows: int
    columns: int
    outputs: int
    fits: int = 1
    """How many separate models of the family the task makes of it."""


@dataclass(frozen=True)
class Fitted(Generic[Chosen]):
    predictor: Predictor
    options: Chosen
    """Every option as resolved."""
    notes: tuple[str, ...] = ()
    priors: Vector | None = None
    """The class priors that the outputs assume, where they are not the design's shares."""


@dataclass(frozen=True)
class Tags:
    """What a family can do. Callers read these, and never test which family they have."""

    regression: bool = True
    """It predicts numbers as well as classes."""
    weights_count_copies: bool = True
    """A row of weight 2 gives the same fit as that row sent twice."""
    native_categories: bool = False
    """It takes a category as one column of codes, which `Columns.cardinalities` marks."""
    native_gaps: bool = False
    """It takes NaN for a missing number, in the columns that had gaps in training."""
    pictures: tuple[str, ...] = ()
    """The pictures that it has besides those of its task."""


class Family(ABC, Generic[Chosen]):
    """A kind of model: its options, how it is fitted, and what that costs."""

    options_type: type[Chosen]
    title: ClassVar[str]
    """Its name as a heading, such as "Linear"."""
    noun: ClassVar[str]
    """Its name in a sentence, such as "a linear model"."""
    tags: ClassVar[Tags] = Tags()
    form_options: ClassVar[tuple[str, ...]] = ()
    """The options that change which functions it can fit, and so are named with it."""
    fitting_modules: ClassVar[tuple[str, ...]] = ()
    """Modules that it imports only within a fit, so that the server does not load their kernels."""

    @property
    def kind(self) -> str:
        return self.defaults.kind

    @property
    def defaults(self) -> Chosen:
        return self.options_type.model_validate({})

    def in_words(self, options: Chosen) -> str:
        """Such as "a linear model with degree 2"."""
        forms = options.model_dump(include=set(self.form_options), exclude_defaults=True)
        return self.noun + "".join(f" with {name} {value!r}" for name, value in forms.items())

    def default_candidates(self, size: Size) -> list[Chosen]:
        """What to try on samples of this size when no model is named, simplest first."""
        return [self.defaults]

    def unregularised(self, options: Chosen) -> Chosen | None:
        """The options whose fit on endless samples is the best model of this form.

        None for a nonparametric family, whose form grows with the samples.
        """
        return None

    def loss_minimiser(self, options: Chosen, n_classes: int) -> FamilyOptions | None:
        """Options that seek the least loss itself among the same boundaries, if there are any.

        A likelihood that the data do not follow can prefer a boundary far from that one.
        """
        return None

    @abstractmethod
    def fit(self, design: Design, options: Chosen) -> Fitted[Chosen]:
        """Fit one of `candidates`, or options that hold no "auto"."""

    @abstractmethod
    def memory(self, size: Size, options: Chosen) -> float:
        """An estimate of a fit's peak, in bytes."""

    def model_bytes(self, size: Size, options: Chosen) -> float:
        """An estimate of what a fit leaves behind."""
        return 32.0 * size.outputs * self.expanded_columns(size.columns, options)

    def expanded_columns(self, columns: int, options: Chosen) -> int:
        """The number of columns that the family makes of the encoded ones."""
        return columns

    def candidates(self, design: Design, options: Chosen) -> list[Chosen]:
        """The values of "auto" options to cross-validate, simplest model first.

        A family that chooses by itself, within `fit`, leaves them as they are.
        """
        return [options]

    def sweep(self, design: Design, candidates: Sequence[Chosen], x: Matrix) -> Iterator[Matrix]:
        """Each candidate's outputs at `x`. Families override this to share work among them."""
        for options in candidates:
            yield self.fit(design, options).predictor.outputs(x)
