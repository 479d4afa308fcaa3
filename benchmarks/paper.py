"""The first paper's experiments: train a baseline, correct its data, and train a fresh one.

    python benchmarks/paper.py DATA/typing --work DIR [--sets ...] [--rows ...] [--seeds N]

Results are kept in the work folder, so a run can be stopped, continued and extended. The set that
judges a model never chooses its checkpoint. The model that corrects has the dataset's preset.
Every layer is trained, as in the paper, which takes a GPU. --layers 4 is what a CPU can do: all
models then have cppt's own schedule, and the preset gives only γ.
"""

import argparse
import json
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from harness import header, read, row, write

from cppt_cli import api
from cppt_cli.jobs.recipe import fitted
from cppt_cli.metrics.typing import typing_scores
from cppt_cli.models.settings import PRESETS
from cppt_cli.monitor import Silent
from cppt_cli.neural.coprediction.tune import tune
from cppt_cli.neural.coprediction.untuned import untuned
from cppt_cli.records.stream import parse_records


@dataclass(frozen=True)
class Row:
    correct: dict | None = None
    """Keywords for `api.correct`; None leaves the labels as they are."""
    gamma: float | None = None
    """If set, the model is like the one that corrects, with this floor, and not the baseline."""
    masks: int = 1


PAPER = {"rule": "paper"}
MAIN_ROWS = {
    "original": Row(),
    "default-rule": Row({"eps": None}),
    "authors": Row(),
    "paper-rule": Row(PAPER),
    "no-recall": Row(PAPER | {"recall": False}),
    "no-remove": Row(PAPER | {"remove": False}),
    "co-predict": Row(PAPER, masks=2),
}
ROWS = MAIN_ROWS | {
    **{f"eps-{eps}": Row(PAPER | {"eps": eps}) for eps in (0.05, 0.1, 0.2, 0.5)},
    **{f"gamma-{gamma}": Row(gamma=gamma) for gamma in (1, 0.1, 0.005)},
}
FIGURES = ("strict_accuracy", "macro_precision", "macro_recall", "macro_f1", "micro_f1")


def mentions(records) -> list:
    return [m for record in parse_records(records) for m in record.mentions if m.labels]


