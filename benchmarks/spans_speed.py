"""The span model's time and memory, as whole commands.

    python benchmarks/spans_speed.py DATA WORK [repair] [onnx] [large] [--sentences 250000]

`onnx` uses the model that `repair` saves. `large` is not run unless it is named. Its input is every
distinct English sentence of DATA/ner, with persons, organizations and locations as the spans.
Where those run out, a sentence comes back with other names of the same types. One span in five
then gets a fault: it is left out, cut short, or given another type.
"""

import argparse
import random
import sys
from collections import defaultdict
from itertools import cycle
from pathlib import Path

from harness import Run, cppt, header, process, read, row, write
from scale import ROOTS, converted

from cppt_cli.models.settings import Settings
from cppt_cli.records.tags import find_spans

STOCK = Path(__file__).with_name("stock.py")
TYPES = {name: root[1:] for root, names in ROOTS.items() for name in names}
LEFT_OUT, CUT_OR_RETYPED = 0.12, 0.08


def timed(name: str, run: Run) -> None:
    row(name, f"{run.cpu_seconds:,.1f}", *run.cells)


def repair(args: argparse.Namespace) -> None:
    noisy, trusted = (args.data / f"spans/conll-crowd/{n}.jsonl" for n in ("noisy", "trusted"))
    model = args.work / "model"
    timed("`correct --save-model`", cppt("correct", noisy, "--save-model", model))
    timed(
        "`correct --model --trusted`",
        cppt("correct", noisy, "--model", model, "--trusted", trusted),
    )


def onnx(args: argparse.Namespace) -> None:
    """On sentences that the model has no vectors for."""
    source, taught = (
        args.data / f"spans/{n}/noisy.jsonl" for n in ("wikigold-distant", "conll-crowd")
    )
    model, student, stock = (args.work / name for name in ("model", "student", "stock"))
    process(sys.executable, STOCK, "export", Settings.backbone, stock)
    timed("stock int8 encoder", process(sys.executable, STOCK, "score", stock, source))
    timed("`score --model`, int8", cppt("score", source, "--model", model))
    distil = "export-onnx", "--model", model, "--out", student, "--distill", taught
    timed("`export-onnx --distill`", cppt(*distil))
    timed("`score --model`, its student", cppt("score", source, "--model", student))


def large(args: argparse.Namespace) -> None:
    chance = random.Random(0)
    clean = recombined(real_sentences(args.data, args.work), args.sentences, chance)
    noisy = [(tokens, damaged(spans, chance)) for tokens, spans in clean]
    source = write(args.work / "large.jsonl", (in_tags(*sentence) for sentence in noisy))
    name = f"`correct`, {len(noisy):,} sentences, {sum(len(t) for t, _ in noisy):,} words"
    timed(name, cppt("correct", source, to=(fixed := args.work / "large-fixed.jsonl")))
    found = [(record["tokens"], find_spans(record["ner_tags"])) for record in read(fixed)]
    before, after = (
        sum(len({*spans} ^ {*right}) for (_, spans), (_, right) in zip(side, clean, strict=True))
        for side in (noisy, found)
    )
    print(f"\nNet fixed: {100 * (before - after) / before:.1f} of {before:,} errors.")


def real_sentences(data: Path, work: Path) -> dict:
    """From tokens to spans."""
    return {
        tuple(record["tokens"]): [
            (first, past, TYPES[name])
            for first, past, name in find_spans(record["ner_tags"])
            if name in TYPES
        ]
        for file in converted(data, work, "tags")
        for record in read(file)
    }


def recombined(real: dict, count: int, chance: random.Random) -> list:
    names, found = defaultdict(list), dict(real)
    for tokens, spans in real.items():
        for first, past, name in spans:
            names[name].append(tokens[first:past])
    for tokens, spans in cycle(real.items()):
        if len(found) >= count:
            break
        words, marked, done = [], [], 0
        for first, past, name in spans:
            words += tokens[done:first]
            other, done = chance.choice(names[name]), past
            marked.append((len(words), len(words) + len(other), name))
            words += other
        found.setdefault((*words, *tokens[done:]), marked)
    return chance.sample(list(found.items()), count)


def damaged(spans: list, chance: random.Random) -> list:
    kept = []
    for first, past, name in spans:
        if (lot := chance.random()) < CUT_OR_RETYPED:
            if past - first > 1:
                past -= 1
            else:
                name = chance.choice(sorted({*TYPES.values()} - {name}))
        if lot < 1 - LEFT_OUT:
            kept.append((first, past, name))
    return kept


def in_tags(tokens: tuple, spans: list) -> dict:
    tags = ["O"] * len(tokens)
    for first, past, name in spans:
        tags[first:past] = [f"B-{name}", *[f"I-{name}"] * (past - first - 1)]
    return {"tokens": tokens, "ner_tags": tags}


def main() -> None:
    parts = {part.__name__: part for part in (repair, onnx, large)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("parts", nargs="*", choices=list(parts))
    parser.add_argument("--sentences", type=int, default=250_000)
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    header("Command", "Processor seconds", "Seconds", "Peak MB")
    for name in args.parts or ("repair", "onnx"):
        parts[name](args)


if __name__ == "__main__":
    main()
