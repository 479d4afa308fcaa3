"""What can go wrong, with the exit code that the command line gives it."""


class CpptError(Exception):
    """A failure that is not the user's doing. The message is complete: no traceback is shown."""

    exit_code = 3


class InputError(CpptError):
    """Bad usage or bad input. The message gives the place, the cause and the remedy."""

    exit_code = 2


class ExportRefused(CpptError):
    """An export or a student does not score like the model that it came from."""

    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(f"{cause} {remedy}")
        self.cause = cause
