"""`cppt eval`: measure labels against gold ones."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import click

from cppt_cli.cli.model_options import device_option, model_option
from cppt_cli.cli.options import input_options, quiet_option
from cppt_cli.errors import InputError
from cppt_cli.records.exact_json import dump_line
from cppt_cli.records.output import open_output
from cppt_cli.records.source import STDIN, display_name
from cppt_cli.records.stream import ReadOptions, read_records
from cppt_cli.report.evaluation import show_evaluation
from cppt_cli.report.terminal import Reporter

Labels = Mapping[str, Sequence[Collection[str]]]


@click.command("eval")
@click.option("--gold", metavar="FILE", help="The same records, rightly labelled.")
@model_option
@device_option
@click.option(
    "--before",
    metavar="FILE",
    help="The same records before correction. Adds the errors fixed and made.",
)
@click.option(
    "--resamples",
    type=click.IntRange(min=0),
    metavar="N",
    default=1000,
    show_default=True,
    help="Bootstrap resamples for the intervals; 0 leaves them out.",
)
@click.option(
    "--seed",
    type=click.IntRange(min=0),
    metavar="N",
    default=0,
    show_default=True,
    help="Seed of the resamples.",
)
@input_options
@quiet_option
def command(
    files: tuple[str, ...],
    read: ReadOptions,
    gold: str | None,
    model: Path | None,
    device: str,
    before: str | None,
    resamples: int,
    seed: int,
    quiet: bool,
) -> None:
    """Measure the labels in FILES, or on stdin, against gold labels.

    With --model, the input is the gold, and the model's predictions are measured.

    Writes one JSON line: strict accuracy, macro and micro precision, recall and F1, their
    bootstrap intervals, and figures for each type. Macro scores average over mentions.

    \b
    Examples:
      cppt eval --gold test.jsonl predictions.jsonl | jq .macro_f1
      cppt eval --model model < test.jsonl
      cppt correct < noisy.jsonl | cppt eval --gold clean.jsonl --before noisy.jsonl
    """
    from cppt_cli.metrics.report import evaluation

    reporter = Reporter(quiet)
    if model:
        if before or (gold and files):
            raise click.UsageError("with --model, give the gold records and nothing else.")
        labels, skipped = _from_model(model, device, [gold] if gold else files, read, reporter)
    elif gold:
        labels, skipped = _from_files(gold, files, before, read)
    else:
        raise click.UsageError("give --gold FILE to measure records, or --model DIR.")
    if not any(labels["gold"]):
        raise InputError(
            f"{display_name(gold or (*files, STDIN)[0])}: there is no labelled mention to measure "
            "against. Give a file of labelled records as the gold."
        )
    result = evaluation(labels["gold"], labels["predicted"], labels.get("before"), seed, resamples)
    result["skipped_records"] = skipped
    with open_output(None) as stdout:
        stdout.write(dump_line(result))
    show_evaluation(reporter, result)


def _from_files(
    gold: str, files: Sequence[str], before: str | None, read: ReadOptions
) -> tuple[Labels, int]:
    from cppt_cli.metrics.alignment import align

    paths = {"gold": [gold], "predicted": list(files or [STDIN])}
    if before is not None:
        paths["before"] = [before]
    if sum(names.count(STDIN) for names in paths.values()) > 1:
        raise InputError("only one input can come from stdin. Name a file for each of the others.")
    aligned = align({role: read_records(names, read) for role, names in paths.items()})
    return aligned.labels, aligned.skipped


def _from_model(
    model: Path, device: str, gold: Sequence[str], read: ReadOptions, reporter: Reporter
) -> tuple[Labels, int]:
    from cppt_cli.jobs.models import open_model, predictions

    opened = open_model(model, device)
    truth, predicted, skipped = predictions(opened, read_records(gold, read), reporter)
    return {"gold": truth, "predicted": predicted}, skipped
