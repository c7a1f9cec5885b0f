"""One shape for every error."""

import logging
from http import HTTPStatus

from werkzeug.exceptions import HTTPException

from cbsqa.errors import InputError, SourceError, SourceUnavailableError
from cbsqa.text import tidy
from cbsqa.web.messages import Failure, Problem

_STATUSES = {InputError: 400, SourceUnavailableError: 503, SourceError: 502}
# Python renames statuses between versions; a client's code must not depend on that.
_CODES = {413: "too_large", 422: "unprocessable"}
_log = logging.getLogger("cbsqa")


def failure(status: int, message: str) -> Failure:
    return Failure(Problem(status, _CODES.get(status, HTTPStatus(status).name.lower()), tidy(message)))


def failure_of(error: Exception) -> Failure:
    if isinstance(error, HTTPException):
        return failure(error.code or 500, error.description or "")
    for kind, status in _STATUSES.items():
        if isinstance(error, kind):
            return failure(status, str(error))
    # The cause may name files on this machine, so only the operator reads it.
    _log.error("A request failed", exc_info=error)
    return failure(500, "The server failed; its log has the cause")
