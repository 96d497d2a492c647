"""Bytes that are put together from many parts, without holding up other threads."""

from contextlib import suppress
from io import BytesIO

_SMALL_BYTES = 2**22
_MAPPED_BYTES = 2**28  # More than the heap has free, so the allocator maps it apart.


class Buffer(BytesIO):
    """On the heap a `BytesIO` is copied whole as it grows, and holds the interpreter meanwhile.
    Memory that is mapped apart grows with no copy, so this one moves there once it is large."""

    def add(self, part: bytes | memoryview) -> None:
        if self.tell() <= _SMALL_BYTES < self.tell() + len(part):
            so_far = self.getvalue()
            with suppress(MemoryError):
                # Untouched zeros use no memory, and the block stays mapped when it is truncated.
                super().__init__(bytes(_MAPPED_BYTES))
            self.seek(0)
            self.truncate()
            self.write(so_far)
        self.write(part)
