"""The errors that a user can act on. Anything else is a bug."""


class RidgeError(Exception):
    """What went wrong and, in `hint`, the way out."""

    exit_code = 1

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message, hint)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message}\nhint: {self.hint}" if self.hint else self.message


class DataError(RidgeError):
    """The data, a model or a file cannot be used."""


class UsageError(RidgeError, ValueError):
    """An option is out of range, or contradicts another."""

    exit_code = 2
