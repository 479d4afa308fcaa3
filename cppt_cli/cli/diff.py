"""`cppt diff`."""

import os
import sys
from collections import Counter
from itertools import chain
from typing import TYPE_CHECKING

import click

from cppt_cli.cli.help import Grouped
from cppt_cli.cli.options import input_options, output_option, quiet_option, refuse_to_replace
from cppt_cli.cli.selection_options import GROUPS, selection_options, show_selection
from cppt_cli.formats.files import read_records
from cppt_cli.records.exact_json import dump_line
from cppt_cli.records.output import open_output
from cppt_cli.records.stream import ReadOptions
from cppt_cli.terminal import Reporter

if TYPE_CHECKING:
    from cppt_cli.correct.selection import Selection


@click.command("diff", cls=Grouped, groups=GROUPS)
@click.option(
    "--format",
    "layout",
    type=click.Choice(["text", "jsonl", "csv"]),
    help="Each edit in its sentence, or one line or row an edit.  [default: by the name after -o, "
    "else text]",
)
@click.option("--suspected", is_flag=True, help="Show the edits that were left for review instead.")
@click.option(
    "--color",
    type=click.Choice(["auto", "always", "never"]),
    default="auto",
    show_default=True,
    help="auto colours only on a terminal.",
)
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
    layout: str | None,
    suspected: bool,
    color: str,
) -> None:
    """Show the edits in records that `correct` wrote.

    \b
    Examples:
      cppt diff fixed.jsonl --kind remove --max-confidence 0.8
      cppt diff fixed.jsonl -o edits.csv
    """
    from cppt_cli.correct.listing import COLUMNS
    from cppt_cli.jobs.diff import diff

    refuse_to_replace(output, files)
    layout = layout or (output or "").lower().removesuffix(".gz").rpartition(".")[2]
    counts = Counter[str]()
    edits = diff(read_records(files, read), selection, suspected, counts)
    with open_output(output) as writer:
        if layout == "jsonl":
            writer.writelines(dump_line(edit.as_json()) for edit in edits)
        elif layout == "csv":
            from cppt_cli.formats.table_cells import csv_lines

            writer.writelines(csv_lines(chain([COLUMNS], (edit.as_row() for edit in edits))))
        else:
            on_terminal = output in (None, "-") and sys.stdout.isatty()
            auto = on_terminal and not os.environ.get("NO_COLOR")
            coloured = auto if color == "auto" else color == "always"
            writer.writelines(edit.as_text(coloured).encode() for edit in edits)
    show_selection(Reporter(quiet), "Listed", counts)
