"""Numbers that say how they were found and how far off they can be."""

import sys
from dataclasses import dataclass
from typing import Literal

from statpredict.core.arrays import Matrix
from statpredict.errors import Invalid

Method = Literal["closed_form", "quadrature", "sampling"]

EPSILON = sys.float_info.epsilon


@dataclass(frozen=True)
class Estimate:
    value: float
    error: float
    """Bounds the gap to the true value; for sampling, with 99.9% confidence."""
    method: Method


@dataclass(frozen=True)
class Rates:
    """How often a rule gives each answer."""

    matrix: Matrix
    """P(prediction | source), with a row for each class or component."""
    error: float
    """Bounds the effect of the matrix's errors on the loss."""
    method: Method


def overflow() -> Invalid:
    return Invalid("The model's answers overflow on this distribution; check the features' units.")
