"""The source probe, the LLM probe and the ablation of two-stage tuning.

    python benchmarks/bias_tuning.py DATA WORK

DATA holds the public datasets under the paths in `GROUPS`. Each step's output stays in WORK, so a
second run does only what is left.
"""

import argparse
import json
import random
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import fmean
from threading import Semaphore
from typing import NamedTuple

from harness import cppt, header, read, row, write


class Published(NamedTuple):
    train: str
    test: str
    kappa_d: float
    """The paper's Table 8, measured with GPT-4."""


GROUPS = {
    "entities": {
        "conll03": Published("ner/conll03/eng.testa", "ner/conll03/eng.testb", -0.350),
        "ontonotes": Published(
            "ner/ontonotes5/valid_text.txt", "ner/ontonotes5/test_text.txt", -0.594
        ),
        "wikiann": Published("ner/wikiann_en/train.conllu", "ner/wikiann_en/test.conllu", -0.409),
        "wikineural": Published(
            "ner/wikineural_en/val.conllu", "ner/wikineural_en/test.conllu", -0.293
        ),
    },
    "relations": {
        "conll04": Published(
            "relations/conll04/conll04_train.json", "relations/conll04/conll04_test.json", -0.701
        ),
        # The paper's NYT10, which has the same 24 relations.
        "nyt24": Published(
            "relations/nyt24/dev_triples.json", "relations/nyt24/test_triples.json", -0.799
        ),
    },
}
# As in the paper's Table 9, OntoNotes' GPE is a type of its own and WikiNEuRal has no MISC.
TYPE_MAP = """
person = PER, PERSON
organization = ORG
location = LOC
place_lived = Live_In, /people/person/place_lived
works_for = Work_For, /business/person/company
[wikineural]
- = MISC
"""
SHARED = {"person", "organization", "location", "place_lived", "works_for"}
TYPE_AT = {"entities": ("spans", 2), "relations": ("triples", 1)}
POOL = 100
"""Texts of each training file that no model is trained on, for κ_T."""
METHODS = {
    "plain": "Fine-tuning",
    "tags": "Source tags only",
    "aware": "Bias-aware",
    "lora": "LoRA",
    "plain-lora": "Fine-tuning + LoRA",
    "aware-lora": "Bias-aware + LoRA",
}
PARTS = ("plain", "aware", "tags", "probe-source", "probe-llm")
"""`plain` and `aware` include their second stage, and `aware` the LoRA-only models."""


def together(*jobs) -> None:
    """Each job is a function and its arguments."""
    with ThreadPoolExecutor(len(jobs) or 1) as pool:
        for future in [pool.submit(*job) for job in jobs]:
            future.result()


def chosen(task: str, options: argparse.Namespace) -> dict[str, Published]:
    return {name: own for name, own in GROUPS[task].items() if name in options.datasets}


def prepare(task: str, options: argparse.Namespace) -> None:
    """Samples of each dataset, with nothing but the text and the labels."""
    from cppt_cli.extract.datasets import Sources
    from cppt_cli.extract.type_map import read_type_map

    folder = options.work / "data"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "types.map").write_text(TYPE_MAP)
    sources, whole = Sources({}, read_type_map(str(folder / "types.map"))), folder / "whole.jsonl"
    for name, published in chosen(task, options).items():
        for part, size in (("test", options.test), ("train", POOL + options.train)):
            if (folder / f"{name}.{part}.jsonl").exists():
                continue
            path = options.data / getattr(published, part)
            tags = path.with_name(path.name.replace("_text", "_label_true"))
            cppt("convert", path, *(("--tags-file", tags) if tags != path else ()), to=whole)
            documents = sources.documents(name, str(whole))
            if part == "train":
                tested = {record["text"] for record in read(folder / f"{name}.test.jsonl")}
                documents = [document for document in documents if document.text not in tested]
            records = [as_record(document, task) for document in documents]
            if options.shared:
                records = [*with_shared_types(records, task)]
            records = random.Random(0).sample(records, min(size, len(records)))
            if part == "train":
                write(folder / f"{name}.pool.jsonl", ({"text": r["text"]} for r in records[:POOL]))
                records = records[POOL:]
            write(folder / f"{name}.{part}.jsonl", records)
    whole.unlink(missing_ok=True)


