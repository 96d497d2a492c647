"""Array types. One annotation tells mypy, Numba and the file format what an array holds."""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic_core import CoreSchema, core_schema


@dataclass(frozen=True)
class Layout:
    """A C-contiguous array's type and number of axes."""

    dtype: type[np.generic]
    ndim: int
    writable: bool = False

    def __get_pydantic_core_schema__(self, _source: object, _handler: object) -> CoreSchema:
        # In a packed value an array is the name of a tensor; the context holds the tensors.
        return core_schema.with_info_after_validator_function(
            self._fetch,
            core_schema.str_schema(),
            serialization=core_schema.plain_serializer_function_ser_schema(
                self._stash, info_arg=True
            ),
        )

    def _stash(self, array: NDArray[Any], info: Any) -> str:
        name = str(len(info.context))
        info.context[name] = np.ascontiguousarray(array, dtype=self.dtype)
        return name

    def _fetch(self, name: str, info: Any) -> NDArray[Any]:
        array: NDArray[Any] | None = info.context.get(name)
        if array is None or array.dtype != self.dtype or array.ndim != self.ndim:
            raise ValueError(f"expected a {self.ndim}-axis array of {self.dtype.__name__}")
        return array


Vector = Annotated[NDArray[np.float64], Layout(np.float64, 1)]
Matrix = Annotated[NDArray[np.float64], Layout(np.float64, 2)]
Cube = Annotated[NDArray[np.float64], Layout(np.float64, 3)]
Indices = Annotated[NDArray[np.int64], Layout(np.int64, 1)]
IndexMatrix = Annotated[NDArray[np.int64], Layout(np.int64, 2)]
Mask = Annotated[NDArray[np.bool_], Layout(np.bool_, 1)]

# For the arguments that a kernel writes to.
OutVector = Annotated[NDArray[np.float64], Layout(np.float64, 1, writable=True)]
OutMatrix = Annotated[NDArray[np.float64], Layout(np.float64, 2, writable=True)]
OutIndices = Annotated[NDArray[np.int64], Layout(np.int64, 1, writable=True)]
OutIndexMatrix = Annotated[NDArray[np.int64], Layout(np.int64, 2, writable=True)]


def freeze(value: object) -> None:
    """Make every array attribute of `value` read-only."""
    for attribute in vars(value).values():
        if isinstance(attribute, np.ndarray):
            attribute.flags.writeable = False
