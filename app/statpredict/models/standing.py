"""How a new version compared with the promoted one, as it is stored with the new version."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Standing:
    """On the samples that the promoted version never saw, each held out from the new one."""

    promoted: str
    verdict: Literal["better", "worse", "tie"] | None = None
    """Null if there was nothing to compare them on."""
    n_samples: int = 0
    loss: float | None = None
    promoted_loss: float | None = None
    difference: float | None = None
    """`loss` − `promoted_loss`, so below zero favours the new version."""
    standard_error: float | None = None
