"""Failures that a user can act on. Each prints as one line."""


class CbsqaError(Exception):
    """The base of every error that cbsqa raises on purpose."""


class InputError(CbsqaError):
    """A question, option or file cannot be used as given."""


class ExpressionError(InputError):
    """An expression is malformed, or names something that the index lacks."""

    def __init__(self, message: str, position: int | None = None) -> None:
        super().__init__(message if position is None else f"{message} (at character {position + 1})")
        self.position = position


class IndexUnusableError(CbsqaError):
    """The index is missing, damaged or being written by another build."""


class SourceError(CbsqaError):
    """The data source refused a request or gave a reply that cannot be trusted."""


class SourceUnavailableError(SourceError):
    """The data source failed in a way that may pass."""

    def __init__(self, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class NotFoundError(SourceError):
    """The data source has no such table or resource."""
