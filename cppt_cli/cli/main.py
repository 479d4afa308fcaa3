"""The `cppt` command: finds the subcommand, and turns every failure into an exit code."""

import os
import signal
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from types import FrameType
from typing import NoReturn

import click

from cppt_cli import __version__
from cppt_cli.cli.lazy import LazyGroup
from cppt_cli.collector import collecting_rarely
from cppt_cli.errors import CpptError
from cppt_cli.terminal import Reporter, plain

_LAID_OUT = (click.exceptions.NoArgsIsHelpError, click.MissingParameter)
"""Errors of several lines, which quote no argument."""

# The summaries live here so that `cppt --help` imports no command.
COMMANDS = {
    "Repair labels": {
        "correct": "Fix wrong labels and write the same records.",
        "review": "Make a page for checking the most doubtful records.",
        "diff": "Show the edits in corrected records.",
        "undo": "Take edits back, all or some.",
    },
    "Inspect and convert data": {
        "check": "Gate a dataset in CI: report findings, fail past a limit.",
        "score": "Add scores and a suspicion to each record.",
        "eval": "Measure predictions or a model against gold labels.",
        "convert": "Convert between CoNLL, CSV, JSON exports and record shapes.",
    },
    "Make and use models": {
        "train": "Fit a model on labelled records and save it.",
        "predict": "Type mentions, or mark spans in text, with a model.",
        "export-onnx": "Export a model for fast scoring without torch.",
        "extract": "Train or run an extractor of entities or relations.",
        "label": "Ask an LLM for each mention's types.",
    },
    "Compare datasets": {
        "bias": "Measure and mitigate annotation bias across datasets.",
    },
}


@click.group(
    cls=LazyGroup,
    package="cppt_cli.cli",
    sections=COMMANDS,
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, prog_name="cppt", message="%(prog)s %(version)s")
def cli() -> None:
    """Find and fix wrong labels in entity-typing and NER data.

    \b
    Example:
      cat train.jsonl | cppt correct --eps 0.2 > fixed.jsonl
    """


def run(args: Sequence[str]) -> int:
    """Run a command line and return its exit code."""
    try:
        # Not `cli.main`, which would turn Ctrl-C and a closed pipe into exit code 1.
        with cli.make_context("cppt", list(args)) as context:
            cli.invoke(context)
        sys.stdout.flush()
    except click.exceptions.Exit as done:
        return done.exit_code
    except click.ClickException as error:
        if isinstance(error, click.UsageError) and not isinstance(error, _LAID_OUT):
            # The message may quote an argument, which could forge a line of a CI's log.
            error = click.UsageError(plain(error.format_message()), error.ctx)
        with suppress(OSError):
            error.show()
        return 2
    except BrokenPipeError:
        # Messages never raise it, so it is the reader of the data that has seen enough.
        return 0
    except KeyboardInterrupt, click.Abort:
        return 128 + signal.SIGINT
    except Exception as error:
        if os.environ.get("CPPT_DEBUG") == "1":
            import traceback

            Reporter().say(traceback.format_exc().rstrip())
        Reporter().say(plain(_describe(error)))
        return error.exit_code if isinstance(error, CpptError) else 3
    return 0


def _describe(error: Exception) -> str:
    if isinstance(error, CpptError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename or 'cppt'}: {error.strerror}."
    if isinstance(error, MemoryError):
        return "cppt: out of memory."
    cause = str(error).strip().partition("\n")[0].rstrip(".")
    return f"cppt: unexpected {type(error).__name__}: {cause}. CPPT_DEBUG=1 shows the traceback."


class _Terminated(SystemExit):
    pass


def _terminate(number: int, frame: FrameType | None) -> NoReturn:
    """Unwind, so that temporary files are removed."""
    raise _Terminated(128 + number)


def main() -> NoReturn:
    for name in ("SIGTERM", "SIGHUP"):
        # Windows has no SIGHUP, and nohup has asked for it to be ignored.
        if (number := getattr(signal, name, None)) and signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, _terminate)
    try:
        code = collecting_rarely(lambda: run(sys.argv[1:]))
    except _Terminated as terminated:
        code = terminated.args[0]
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            # Python flushes again as it exits, and would complain and change the exit code.
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    if code > 128 and any(not thread.daemon for thread in threading.enumerate()[1:]):
        # A second signal has cut short the wait for these threads, and Python would wait again.
        os._exit(code)
    sys.exit(code)
