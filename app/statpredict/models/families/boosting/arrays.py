"""The narrow array types that keep a forest, and the rows that it is grown on, in the cache."""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from statpredict.core.arrays import Layout

Bytes = Annotated[NDArray[np.uint8], Layout(np.uint8, 2)]
Words = Annotated[NDArray[np.uint64], Layout(np.uint64, 1)]
Shorts = Annotated[NDArray[np.uint16], Layout(np.uint16, 1)]
Slots = Annotated[NDArray[np.uint32], Layout(np.uint32, 1)]
Ints = Annotated[NDArray[np.int32], Layout(np.int32, 1)]
Children = Annotated[NDArray[np.int16], Layout(np.int16, 2)]
Singles = Annotated[NDArray[np.float32], Layout(np.float32, 1)]
SingleMatrix = Annotated[NDArray[np.float32], Layout(np.float32, 2)]

OutBytes = Annotated[NDArray[np.uint8], Layout(np.uint8, 2, writable=True)]
OutWords = Annotated[NDArray[np.uint64], Layout(np.uint64, 1, writable=True)]
OutShorts = Annotated[NDArray[np.uint16], Layout(np.uint16, 1, writable=True)]
OutRows = Annotated[NDArray[np.uint32], Layout(np.uint32, 1, writable=True)]
OutSlots = OutRows
OutChildren = Annotated[NDArray[np.int16], Layout(np.int16, 2, writable=True)]
