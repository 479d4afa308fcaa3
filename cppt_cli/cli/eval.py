"""`cppt eval`: measure labels against gold ones."""

import click

from cppt_cli.cli.options import input_options, quiet_option
from cppt_cli.errors import InputError
from cppt_cli.records.exact_json import dump_line
from cppt_cli.records.output import open_output
from cppt_cli.records.source import STDIN, display_name
from cppt_cli.records.stream import ReadOptions, read_records
from cppt_cli.report.evaluation import show_evaluation
from cppt_cli.report.terminal import Reporter


@click.command("eval")
@click.option("--gold", metavar="FILE", required=True, help="The same records, rightly labelled.")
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
    gold: str,
    before: str | None,
    resamples: int,
    seed: int,
    quiet: bool,
) -> None:
    """Measure the labels in FILES, or on stdin, against gold labels.

    Writes one JSON line: strict accuracy, macro and micro precision, recall and F1, their
    bootstrap intervals, and figures for each type. Macro scores average over mentions.

    \b
    Examples:
      cppt eval --gold test.jsonl predictions.jsonl | jq .macro_f1
      cppt correct < noisy.jsonl | cppt eval --gold clean.jsonl --before noisy.jsonl
    """
    from cppt_cli.metrics.alignment import align
    from cppt_cli.metrics.report import evaluation

    paths = {"gold": [gold], "predicted": list(files or [STDIN])}
    if before is not None:
        paths["before"] = [before]
    if sum(names.count(STDIN) for names in paths.values()) > 1:
        raise InputError("only one input can come from stdin. Name a file for each of the others.")
    aligned = align({role: read_records(names, read) for role, names in paths.items()})
    labels = aligned.labels
    if not any(labels["gold"]):
        raise InputError(
            f"{display_name(gold)}: there is no labelled mention to measure against. "
            "Give --gold a file of labelled records."
        )
    result = evaluation(labels["gold"], labels["predicted"], labels.get("before"), seed, resamples)
    result["skipped_records"] = aligned.skipped
    with open_output(None) as stdout:
        stdout.write(dump_line(result))
    show_evaluation(Reporter(quiet), result)
