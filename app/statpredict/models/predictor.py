"""What a family freezes into: an immutable value that predicts without scikit-learn."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import orjson
from pydantic import GetCoreSchemaHandler
from pydantic_core import CoreSchema, core_schema

from statpredict.core.arrays import Cube, Indices, Matrix, Vector, freeze
from statpredict.core.packing import adapter, read_fields, require
from statpredict.errors import Invalid
from statpredict.tables.encoding.columns import Columns
from statpredict.tables.table import Label

MOST_SHOWN_NUMBERS = 2_000_000
"""A parameter with more is shown as null, and so need not be worked out."""


@dataclass(frozen=True)
class Quadric:
    """Output k is zᵀ·quadratic[k]·z + linear[k]·z + constant[k], where z = x − center."""

    center: Vector
    quadratic: Cube | None
    linear: Matrix
    constant: Vector


@dataclass(frozen=True)
class Boxes:
    """The outputs are `outputs[b]` where low[b] < x ≤ high[b]; the boxes tile the space."""

    low: Matrix
    high: Matrix
    outputs: Matrix


class Predictor(ABC):
    """A frozen dataclass of arrays and JSON, packed under the `kind` given to its class."""

    _kinds: ClassVar[dict[str, type["Predictor"]]] = {}
    kind: ClassVar[str]

    def __init_subclass__(cls, kind: str | None = None) -> None:
        if kind is not None:
            cls.kind = kind
            cls._kinds[kind] = cls

    def __post_init__(self) -> None:
        self.check()
        freeze(self)

    @abstractmethod
    def check(self) -> None:
        """`require` all that the kernels rely on: the arrays may come from an imported file."""

    @property
    @abstractmethod
    def n_columns(self) -> int: ...

    @property
    @abstractmethod
    def n_outputs(self) -> int: ...

    @property
    @abstractmethod
    def row_cost(self) -> float:
        """Roughly the nanoseconds that one row takes, to tell small requests from large."""

    @property
    def reasons_a_row(self) -> int:
        """At most how many values `explain` gives for a row."""
        return self.n_columns

    @property
    def polynomial_degree(self) -> int | None:
        """The degree of the outputs as polynomials in x, if they are polynomials."""
        return None

    @abstractmethod
    def outputs(self, x: Matrix) -> Matrix:
        """For each row, ln p(class | x) up to a constant, or a regression's mean in one column."""

    @abstractmethod
    def parameters(self, columns: Columns) -> dict[str, Any]:
        """What was learned, in the user's units, as JSON values or arrays."""

    def explain(
        self, x: Matrix, columns: Columns, classes: Sequence[Label], contrast: "Contrast | None"
    ) -> list[dict[str, Any]]:
        """Each row's reasons. A regression has no classes and no contrast."""
        raise Invalid("This kind of model gives no explanations.")

    def geometry(self) -> Quadric | Boxes | None:
        """The outputs in a form that can be integrated exactly, where there is one."""
        return None

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        if cls is not Predictor:
            return handler(source)
        return core_schema.with_info_after_validator_function(
            cls._unpack,
            core_schema.tuple_schema([core_schema.str_schema(), core_schema.any_schema()]),
            serialization=core_schema.plain_serializer_function_ser_schema(
                cls._pack, info_arg=True
            ),
        )

    def _pack(self, info: Any) -> tuple[str, object]:
        return self.kind, adapter(type(self)).dump_python(self, mode="json", context=info.context)

    @classmethod
    def _unpack(cls, packed: tuple[str, object], info: Any) -> object:
        kind, fields = packed
        require(kind in cls._kinds, f"a known kind of predictor, not {kind!r}")
        return read_fields(cls._kinds[kind], orjson.dumps(fields), info.context)


@dataclass(frozen=True)
class Contrast:
    """For each row, the two classes whose log-odds, ln p(favoured) − ln p(other), is explained."""

    favoured: Indices
    other: Indices