@dataclass
class Dataset:
    name: str
    train: str
    test: str
    eps: float
    """Table 6's margin for these labels."""
    preset: str
    baseline: dict
    options: argparse.Namespace = field(default_factory=argparse.Namespace)

    def file(self, stem: str) -> Path:
        return self.options.data / self.name / f"{stem}.jsonl"

    def kept(self, seed: int, name: str) -> Path:
        return self.options.work / f"{self.name}.{seed}.{name}.json"

    @cached_property
    def authors(self) -> Path:
        return self.file(f"{self.train}-corrected-by-authors")

    def settings(self, seed: int, schedule: dict, **changes) -> api.Settings:
        options, preset = self.options, PRESETS[self.preset]
        on_top = {"gamma": preset["gamma"], "cache": str(options.work / "cache")}
        fixed = {"backbone": options.backbone, "layers": options.layers, "seed": seed}
        chosen = (on_top if options.layers else preset | schedule) | fixed | changes
        return api.Settings.of(**chosen | {"epochs": options.epochs or chosen.get("epochs")})

    def score(self, seed: int) -> None:
        if (kept := self.kept(seed, "scored")).exists():
            return
        records, curve = read(self.file(self.train)), []
        with fitted(
            mentions(records), self.settings(seed, {}), Silent(), (), curve.append
        ) as model:
            self.test_on(model, self.kept(seed, "corrector"), curve=curve)
            write(kept, api.score(records, model=model))

    def measure(self, seed: int, name: str) -> None:
        if (kept := self.kept(seed, name)).exists():
            return
        case, summary = ROWS[name], api.Summary()
        records = read(self.authors if name == "authors" else self.file(self.train))
        if case.correct is not None:
            keywords = {"eps": self.eps, "summary": summary} | case.correct
            records = list(api.correct(read(self.kept(seed, "scored")), **keywords))
        if case.gamma:
            settings = self.settings(seed, {}, gamma=case.gamma)
        else:
            settings = self.settings(seed, self.baseline, single_mask=case.masks == 1)
        with untuned(mentions(records), settings, Silent()) as start:
            # Whole files are the same for every row, so the frozen layers read them only once.
            for stem in (self.train, self.test) if self.options.layers else ():
                start.states.add(start.encoder.encode(mentions(read(self.file(stem)))))
            self.test_on(tune(start, Silent()), kept, changed=summary.changed / len(records))

    def test_on(self, model, kept: Path, **more) -> None:
        test = mentions(read(self.file(self.test)))
        predicted = [*map(list, model.predictions(test, model.outputs(test)))]
        write(kept, [typing_scores([mention.labels for mention in test], predicted) | more])

    def show(self) -> None:
        header(self.name, "Seeds", "Changed", *FIGURES)
        curve = []
        for name in (*ROWS, "corrector"):
            files = sorted(self.options.work.glob(f"{self.name}.*.{name}.json"))
            if not (results := [json.loads(file.read_text()) for file in files]):
                continue
            figures = 100 * np.array([[result[key] for key in FIGURES] for result in results])
            spreads = [f" ± {s:.1f}" if len(results) > 1 else "" for s in figures.std(0)]
            curve = results[0].get("curve", curve)
            row(
                name,
                len(results),
                f"{np.mean([result.get('changed', 0) for result in results]):.1%}",
                *(f"{mean:.1f}{s}" for mean, s in zip(figures.mean(0), spreads, strict=True)),
            )
        shares = ", ".join(f"{line['epoch']:.2f}: {line['divergent']:.1%}" for line in curve)
        print(f"\nMentions on which the corrector's masks diverge, by epoch: {shares}")


BASELINE = {"batch_size": 32, "learning_rate": 4e-5, "dropout": 0.1, "clip": 1.0}
DATASETS = [
    Dataset("figer", "train-chatgpt", "test", 0.5, "wiki", BASELINE | {"epochs": 2}),
    Dataset("ontonotes", "train-chatgpt", "dev", 0.3, "ontonotes", BASELINE | {"epochs": 4}),
    Dataset("ultrafine", "train", "test", 0.8, "ultrafine", BASELINE | {"epochs": 12}),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, required=True)
    names = [dataset.name for dataset in DATASETS]
    parser.add_argument("--sets", nargs="+", choices=names, default=names)
    parser.add_argument("--rows", nargs="*", choices=ROWS, default=list(ROWS))
    parser.add_argument("--seeds", type=int, default=1, help="the sweeps get 1")
    parser.add_argument("--jobs", type=int, default=1, help="trainings at a time")
    parser.add_argument("--backbone", default=api.Settings.backbone)
    parser.add_argument("--layers", type=int, default=0, help="top layers to train; 0 for all")
    parser.add_argument("--epochs", type=int, help="of every model")
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    datasets = [replace(d, options=options) for d in DATASETS if d.name in options.sets]
    runs = [
        (dataset, seed, name)
        for name in options.rows
        for seed in range(options.seeds if name in MAIN_ROWS else 1)
        for dataset in datasets
        if name != "authors" or dataset.authors.exists()
    ]
    with ProcessPoolExecutor(options.jobs, get_context("spawn")) as pool:
        needed = {(d.name, seed): d for d, seed, name in runs if ROWS[name].correct}
        scoring = [pool.submit(dataset.score, seed) for (_, seed), dataset in needed.items()]
        started = [pool.submit(Dataset.measure, *run) for run in runs if not ROWS[run[2]].correct]
        for job in scoring:
            job.result()
        started += [pool.submit(Dataset.measure, *run) for run in runs if ROWS[run[2]].correct]
        for job in started:
            job.result()
    for dataset in datasets:
        dataset.show()


if __name__ == "__main__":
    main()
