"""The service's settings. Each is also an environment variable, such as STATPREDICT_PORT."""

import re
from importlib.util import find_spec
from pathlib import Path
from typing import Self

from platformdirs import user_data_path
from pydantic import (
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic_settings import BaseSettings, SettingsConfigDict

from statpredict.core.capacity import available_memory
from statpredict.core.limits import MIB, Limits

ENV_PREFIX = "STATPREDICT_"
SHARED_FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"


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
    allowed_origins: str = ""
    """Web pages that may call the service, such as https://app.example, separated by commas."""
    root_path: str = ""
    """The path under which a proxy serves the service, such as /ml."""
    client_timeout_seconds: PositiveFloat = 15
    """The time for a request's head. A body, or the reading of a reply, may stall twice as long."""

    database_url: str | None = Field(None, repr=False)
    dask_address: str | None = None

    job_workers: PositiveInt | None = None
    """How many jobs each server process runs at once; by default its share of the cores."""
    job_idle_seconds: NonNegativeFloat = 60
    """How long an idle job worker keeps its memory."""
    drain_seconds: NonNegativeFloat = 20
    """How long a server that is told to stop waits for its requests, and then for its jobs."""
    model_cache_bytes: PositiveInt = 1024 * MIB
    memory_budget_bytes: PositiveInt = Field(
        default_factory=lambda known: available_memory() // 2 // known.get("workers", 1)
    )
    """The memory of all the requests that one server process is answering."""

    @property
    def shares_database(self) -> bool:
        """Whether servers on other machines may hold the same sessions and models."""
        return (self.database_url or "").startswith("postgres")

    @property
    def limits(self) -> Limits:
        """The limits alone, which may be sent to workers as the keys may not."""
        return Limits(**{name: getattr(self, name) for name in Limits.model_fields})

    @model_validator(mode="after")
    def _fit_defaults_to_memory(self) -> Self:
        shares = {"model_cache_bytes": 8 * self.workers}
        if self.dask_address is None:
            shares["max_job_bytes"] = 2
        for name in shares.keys() - self.model_fields_set:
            setattr(self, name, min(getattr(self, name), available_memory() // shares[name]))
        return self

    @field_validator("allowed_origins")
    @classmethod
    def _spell_origins(cls, listed: str) -> str:
        """As a browser does in its Origin header, and separated by spaces."""
        origins = [origin.rstrip("/") for origin in listed.lower().replace(",", " ").split()]
        if not all(re.fullmatch(r"\*|[a-z][\w+.-]*://[^/*?#]+", origin) for origin in origins):
            raise ValueError("each should be a scheme and a host, such as https://app.example")
        return " ".join(re.sub(r"^(http:.*):80$|^(https:.*):443$", r"\1\2", one) for one in origins)

    @field_validator("root_path")
    @classmethod
    def _spell_root_path(cls, path: str) -> str:
        path = f"/{path.strip('/')}".rstrip("/")
        if not re.fullmatch(r"(/[\w.~-]+)*", path, re.ASCII):
            raise ValueError("it should be a path, such as /ml")
        if re.fullmatch(r"/(v1|v2|static)(/.*)?|/docs|/health|/metrics", path):
            raise ValueError(f"the service has routes of its own at {path}")
        return path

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


def read_settings() -> Settings:
    """From the environment, for a command. A wrong one ends the command with one line."""
    try:
        return Settings()
    except ValidationError as error:
        first = error.errors()[0]  # Its input is left out, since it may hold a password.
        variable, cause = str(first["loc"][0]).upper(), first["msg"].removeprefix("Value error, ")
        raise SystemExit(f"{ENV_PREFIX}{variable} cannot be used: {cause}.") from None


def _require_extra(extra: str, module: str) -> None:
    if find_spec(module) is None:
        raise ValueError(
            f"it needs an extra; in statpredict's folder, run pip install '.[{extra}]'"
        )
