"""The stated limits, which are checked before the work starts."""

from collections.abc import Iterable

from pydantic import BaseModel, PositiveFloat, PositiveInt

from statpredict.core.budget import MIB as MIB
from statpredict.core.budget import charge, too_much_memory
from statpredict.errors import TooLarge


class Limits(BaseModel):
    max_body_bytes: PositiveInt = 256 * MIB
    max_columns: PositiveInt = 10_000
    max_classes: PositiveInt = 1_000
    max_ranked_objects: PositiveInt = 50
    max_name_length: PositiveInt = 1_000
    max_queued_jobs: PositiveInt = 64
    max_job_bytes: PositiveInt = 4096 * MIB
    max_job_seconds: PositiveFloat = 900

    def check_columns(self, count: int, cause: str) -> None:
        if count > self.max_columns:
            shown = f"{count:,}" if count < 10**15 else "more than 10^15"
            raise TooLarge(f"{cause} gives {shown} columns; the limit is {self.max_columns:,}.")

    def check_classes(self, count: int) -> None:
        if count > self.max_classes:
            raise TooLarge(
                f"There are {count:,} classes; the limit is {self.max_classes:,}. "
                "To predict a quantity, use the task 'regression'."
            )

    def check_ranked_objects(self, count: int) -> None:
        if count > self.max_ranked_objects:
            raise TooLarge(
                f"The rankings have {count:,} objects; the limit is {self.max_ranked_objects:,}."
            )

    def check_names(self, names: Iterable[object], what: str) -> None:
        """Names and labels are repeated in replies, once a row."""
        longest = max(map(str, names), key=len, default="")
        if len(longest) > self.max_name_length:
            raise TooLarge(
                f"The {what} that starts with {longest[:30]!r} has {len(longest):,} characters; "
                f"the limit is {self.max_name_length:,}."
            )

    def check_memory(self, n_bytes: float, work: str) -> None:
        """Call this before allocating. Within a request the calls add up, and may wait."""
        if n_bytes > self.max_job_bytes:
            raise too_much_memory(work, n_bytes, self.max_job_bytes)
        charge(n_bytes, work)
