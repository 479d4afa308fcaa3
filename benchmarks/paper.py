"""The first paper's experiments: train a baseline, correct its data, and train a fresh one.

    python benchmarks/paper.py DATA/typing --work DIR [--sets ...] [--rows ...] [--seeds N]

Results are kept in the work folder, so a run can be stopped, continued and extended. The set that
judges a model never chooses its checkpoint.
"""

import argparse
import json
import os
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from harness import cppt, header, row

from cppt_cli.denoise.predictions import predicted_types
from cppt_cli.denoise.settings import Settings
from cppt_cli.metrics.typing import typing_scores
from cppt_cli.neural.fit import Fit
from cppt_cli.records.stream import read_records
from cppt_cli.report.terminal import Reporter


@dataclass(frozen=True)
class Row:
    correct: tuple[str, ...] | None = None
    """Options for `cppt correct`; None leaves the labels as they are."""
    masks: int = 1
    gamma: float = Settings.gamma
    authors: bool = False


PAPER = ("--rule", "paper")
ROWS = {
    "original": Row(),
    "default-rule": Row(()),
    "paper-rule": Row(PAPER),
    "no-recall": Row((*PAPER, "--no-recall")),
    "no-remove": Row((*PAPER, "--no-remove")),
    "co-predict": Row(PAPER, masks=2),
    "authors": Row(authors=True),
    **{f"gamma-{gamma}": Row(masks=2, gamma=gamma) for gamma in (1, 0.1, 0.005)},
    **{f"eps-{eps}": Row((*PAPER, "--eps", str(eps))) for eps in (0.05, 0.2, 0.8)},
}


def mentions(path: Path) -> list:
    return [mention for record in read_records([str(path)]) for mention in record.mentions]


@dataclass
class Dataset:
    name: str
    train: str
    test: str
    eps: float
    """Table 6's margin for these labels."""
    dev: str | None = None
    epochs: int = 1
    data: Path = Path()
    work: Path = Path()

    def file(self, stem: str) -> Path:
        return self.data / self.name / f"{stem}.jsonl"

    @cached_property
    def settings(self) -> Settings:
        # Ultra-Fine's inventory is the types that occur in its three crowd files.
        files = (self.train, self.dev, self.test) if self.dev else ()
        types = sorted(
            {name for stem in files for m in mentions(self.file(stem)) for name in m.labels}
        )
        return Settings(
            epochs=self.epochs, types=dict.fromkeys(types) or None, cache=str(self.work / "cache")
        )

    def labels(self, case: Row, seed: int) -> Path:
        if case.correct is None:
            return self.file(f"{self.train}-corrected-by-authors" if case.authors else self.train)
        scored, fixed = (
            self.work / f"{self.name}.{seed}.scored.jsonl",
            self.work / f"fixed.{os.getpid()}.jsonl",
        )
        if not scored.exists():
            cppt(
                "score",
                self.file(self.train),
                "--epochs",
                self.epochs,
                "--seed",
                seed,
                "--cache",
                self.settings.cache,
                "-o",
                scored,
            )
        margin = ("--eps", self.eps) if case.correct else ()
        cppt("correct", scored, *margin, *case.correct, to=fixed)
        return fixed

    def result(self, name: str, seed: int) -> dict:
        kept, case = self.work / f"{self.name}.{seed}.{name}.json", ROWS[name]
        if not kept.exists():
            kept.write_text(json.dumps(self._measure(case, seed)))
        return json.loads(kept.read_text())

    def _measure(self, case: Row, seed: int) -> dict:
        train, test, curve = mentions(self.labels(case, seed)), mentions(self.file(self.test)), []
        settings = replace(self.settings, single_mask=case.masks == 1, gamma=case.gamma, seed=seed)
        with Fit([m for m in train if m.labels], settings, Reporter()) as fit:
            # Rows differ only in labels, so with the whole file's states they share one cache.
            fit.remember(fit.encoder.encode(mentions(self.file(self.train))))
            fit.tune(mentions(self.file(self.dev)) if self.dev else [], curve.append)
            fit.remember(prompts := fit.encoder.encode(test))
            predicted = predicted_types(fit.network(prompts).logits, fit.types)
        return typing_scores([mention.labels for mention in test], predicted) | {"curve": curve}


DATASETS = [
    Dataset("figer", "train-chatgpt", "test", eps=0.5),
    Dataset("ontonotes", "train-chatgpt", "dev", eps=0.3),
    Dataset("ultrafine", "train", "test", eps=0.8, dev="dev", epochs=3),
]
FIGURES = ("strict_accuracy", "macro_precision", "macro_recall", "macro_f1", "micro_f1")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, required=True)
    names = [dataset.name for dataset in DATASETS]
    parser.add_argument("--sets", nargs="+", choices=names, default=names)
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--epochs", type=int, help="default: 1, and 3 for Ultra-Fine")
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    for dataset in (d for d in DATASETS if d.name in arguments.sets):
        dataset = replace(
            dataset,
            epochs=arguments.epochs or dataset.epochs,
            data=arguments.data,
            work=arguments.work,
        )
        header(dataset.name, *FIGURES, "divergent mentions by epoch")
        for name in arguments.rows:
            if ROWS[name].authors and not dataset.labels(ROWS[name], 0).exists():
                continue
            results = [dataset.result(name, seed) for seed in range(arguments.seeds)]
            figures = 100 * np.array([[result[key] for key in FIGURES] for result in results])
            spreads = [f" ± {s:.1f}" if len(results) > 1 else "" for s in figures.std(0)]
            curve = [line for line in results[0]["curve"] if "divergent" in line]
            row(
                name,
                *(
                    f"{mean:.1f}{spread}"
                    for mean, spread in zip(figures.mean(0), spreads, strict=True)
                ),
                ", ".join(f"{line['epoch']:.2f}: {line['divergent']:.1%}" for line in curve),
            )


if __name__ == "__main__":
    main()
