"""The base of everything that a user writes as JSON options."""

from pydantic import BaseModel, ConfigDict


class Spec(BaseModel):
    """Immutable and strict: an unknown field or a value of the wrong type never passes."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        strict=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
    )
