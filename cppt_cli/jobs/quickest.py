"""The quickest form of a fitted model, of types or of spans, that does as the model does."""

from collections.abc import Callable
from pathlib import Path

from cppt_cli.errors import ExportRefused, InputError
from cppt_cli.monitor import Monitor

_LEAST_TEACHER_F1 = 0.8
# A student may differ from its teacher in a share of the edits that either makes, or else in a
# share of all the items.
_OF_EDITED, _OF_ALL = 0.2, 0.001
_REMEDY = "Give more records, or a --student that knows their language."


def quickest(
    fitted: Path,
    export: Callable[[Path, Path], object],
    distil: Callable[[Path, Path], str] | None,
    student: str,
    monitor: Monitor,
) -> Path:
    """`fitted`, or a new folder beside it.

    `export` and `distil` write a folder from another. `distil` says how close the student came.
    """
    best, name = fitted, "the torch model"
    try:
        export(fitted, in_int8 := fitted.with_name("int8"))
        best, name = in_int8, "the model in int8"
        if distil:
            monitor.say(f"Distilling it into {student}; --no-distill skips this.")
            closeness = distil(in_int8, small := fitted.with_name("student"))
            best, name = small, f"the student ({closeness})"
    except ExportRefused as refused:
        monitor.say(refused.cause[0].upper() + refused.cause[1:])
    except InputError as error:
        # A student that cannot be had is no reason to lose the fit.
        monitor.say(f"No student: {error}")
    except OSError as error:
        monitor.say(f"No export: {error.filename}: {error.strerror}.")
    monitor.say(f"Scoring with {name}.")
    return best


def check_teacher_f1(f1: float, measure: str) -> None:
    if f1 < _LEAST_TEACHER_F1:
        raise ExportRefused(
            f"the student was refused: against its teacher, its {measure} is {f1:.3f}, and "
            f"{_LEAST_TEACHER_F1} is needed.",
            remedy=_REMEDY,
        )


def check_edits(differing: int, edited: int, compared: int, items: str) -> None:
    """Refuses a student that would correct the `compared` items otherwise than its teacher."""
    if differing > max(_OF_EDITED * edited, _OF_ALL * compared):
        raise ExportRefused(
            f"the student was refused: on {compared:,} {items} {closeness(differing, edited)}.",
            remedy=_REMEDY,
        )


def closeness(differing: int, edited: int) -> str:
    return f"it differs from its teacher in {differing:,} of {edited:,} edits"
