"""Logs as one JSON object a line, or as plain lines at a terminal. They hold no sample values."""

import logging
import traceback
from datetime import UTC, datetime
from typing import Any

import orjson


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return orjson.dumps(self.fields(record), str).decode()

    def fields(self, record: logging.LogRecord) -> dict[str, Any]:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "pid": record.process,
            "message": record.getMessage().strip(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info and (error := record.exc_info[1]):
            # An exception's message may quote a sample, so only its type and places are kept.
            frames = traceback.extract_tb(error.__traceback__)
            line["error"] = type(error).__name__
            line["traceback"] = [f"{one.filename}:{one.lineno} {one.name}" for one in frames]
        return line


class PlainFormatter(JsonFormatter):
    def format(self, record: logging.LogRecord) -> str:
        fields = self.fields(record)
        time, _, _, message = map(fields.pop, ("time", "level", "pid", "message"))
        places = fields.pop("traceback", [])
        # Through repr, an address cannot send the terminal an escape sequence.
        details = [f"{name}={value!r}" for name, value in fields.items()]
        return "\n  ".join([" ".join([f"{time.astimezone():%X}", message, *details]), *places])


def log_config(at_terminal: bool) -> dict[str, Any]:
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"lines": {"()": PlainFormatter if at_terminal else JsonFormatter}},
        "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "lines"}},
        "root": {"handlers": ["stderr"], "level": "WARNING"},
        "loggers": {
            "statpredict": {"level": "INFO"},
            # At a terminal, the greeting stands in for uvicorn's account of its start.
            "uvicorn.error": {"level": "WARNING" if at_terminal else "INFO"},
        },
    }
