"""Options that say how a model is fitted, and where scores come from."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import reduce, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cppt_cli.cli.options import COUNT, SEED, Command
from cppt_cli.formats.files import read_records, spooled
from cppt_cli.models.settings import PRESETS, Settings
from cppt_cli.records.inventory import read_types
from cppt_cli.records.record import Record
from cppt_cli.records.stream import ReadOptions

if TYPE_CHECKING:
    from cppt_cli.jobs.scores import Source

FOLDER = click.Path(file_okay=False, path_type=Path)


def _count_or_all(least: int) -> Callable[[click.Context, click.Parameter, str | None], int | None]:
    def parse(context: click.Context, option: click.Parameter, value: str | None) -> int | None:
        count = click.IntRange(min=least)
        return None if value is None else 0 if value == "all" else count(value, option, context)

    return parse


device_option = click.option(
    "--device",
    type=click.Choice(["auto", "cpu", "cuda", "mps"]),
    default="auto",
    show_default=True,
    help="Where the model runs.",
)
model_option = click.option(
    "--model", type=FOLDER, metavar="DIR", help="Use this saved model, and fit none."
)
student_option = click.option(
    "--student",
    metavar="NAME|DIR",
    default=Settings.student,
    show_default=True,
    help="The small encoder that --distill trains.",
)
trusted_option = click.option(
    "--trusted",
    type=click.Path(dir_okay=False),
    metavar="FILE",
    multiple=True,
    help="Records that a person has checked. They come out as checked, and teach the rest. "
    "Repeatable.",
)

FIT_OPTIONS: dict[str, dict[str, Any]] = {
    "backbone": {
        "metavar": "NAME|DIR",
        "help": f"The Hugging Face encoder to start from.  [default: {Settings.backbone}]",
    },
    "types": {"metavar": "FILE", "help": "The types, one a line, with their words after ' = '."},
    "preset": {"type": click.Choice(list(PRESETS)), "help": "The paper's settings for a dataset."},
    "layers": {
        "metavar": "N|all",
        "callback": _count_or_all(1),
        "help": "Top layers of a typing model to train.  [default: 4 on a CPU, all on a GPU]",
    },
    "epochs": {"type": COUNT, "metavar": "N", "help": "The most epochs.  [default: by size]"},
    "batch_size": {
        "type": COUNT,
        "metavar": "N",
        "help": "Examples a step.  [default: by model, size and device]",
    },
    "learning_rate": {
        "type": click.FloatRange(min=0, min_open=True),
        "metavar": "RATE",
        "help": "At the start; it falls to 0.  [default: by model and layers]",
    },
    "gamma": {
        "type": click.FloatRange(0, 1),
        "metavar": "G",
        "help": "How much a typing model still learns from doubtful labels.  [default: 0.1]",
    },
    "context": {
        "type": COUNT,
        "metavar": "N",
        "help": "Words that a typing model reads on each side of a mention.  "
        "[default: 12, of which it tunes on 10 tokens]",
    },
    "sample": {
        "metavar": "N|all",
        "callback": _count_or_all(100),
        "help": "Fit on at most N mentions.  [default: by model and device]",
    },
    "seed": {"type": SEED, "metavar": "N", "help": "Seeds all that is random.  [default: 0]"},
    "cache": {"metavar": "DIR", "help": "Keep the encoder's work here for fits on the same text."},
}


def fit_options(command: Command) -> Command:
    """The command receives `settings: Settings`."""

    @wraps(command)
    def with_settings(*args: Any, device: str, **rest: Any) -> Any:
        given = {name: rest.pop(name) for name in FIT_OPTIONS}
        if rest.get("model") and (flag := _shaping_option()):
            raise click.UsageError(f"{flag} shapes a new fit, and --model makes none. Drop one.")
        given["types"] = given["types"] and read_types(given["types"])
        return command(*args, settings=Settings.of(device=device, **given), **rest)

    options = [click.option(_flag(name), **spec) for name, spec in FIT_OPTIONS.items()]
    return reduce(lambda inner, option: option(inner), options[::-1], device_option(with_settings))


def _shaping_option() -> str | None:
    """The first option given that only a fit can obey. A preset also sets --eps."""
    given = click.get_current_context().params
    names = (name for name in FIT_OPTIONS if name != "preset" and given[name] is not None)
    return next(map(_flag, names), None)


def source_options(command: Command) -> Command:
    """Goes below `input_options`. The command receives `source: Source`."""

    @click.option(
        "--only",
        type=click.Choice(["types", "spans"]),
        help="Change only the types of the given spans, or only where spans stand.",
    )
    @model_option
    @click.option("--save-model", type=FOLDER, metavar="DIR", help="Keep the model that is fitted.")
    @click.option(
        "--distill/--no-distill",
        default=None,
        help="Score faster, with a small copy of the fit.  [default: for very large inputs on a "
        "CPU, if its edits match]",
    )
    @student_option
    @trusted_option
    @fit_options
    @wraps(command)
    def with_source(
        *args: Any,
        model: Path | None,
        save_model: Path | None,
        trusted: tuple[str, ...],
        only: Any,
        settings: Settings,
        distill: bool | None,
        student: str,
        **rest: Any,
    ) -> Any:
        if model and distill:
            raise click.UsageError("--distill shapes a new fit. Use `cppt export-onnx --distill`.")
        settings = replace(settings, distill=distill, student=student)
        source = source_without_fit(model, trusted, settings.device, rest["read"])
        source = replace(source, settings=settings, save_model=save_model, fit=True)
        source = replace(source, only=only, refit=_shaping_option())
        return command(*args, source=source, **rest)

    return with_source


def source_without_fit(
    model: Path | None, trusted: tuple[str, ...], device: str, read: ReadOptions
) -> Source:
    from cppt_cli.jobs.scores import Source
    from cppt_cli.records.trusted import TrustedFile

    kept = replace(read, on_error="keep")
    files = [TrustedFile(path, list(read_records([path], kept))) for path in dict.fromkeys(trusted)]
    return Source(model, Settings(device=device), trusted=files, fit=False)


def records_for(
    source: Source, files: tuple[str, ...], read: ReadOptions
) -> AbstractContextManager[Iterable[Record]]:
    return spooled(files, read) if source.reads_twice else nullcontext(read_records(files, read))


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"
