"""One exception tree, raised by the service and raised again by the client."""

from typing import ClassVar


class StatpredictError(Exception):
    """A refusal whose message names the cause in the user's terms."""

    status: ClassVar[int] = 500


class Malformed(StatpredictError):
    """The body is not JSON."""

    status = 400


class Unauthorized(StatpredictError):
    """The key is missing or wrong."""

    status = 401


class Forbidden(StatpredictError):
    """The key, host or origin may not do this."""

    status = 403


class NotFound(StatpredictError):
    """Nothing has this name."""

    status = 404


class Conflict(StatpredictError):
    """The request is sound, but not in the present state."""

    status = 409


class TooLarge(StatpredictError):
    """The request is past a stated limit."""

    status = 413


class Invalid(StatpredictError):
    """The input is wrong."""

    status = 422


class Busy(StatpredictError):
    """The job queue is full; the same request may pass later."""

    status = 429


class Unavailable(StatpredictError):
    """The database or a worker is away; the same request may pass later."""

    status = 503
