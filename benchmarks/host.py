"""What scoring types costs with a network that does nothing, which bounds a GPU's rate.

    python benchmarks/host.py DATA/typing [--repeats 3]

The input is that of gpu.py: FIGER's 9,000 records five times over, of which the judge has seen a
fifth. The network's outputs are made up from the labels, at bert-base's size, and only looked up.
Times are CPU times, the best of the repeats, so give it one thread: OMP_NUM_THREADS=1.
"""

import argparse
import os
import tempfile
import time
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
from harness import header, read, row, without_repeats, write

from cppt_cli import api
from cppt_cli.cli.main import run
from cppt_cli.collector import collecting_rarely
from cppt_cli.judge.arrays import indicator
from cppt_cli.judge.constants import VIEW_WEIGHTS
from cppt_cli.judge.cross_fit import principal_components
from cppt_cli.judge.fit import fit_beliefs
from cppt_cli.judge.hierarchy import Hierarchy
from cppt_cli.judge.readout import build_judge
from cppt_cli.models.card import Card
from cppt_cli.models.sampling import name_groups
from cppt_cli.neural.coprediction.untuned import framing
from cppt_cli.neural.training.backbone import load_backbone
from cppt_cli.neural.training.device import Device
from cppt_cli.records.stream import parse_records
from cppt_cli.scoring.batching import Outputs, equal_length_batches, stack
from cppt_cli.scoring.model import Model

WIDTH, TRAITS = 768, 48


class MadeUp:
    """Each mention has a few traits that follow its labels and its name, but only loosely."""

    def __init__(self, seen: list, hierarchy: Hierarchy) -> None:
        self._rng, names = np.random.default_rng(0), name_groups(seen)
        marked = indicator([hierarchy.given(m.labels) for m in seen], len(hierarchy.types))
        of_types, of_names = self._noise(marked.shape[1], TRAITS), self._noise(len(seen), TRAITS)
        self._traits = marked @ of_types + 2 * of_names[names] + self._noise(len(seen), TRAITS)
        self.hints = self._traits @ of_types.T / TRAITS
        logits = 4 * self.hints + np.log(marked.mean(0))
        self.outputs = Outputs(np.stack([logits, -logits], 1), self.vectors(2 * WIDTH))

    def vectors(self, width: int) -> np.ndarray:
        return self._traits @ self._noise(TRAITS, width) + 16 * self._noise(len(self.hints), width)

    def _noise(self, *shape: int) -> np.ndarray:
        return self._rng.standard_normal(shape, np.float32)


def only_batch(prompts: list) -> None:
    for batch in equal_length_batches(prompts, Device("cuda", None).batch_tokens):
        stack(prompts, batch)


class Idle(Model):
    def __init__(self, seen: list, judge, outputs: Outputs) -> None:
        card = Card(id="0" * 16, types=judge.hierarchy.types, settings={"eps": None})
        encoder = load_backbone(api.Settings.backbone, framing(api.Settings()))[1]
        network = SimpleNamespace(running=lambda: nullcontext(only_batch))
        super().__init__(card, encoder, network, judge)
        self._rows, self._outputs = {(m.text, m.labels): at for at, m in enumerate(seen)}, outputs
        self.looking_up = 0.0

    def _start(self, start, some):
        super()._start(start, some)
        started = time.process_time()
        rows = [self._rows[mention.text, mention.labels] for mention in some]
        outputs = Outputs(*(part[rows] for part in self._outputs))
        self.looking_up += time.process_time() - started
        return lambda: outputs


def fitted(seen: list) -> Idle:
    def timed(step, *inputs):
        started = time.process_time()
        result = step(*inputs)
        row(f"`{step.__name__}`", f"{time.process_time() - started:.1f}")
        return result

    header(f"The judge's fit on {len(seen):,} mentions", "Seconds")
    hierarchy = Hierarchy.of([mention.labels for mention in seen])
    made_up = MadeUp(seen, hierarchy)
    views = made_up.vectors(len(VIEW_WEIGHTS) * WIDTH).reshape(len(seen), -1, WIDTH)
    beliefs = timed(fit_beliefs, seen, hierarchy, timed(principal_components, views), made_up.hints)
    return Idle(seen, timed(build_judge, beliefs, made_up.outputs.features), made_up.outputs)


def jobs(model: Idle, many: list[dict], file: Path) -> dict:
    def command(name: str) -> None:
        with patch("cppt_cli.jobs.scores.open_any_model", return_value=model):
            words = [name, "-q", str(file), "--model", str(file.parent), "-o", os.devnull]
            assert not collecting_rarely(lambda: run(words))

    return {
        "api.score": lambda: [*api.score(many, model=model)],
        "api.correct": lambda: [*api.correct(many, model=model)],
        "cppt score": lambda: command("score"),
        "cppt correct": lambda: command("correct"),
    }


def seconds(work, model: Idle) -> float:
    model.looking_up, started = 0.0, time.process_time()
    work()
    return time.process_time() - started - model.looking_up


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    records = read(arguments.data / "figer" / "train-chatgpt.jsonl")
    model = fitted([record.mentions[0] for record in parse_records(records)])
    many = without_repeats(records)
    header("Job", "Microseconds a record", "Records a second")
    with tempfile.TemporaryDirectory() as scratch:
        for name, work in jobs(model, many, write(Path(scratch, "in.jsonl"), many)).items():
            each = min(seconds(work, model) for _ in range(arguments.repeats)) / len(many)
            row(f"`{name}`", f"{each * 1e6:.0f}", f"{1 / each:,.0f}")


if __name__ == "__main__":
    main()
