"""The main job against the paper's recipe, and scoring against stock int8, in one run.

    python benchmarks/speed.py DATA/typing [main] [scoring] [--earlier DIR] [--model DIR]

The recipe's rates are measured on a sample and extrapolated to three epochs and one scoring pass.
With --earlier, a checkout of another commit runs the main job in the recipe's place.
--model is what `train` made from FIGER, and --student what `export-onnx --distill` made from that.
"""

import argparse
import math
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

from harness import Run, cppt, header, parts, process, read, row
from recipe import recipe_rate

from cppt_cli.cores import usable_cores
from cppt_cli.formats.files import read_records
from cppt_cli.jobs.models import predictions
from cppt_cli.metrics.typing import typing_scores
from cppt_cli.models.folder import FAST_COPY
from cppt_cli.models.settings import Settings
from cppt_cli.monitor import Silent

BATCHES = 8
COLUMNS = ("Seconds", "Peak MB", "Processor seconds", "Times faster")
STOCK = (sys.executable, Path(__file__).with_name("stock.py"))


def cells(run: Run, other: Run) -> tuple:
    return *run.cells, f"{run.cpu_seconds:,.0f}", f"{other.cpu_seconds / run.cpu_seconds:.2f}"


def main_job(file: Path, earlier: Path | None, work: Path) -> None:
    job, records = ("correct", "--eps", 0.2, file.resolve()), read(file)
    run = cppt(*job, to=work / "fixed.jsonl")
    assert [*map(parts, read(work / "fixed.jsonl"))] == [*map(parts, records)]
    if earlier:
        with chdir(earlier):
            other = cppt(*job)
    else:
        train, score = (recipe_rate(records, Settings.backbone, t, BATCHES) for t in (True, False))
        seconds = len(records) * (3 / train + 1 / score)
        other = Run(seconds, math.nan, seconds * usable_cores())
    header("`correct` on OntoNotes", *COLUMNS)
    row(earlier.name if earlier else "the recipe", *cells(other, other))
    row("this commit", *cells(run, other))


def scoring(folder: Path, model: Path | None, student: Path | None, work: Path) -> None:
    file, one = folder / "train-chatgpt.jsonl", work / "one.jsonl"
    one.write_bytes(file.read_bytes().splitlines()[0])
    if model is None:
        cppt("train", file, "--device", "cpu", "--out", model := work / "model")
    process(*STOCK, "export", Settings.backbone, work)
    stock = process(*STOCK, "score", work, file)
    header("`score` on FIGER", *COLUMNS, "One record, s", "Macro F1")
    row("stock int8", *cells(stock, stock), "", "")
    for each in filter(None, (model / FAST_COPY, student)):
        run, single = (cppt("score", source, "--model", each) for source in (file, one))
        cppt("eval", folder / "test.jsonl", "--model", each, to=work / "eval.json")
        f1 = read(work / "eval.json")[0]["macro_f1"]
        row(each.name, *cells(run, stock), f"{single.cpu_seconds:.2f}", f"{f1:.4f}")
    row("fp32 torch", *[""] * 5, f"{fp32_f1(model, folder / 'test.jsonl'):.4f}")


def fp32_f1(folder: Path, test: Path) -> float:
    from cppt_cli.neural.coprediction.network import load_network
    from cppt_cli.scoring.model import Model

    model = Model.open(folder, lambda card: load_network(folder, card, None))
    model.network.batch_invariant = False
    gold, predicted, _ = predictions(model, read_records([str(test)]), Silent())
    return typing_scores(gold, predicted)["macro_f1"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=["main", "scoring"])
    parser.add_argument("--earlier", type=Path)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--student", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if "main" in arguments.parts:
            file = arguments.data / "ontonotes" / "train-chatgpt.jsonl"
            main_job(file, arguments.earlier, Path(scratch))
        if "scoring" in arguments.parts:
            scoring(arguments.data / "figer", arguments.model, arguments.student, Path(scratch))


if __name__ == "__main__":
    main()
