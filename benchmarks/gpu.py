"""CUDA against the CPU's results, and against the paper's recipe on the same card.

    python benchmarks/gpu.py DATA/typing [--backbone NAME|DIR]

The input is FIGER's 9,000 records, five times over, with 0 to 4 words added so that no prompt
repeats. Rates leave out start-up and include tokenising.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from harness import header, read, row, without_repeats
from recipe import recipe_rate

from cppt_cli import api
from cppt_cli.monitor import Silent
from cppt_cli.neural.coprediction.network import load_network
from cppt_cli.neural.coprediction.tune import tune
from cppt_cli.neural.coprediction.untuned import untuned
from cppt_cli.neural.export.writer import parity
from cppt_cli.records.stream import parse_records
from cppt_cli.scoring.model import Model

BATCHES, COMPARED = 100, 300


def mentions(records) -> list:
    return [mention for record in parse_records(records) for mention in record.mentions]


def rate(count: int, work) -> float:
    started = time.perf_counter()
    work()
    return count / (time.perf_counter() - started)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--backbone", default=api.Settings.backbone)
    parser.add_argument("--device", default="cuda")
    arguments = parser.parse_args()
    settings = api.Settings(arguments.backbone, device=arguments.device)
    records = read(arguments.data / "figer" / "train-chatgpt.jsonl")
    many = without_repeats(records)
    with tempfile.TemporaryDirectory() as scratch:
        started = time.perf_counter()
        api.train(records, folder := Path(scratch, "model"), settings=settings)
        print(f"`train` on {len(records):,} records: {time.perf_counter() - started:.0f} s")
        model = api.load(folder, settings.device)
        exact = Model.open(folder, lambda card: load_network(folder, card, None))
    exact.network.batch_invariant, some, large = False, mentions(records[:COMPARED]), mentions(many)
    found = model.outputs(some).logits
    print("Against fp32 on the CPU:", parity(exact.outputs(some).logits, found))
    print("Alone as in a batch:", np.array_equal(model.outputs(some[:1]).logits, found[:1]))

    lines: list[dict] = []
    with untuned(large, settings, Silent()) as start:
        tuning = rate(len(large), lambda: tune(start, Silent(), report=lines.append))
    tuning *= lines[-1]["epoch"] * 0.95

    rates = {
        "training, with its evaluations": (tuning, True),
        "scoring: the network": (rate(len(many), lambda: model.outputs(large)), False),
        "scoring: whole records": (rate(len(many), lambda: [*api.score(many, model=model)]), False),
    }
    recipe = {
        train: recipe_rate(many, settings.backbone, train, BATCHES, settings.device)
        for train in (True, False)
    }
    card = torch.cuda.get_device_name() if settings.device == "cuda" else settings.device
    header(card, "Records a second", "The recipe's", "Times faster")
    for name, (ours, train) in rates.items():
        row(name, f"{ours:,.0f}", f"{recipe[train]:,.0f}", f"{ours / recipe[train]:.1f}")


if __name__ == "__main__":
    main()
