"""`cppt score`."""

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


@click.command(
    "score", cls=Grouped, groups={"Options": "--output --save-model --model --trusted --only"}
)
@input_options
@output_option
@quiet_option
@source_options
def command(
    files: tuple[str, ...], read: ReadOptions, output: str | None, quiet: bool, source: Source
) -> None:
    """Add a suspicion to each record, and the scores that `correct`, `review` and `check` use.

    Without --model, a model is fitted on the input. Scored records need no model afterwards.

    \b
    Example:
      cppt score < train.jsonl > scored.jsonl
    """
    from cppt_cli.correct.closing_lines import show_scoring
    from cppt_cli.correct.summary import Summary
    from cppt_cli.jobs.filters import score

    reporter, summary = Reporter(quiet), Summary()
    with records_for(source, files, read) as records:
        target = open_records(output, files, read, needs_notes=True)
        write_results(score(records, source, reporter, summary), output, target)
    show_scoring(reporter, summary)
