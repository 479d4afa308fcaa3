"""`cppt undo`."""

from collections import Counter
from typing import TYPE_CHECKING

import click

from cppt_cli.cli.help import Grouped
from cppt_cli.cli.options import input_options, output_option, quiet_option
from cppt_cli.cli.selection_options import GROUPS, selection_options, show_selection
from cppt_cli.formats.files import open_records, read_records
from cppt_cli.records.output import refuse_to_wipe
from cppt_cli.records.stream import ReadOptions
from cppt_cli.terminal import Reporter

if TYPE_CHECKING:
    from cppt_cli.correct.selection import Selection


@click.command("undo", cls=Grouped, groups=GROUPS)
@selection_options
@input_options
@output_option
@quiet_option
def command(
    files: tuple[str, ...],
    read: ReadOptions,
    output: str | None,
    quiet: bool,
    selection: Selection,
) -> None:
    """Write corrected records as they were before correction. It needs no model.

    With a filter, only the edits that `diff` lists for it are taken back, and no later `correct`
    makes them again. Labels that were edited by hand stay.

    \b
    Examples:
      cppt undo fixed.jsonl > train.jsonl
      cppt undo fixed.jsonl --kind retype --type ORG -o fixed.jsonl
    """
    from cppt_cli.jobs.undo import undo

    counts = Counter[str]()
    with open_records(output, files, read) as writer:
        results = undo(read_records(files, read), selection, counts)
        writer.writelines(result.as_line() for result in results)
        refuse_to_wipe(output, counts["records"])
    show_selection(Reporter(quiet), "Took back", counts)
