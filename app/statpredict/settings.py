"""The service's settings. Each is also an environment variable, such as STATPREDICT_PORT."""

from importlib.util import find_spec
from pathlib import Path

from platformdirs import user_data_path
from pydantic import Field, NonNegativeFloat, PositiveInt, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from statpredict.core.limits import MIB, Limits

ENV_PREFIX = "STATPREDICT_"


class Settings(Limits, BaseSettings):
    model_config = SettingsConfigDict(env_prefix=ENV_PREFIX, env_ignore_empty=True)

    host: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65535)
    data_dir: Path = Field(default_factory=lambda: user_data_path("statpredict", appauthor=False))
    workers: PositiveInt = 1

    api_key: str | None = Field(None, repr=False)
    predict_key: str | None = Field(None, repr=False)
    """A second key, which can only predict."""
    allowed_hosts: str = ""
    """Names besides loopback's that a server with no key answers to, separated by commas."""

    database_url: str | None = Field(None, repr=False)
    dask_address: str | None = None

    job_workers: PositiveInt | None = None
    """How many jobs each server process runs at once; by default its share of the cores."""
    job_idle_seconds: NonNegativeFloat = 60
    """How long an idle job worker keeps its memory."""
    drain_seconds: NonNegativeFloat = 20
    """How long a server that is told to stop waits for its requests, and then for its jobs."""
    model_cache_bytes: PositiveInt = 1024 * MIB

    @property
    def shares_database(self) -> bool:
        """Whether servers on other machines may hold the same sessions and models."""
        return (self.database_url or "").startswith("postgres")

    @property
    def limits(self) -> Limits:
        """The limits alone, which may be sent to workers as the keys may not."""
        return Limits(**{name: getattr(self, name) for name in Limits.model_fields})

    @field_validator("database_url")
    @classmethod
    def _check_database(cls, url: str | None) -> str | None:
        if url and url.startswith("postgres"):
            _require_extra("postgres", "psycopg")
        elif url and not url.startswith("sqlite:///"):
            raise ValueError("it should begin with postgresql:// or sqlite:///")
        return url

    @field_validator("dask_address")
    @classmethod
    def _check_dask(cls, address: str | None) -> str | None:
        if address:
            _require_extra("dask", "distributed")
        return address


def _require_extra(extra: str, module: str) -> None:
    if find_spec(module) is None:
        raise ValueError(
            f"it needs an extra; in statpredict's folder, run pip install '.[{extra}]'"
        )
