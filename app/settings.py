"""The service's settings. Each is also an environment variable, such as STATPREDICT_PORT."""

from pathlib import Path

from platformdirs import user_data_path
from pydantic import Field, NonNegativeFloat, PositiveInt
from pydantic_settings import BaseSettings, SettingsConfigDict

from app.core.limits import MIB, Limits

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
    """How many tasks each server process runs at once; by default its share of the cores."""
    job_idle_seconds: NonNegativeFloat = 60
    """How long an idle job worker keeps its memory."""
    drain_seconds: NonNegativeFloat = 20
    """How long a server that is told to stop waits for its requests, and then for its jobs."""
    model_cache_bytes: PositiveInt = 1024 * MIB

    @property
    def limits(self) -> Limits:
        """The limits alone, which may be sent to workers as the keys may not."""
        return Limits(**{name: getattr(self, name) for name in Limits.model_fields})
