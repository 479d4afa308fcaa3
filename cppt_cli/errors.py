"""What can go wrong, with the exit code that the command line gives it."""


class CpptError(Exception):
    """A failure that is not the user's doing. The message is complete: no traceback is shown."""

    exit_code = 3


class InputError(CpptError):
    """Bad usage or bad input. The message gives the place, the cause and the remedy."""

    exit_code = 2
