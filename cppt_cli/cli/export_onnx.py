"""`cppt export-onnx`."""

from dataclasses import replace
from pathlib import Path

import click

from cppt_cli.cli.help import Grouped
from cppt_cli.cli.model_options import FOLDER, device_option, student_option
from cppt_cli.cli.options import layout_options, quiet_option
from cppt_cli.formats.files import read_records
from cppt_cli.records.exact_json import dump_line
from cppt_cli.records.output import open_output
from cppt_cli.records.stream import ReadOptions
from cppt_cli.terminal import Reporter


@click.command("export-onnx", cls=Grouped, groups={"A smaller model": "--distill --student"})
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
@click.option(
    "--distill", is_flag=True, help="Export a small student that learns from the records."
)
@student_option
@device_option
@click.argument("files", nargs=-1, type=click.Path(allow_dash=True))
@layout_options
@quiet_option
def command(
    model: Path,
    out: Path,
    precision: str,
    calibrate: str | None,
    distill: bool,
    student: str,
    device: str,
    files: tuple[str, ...],
    read: ReadOptions,
    quiet: bool,
) -> None:
    """Export a model for fast scoring without torch. Writes one JSON line of parity and speed.

    An export whose decisions differ from torch's is refused. A student learns from the records
    in FILES and --calibrate, or else on stdin.

    \b
    Examples:
      cppt export-onnx --model model --out fast --calibrate train.jsonl
      cppt export-onnx --model model --out small --distill < big.jsonl
    """
    from cppt_cli.jobs.exports import export_onnx, export_student

    reporter, paths = Reporter(quiet), [*files, *filter(None, [calibrate])]
    if distill:
        records = read_records(paths, replace(read, bare=True))
        figures = export_student(model, out, precision, records, student, device, reporter)
        verdict = f"against its teacher, its F1 is {figures['teacher_f1']:.3f}"
    else:
        checks = read_records(paths, read) if paths else None
        figures = export_onnx(model, out, precision, checks, reporter)
        verdict = f"it makes {figures['agreement']:.1%} of torch's decisions"
    with open_output(None) as stdout:
        stdout.write(dump_line(figures))
    reporter.say(f"Saved {out}: {verdict}.")
