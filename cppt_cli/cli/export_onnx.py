"""`cppt export-onnx`."""

from pathlib import Path

import click

from cppt_cli.cli.model_options import FOLDER
from cppt_cli.cli.options import layout_options, quiet_option
from cppt_cli.records.exact_json import dump_line
from cppt_cli.records.output import open_output
from cppt_cli.records.stream import ReadOptions, read_records
from cppt_cli.report.terminal import Reporter


@click.command("export-onnx")
@click.option("--model", type=FOLDER, metavar="DIR", required=True, help="A folder from `train`.")
@click.option("--out", type=FOLDER, metavar="DIR", required=True, help="The folder to write.")
@click.option(
    "--precision",
    type=click.Choice(["int8", "fp16", "fp32"]),
    default="int8",
    show_default=True,
    help="int8 for CPUs, fp16 for GPUs.",
)
@click.option("--calibrate", metavar="FILE", help="Compare with torch on these records.")
@layout_options
@quiet_option
def command(
    model: Path, out: Path, precision: str, calibrate: str | None, read: ReadOptions, quiet: bool
) -> None:
    """Export a model for fast scoring without torch. Writes one JSON line of parity and speed.

    An export whose decisions differ from torch's is refused.

    \b
    Example:
      cppt export-onnx --model model --out fast --calibrate train.jsonl
    """
    from cppt_cli.jobs.models import export_onnx

    reporter, records = Reporter(quiet), read_records([calibrate], read) if calibrate else None
    figures = export_onnx(model, out, precision, records, reporter)
    with open_output(None) as stdout:
        stdout.write(dump_line(figures))
    reporter.say(
        f"Saved {out}: it makes torch's decisions on {figures['agreement']:.1%} of "
        f"{figures['mentions']:,} mentions."
    )