def as_record(document, task: str) -> dict:
    labels = {"spans": document.spans} if task == "entities" else {"triples": document.triples}
    return {"text": document.text} | {k: [item[:3] for item in v] for k, v in labels.items()}


def with_shared_types(records: list[dict], task: str):
    key, at = TYPE_AT[task]
    for record in records:
        if kept := [item for item in record[key] if item[at] in SHARED]:
            yield record | {key: kept}


class Experiment:
    def __init__(self, task: str, options: argparse.Namespace, slots: Semaphore) -> None:
        self.task, self.options, self.slots = task, options, slots
        self.names = list(chosen(task, options))
        self.data, self.work = options.work / "data", options.work / f"{task}-{options.seed}"
        self.work.mkdir(exist_ok=True)
        self.backbone = "--backbone", options.backbone
        self.tuning = "--task", task, "--seed", options.seed

    def step(self, name: str, *args) -> Path:
        done = self.work / f"{name}.jsonl"
        if not done.exists():
            with self.slots:
                run = cppt(*args, "-q", to=done.with_suffix(".tmp"))
            done.with_suffix(".tmp").rename(done)
            print(f"{self.task} {name}: {run.seconds:.0f} s", file=sys.stderr, flush=True)
        return done

    def file(self, name: str, part: str) -> Path:
        return self.data / f"{name}.{part}.jsonl"

    def named(self, part: str) -> list[str]:
        return [f"{name}={self.file(name, part)}" for name in self.names]

    def test(self, method: str, model: Path, name: str) -> None:
        gold = "--task", self.task, self.file(name, "test")
        self.step(f"score.{method}.{name}", "eval", "--model", model, "--adapter", name, *gold)

    def adapt(self, method: str, model: Path, name: str, *more) -> None:
        train = f"{name}={self.file(name, 'train')}"
        adapt = "bias", "adapt", "--model", model, *self.tuning, *more, train
        self.step(f"adapt.{method}.{name}", *adapt)

    def tune(self, method: str, *args, adapted: bool = True) -> None:
        model = self.work / method
        self.step(
            f"tune.{method}", "bias", "tune", "--out", model, *self.backbone, *self.tuning, *args
        )

        def second_stage(name: str) -> None:
            # A folder of links, so that the first stage is tested without adapters meanwhile.
            own = self.work / f"{method}-lora.{name}"
            own.mkdir(exist_ok=True)
            for file in model.iterdir():
                if not (own / file.name).exists():
                    (own / file.name).hardlink_to(file)
            self.adapt(f"{method}-lora", own, name)
            self.test(f"{method}-lora", own, name)

        second = [(second_stage, name) for name in self.names if adapted]
        together(*second, *((self.test, method, model, name) for name in self.names))

    def bias_aware(self) -> None:
        """κ_T is the agreement of the adapters that have each seen one dataset alone."""
        texts = (record for name in self.names for record in read(self.file(name, "pool")))
        pool = write(self.work / "pool.jsonl", texts)

        def rate(name: str) -> None:
            model = self.work / f"lora.{name}"
            self.adapt("lora", model, name, *self.backbone)
            self.step(f"pool.{name}", "extract", "--model", model, "--adapter", name, pool)

        together(*((rate, name) for name in self.names))
        raters = (f"{name}={self.work / f'pool.{name}.jsonl'}" for name in self.names)
        kappas = self.step("kappa", "bias", "kappa", *self.shared_only(), *raters)
        weighed = []
        for name, published in chosen(self.task, self.options).items():
            kappa_d = self.options.kappa_d or published.kappa_d
            weigh = "bias", "weigh", "--name", name, "--kappa-d", kappa_d, "--kappa-t", kappas
            weighed.append(f"{name}={self.step(f'weigh.{name}', *weigh, self.file(name, 'train'))}")
        tests = ((self.test, "lora", self.work / f"lora.{name}", name) for name in self.names)
        together((self.tune, "aware", *weighed), *tests)

    def shared_only(self) -> tuple:
        return "--task", self.task, "--map", self.work / "shared.map"

    def run(self) -> None:
        key, at = TYPE_AT[self.task]
        files = (self.file(name, part) for name in self.names for part in ("train", "test"))
        types = {item[at] for file in files for record in read(file) for item in record[key]}
        (self.work / "shared.map").write_text("".join(f"- = {name}\n" for name in types - SHARED))
        train = self.named("train")
        tests = [word for named in self.named("test") for word in ("--test", named)]
        source = *self.backbone, *self.tuning, *self.shared_only(), "--epochs", 2, *tests, *train
        llm = "--llm", self.options.llm or self.options.backbone, "--max-tokens", 128, "--no-cache"
        jobs = {
            "plain": (self.tune, "plain", "--plain", *train),
            "aware": (self.bias_aware,),
            "tags": (lambda: self.tune("tags", "--no-rewards", *train, adapted=False),),
            "probe-source": (self.step, "probe-source", "bias", "probe-source", *source),
            "probe-llm": (self.step, "probe-llm", "bias", "probe-llm", *llm, *train),
        }
        together(*(jobs[part] for part in self.options.parts))

    def results(self, step: str) -> list[dict]:
        """The first line of each dataset's step, or nothing if any is still to be run."""
        files = [self.work / f"{step}.{name}.jsonl" for name in self.names]
        return [read(file)[0] for file in files] if all(map(Path.exists, files)) else []

    def show(self) -> None:
        header(f"F1 of {self.task}", *self.names, "mean", "malformed")
        for method, title in METHODS.items():
            if lines := self.results(f"score.{method}"):
                f1 = [100 * line["f1"] for line in lines]
                malformed = sum(line["malformed"] for line in lines)
                row(title, *(f"{one:.1f}" for one in (*f1, fmean(f1))), malformed)
        if self.results("weigh"):
            weighed = (read(self.work / f"weigh.{name}.jsonl") for name in self.names)
            rewards = (fmean(record["cppt"]["reward"] for record in own) for own in weighed)
            row("Mean reward", *(f"{reward:.2f}" for reward in rewards), "", "")
            kappas = (line for line in read(self.work / "kappa.jsonl") if line["scope"] == "type")
            print("\nκ_T:", json.dumps({line["type"]: line["kappa_t"] for line in kappas}))
        for probe, key in (("probe-source", "source"), ("probe-llm", "shots")):
            if (file := self.work / f"{probe}.jsonl").exists():
                lines = read(file)
                header(f"F1 by {key}", *self.names)
                for value in dict.fromkeys(line[key] for line in lines):
                    row(value, *(f"{100 * line['f1']:.1f}" for line in lines if line[key] == value))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--backbone", default="google/flan-t5-small")
    parser.add_argument("--llm", help="a local model for probe-llm (default: the backbone)")
    parser.add_argument("--kappa-d", help="output of probe-llm, in place of the paper's figures")
    names = [name for group in GROUPS.values() for name in group]
    parser.add_argument("--datasets", nargs="+", choices=names, default=names)
    parser.add_argument("--parts", nargs="*", choices=PARTS, default=PARTS)
    parser.add_argument("--shared", action="store_true", help="only the shared types' texts")
    parser.add_argument("--train", type=int, default=2000, help="texts of each dataset")
    parser.add_argument("--test", type=int, default=1000, help="texts of each dataset")
    parser.add_argument("--seed", type=int, default=0, help="of training; the samples are fixed")
    parser.add_argument("--jobs", type=int, default=1, help="commands at once")
    options = parser.parse_args()
    tasks = [task for task in GROUPS if chosen(task, options)]
    for task in tasks:
        prepare(task, options)
    slots = Semaphore(options.jobs)
    experiments = [Experiment(task, options, slots) for task in tasks]
    together(*((experiment.run,) for experiment in experiments))
    for experiment in experiments:
        experiment.show()


if __name__ == "__main__":
    main()
