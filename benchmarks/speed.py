"""The main job and ONNX scoring against the paper's recipe, in one run.

    python benchmarks/speed.py DATA/typing [--model DIR]

The recipe is fp32 torch on whole sentences in unsorted, padded batches: 16 to train and 32 to
score. Its rates are measured on a sample and extrapolated to three epochs and one scoring pass.
--model is a folder that `cppt train` made from FIGER; without it, one is trained.
"""

import argparse
import random
import tempfile
import time
from pathlib import Path

import torch
from harness import cppt, header, parts, read, row
from transformers import AutoModel, AutoTokenizer

from cppt_cli.denoise.settings import Settings
from cppt_cli.neural.backbone import silence_libraries

BATCHES = 4


def recipe_rate(records, batch_size: int, train: bool) -> float:
    """Records a second. The verbalizer's cost is left out, which favours the recipe."""
    silence_libraries()
    tokenizer = AutoTokenizer.from_pretrained(Settings.backbone)
    model = AutoModel.from_pretrained(Settings.backbone).train(train)
    optimizer = torch.optim.AdamW(model.parameters(), 3e-6)
    sample = random.Random(0).sample(records, batch_size * (BATCHES + 1))
    template = "{0} {1} {2} [SEP] {1} belongs to [MASK] rather than [MASK]"
    prompts = [template.format(*parts(record)) for record in sample]
    for at in range(0, len(prompts), batch_size):
        if at == batch_size:
            started = time.perf_counter()
        inputs = tokenizer(prompts[at : at + batch_size], padding=True, return_tensors="pt")
        with torch.set_grad_enabled(train):
            output = model(**inputs).last_hidden_state
        if train:
            output.square().mean().backward()
            optimizer.step()
            optimizer.zero_grad()
    return batch_size * BATCHES / (time.perf_counter() - started)


def main_job(file: Path, work: Path) -> None:
    run = cppt("correct", "--eps", 0.2, file, to=work / "fixed.jsonl")
    records = read(file)
    assert [*map(parts, read(work / "fixed.jsonl"))] == [*map(parts, records)]
    rates = recipe_rate(records, 16, train=True), recipe_rate(records, 32, train=False)
    show("`correct` on OntoNotes", run, len(records) * (3 / rates[0] + 1 / rates[1]))


def scoring(folder: Path, model: Path | None, work: Path) -> None:
    file, onnx, scored = folder / "train-chatgpt.jsonl", work / "onnx", work / "scored.jsonl"
    if model is None:
        cppt("train", file, "--out", model := work / "model")
    cppt("export-onnx", "--model", model, "--out", onnx)
    run, records = cppt("score", file, "--model", onnx, to=scored), read(file)
    show("int8 `score` on FIGER", run, len(records) / recipe_rate(records, 32, train=False))
    show("`correct` on those scores", cppt("correct", scored))
    (work / "one.jsonl").write_bytes(file.read_bytes().splitlines()[0])
    show("int8 `score`, one record", cppt("score", work / "one.jsonl", "--model", onnx))
    show("`cppt --help`", cppt("--help"))
    header("FIGER test", "Macro F1")
    for name, each in (("torch", model), ("int8", onnx)):
        cppt("eval", folder / "test.jsonl", "--model", each, to=work / "eval.json")
        row(name, f"{read(work / 'eval.json')[0]['macro_f1']:.4f}")


def show(name: str, run, recipe: float | None = None) -> None:
    against = (f"{recipe:,.0f}", f"{recipe / run.seconds:.1f}") if recipe else ("", "")
    row(name, f"{run.seconds:.2f}", f"{run.peak_mb:,.0f}", *against)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--only-scoring", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        header("Job", "Seconds", "Peak MB", "Recipe's seconds", "Times faster")
        if not arguments.only_scoring:
            main_job(arguments.data / "ontonotes" / "train-chatgpt.jsonl", Path(scratch))
        scoring(arguments.data / "figer", arguments.model, Path(scratch))


if __name__ == "__main__":
    main()
