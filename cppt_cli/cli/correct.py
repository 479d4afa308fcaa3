"""`cppt correct`."""

from typing import TYPE_CHECKING

import click

from cppt_cli.cli.help import Grouped
from cppt_cli.cli.model_options import records_for, source_options
from cppt_cli.cli.options import input_options, output_option, quiet_option
from cppt_cli.cli.writing import write_results
from cppt_cli.formats.files import open_records
from cppt_cli.records.stream import ReadOptions
from cppt_cli.terminal import Reporter

if TYPE_CHECKING:
    from cppt_cli.jobs.scores import Source


def _parse_eps(context: click.Context, option: click.Parameter, value: str | None) -> object:
    return value if value in (None, "auto") else click.FloatRange(0, 1)(value, option, context)


@click.command(
    "correct",
    cls=Grouped,
    groups={
        "Options": "--output --trusted --save-model --model --keep-scores",
        "Choosing edits": "--only --min-confidence --no-recall --no-remove --rule --eps",
    },
)
@click.option(
    "--min-confidence",
    type=click.FloatRange(0, 1),
    metavar="P",
    default=0.0,
    help="Make only edits that are at least this sure; leave the rest for review.",
)
@click.option(
    "--eps",
    metavar="E|auto",
    callback=_parse_eps,
    help="In multi-label data, smaller keeps fewer types and larger more; for --rule paper, its "
    "margin. auto needs --trusted.  [default: 0.2]",
)
@click.option(
    "--rule",
    type=click.Choice(["safe", "paper"]),
    default="safe",
    show_default=True,
    help="Edit only what is likely wrong, or change types by the paper's section 3.3.",
)
@click.option("--no-recall", is_flag=True, help="Add no label and no span.")
@click.option("--no-remove", is_flag=True, help="Remove no label and no span.")
@click.option("--keep-scores", is_flag=True, help="Leave the scores in, to correct again later.")
@input_options
@output_option
@quiet_option
@source_options
def command(
    files: tuple[str, ...],
    read: ReadOptions,
    output: str | None,
    quiet: bool,
    source: Source,
    min_confidence: float,
    eps: float | str | None,
    rule: str,
    no_recall: bool,
    no_remove: bool,
    keep_scores: bool,
) -> None:
    """Fix wrong labels and spans, and write the same records with each edit noted under "cppt".

    Scores come from --model, else from the input if it is scored, else from a fit on the input.

    \b
    Examples:
      cat train.jsonl | cppt correct --eps 0.2 > fixed.jsonl
      cppt correct train.jsonl --save-model model -o fixed.jsonl
      cppt correct train.jsonl --model model --trusted checked.jsonl -o fixed.jsonl
    """
    from cppt_cli.correct.closing_lines import show_correction
    from cppt_cli.correct.decide import Scope
    from cppt_cli.correct.rules import Rule
    from cppt_cli.correct.summary import Summary
    from cppt_cli.jobs.filters import Plan, correct

    reporter, summary = Reporter(quiet), Summary()
    margin = eps if isinstance(eps, float) else source.settings.eps_for(rule)
    chosen = Rule(rule, margin, recall=not no_recall, remove=not no_remove)
    scope = Scope(source.only, min_confidence, chosen.recall, chosen.remove)
    plan = Plan(chosen, scope, eps == "auto", keep_scores)
    with records_for(source, files, read) as records:
        target = open_records(output, files, read, needs_notes=keep_scores)
        write_results(correct(records, source, plan, reporter, summary), output, target)
    show_correction(reporter, summary)
