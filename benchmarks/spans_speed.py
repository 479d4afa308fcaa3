"""The span model's time and memory, as whole commands.

    python benchmarks/spans_speed.py DATA WORK [repair] [large] [onnx] [--sentences 250000]

`large` corrects a large file with no model, and `onnx` trains on the same file, unless WORK has its
models already. That file has every distinct English sentence of DATA/ner, with persons,
organizations and locations as the spans.
Where those run out, a sentence comes back with other names of the same types. One span in five
then gets a fault: it is left out, cut short, or given another type.
"""

import argparse
import random
import shutil
import sys
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

from harness import Run, cppt, header, process, read, row, write
from scale import ROOTS, converted

from cppt_cli.formats.files import read_records
from cppt_cli.jobs.sentence_scores import Sentences
from cppt_cli.jobs.span_exports import MOST_FOR_STUDENT
from cppt_cli.models.card import Card
from cppt_cli.models.settings import Settings
from cppt_cli.records.tags import find_spans
from cppt_cli.spans.sampling import sample

STOCK = Path(__file__).with_name("stock.py")
TYPES = {name: root[1:] for root, names in ROOTS.items() for name in names}
LEFT_OUT, CUT_OR_RETYPED = 0.12, 0.08
UNSEEN = 2000
NOTES: list[str] = []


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


def large(args: argparse.Namespace) -> None:
    clean, noisy, source = large_file(args)
    name = f"`correct`, {len(noisy):,} sentences, {sum(len(t) for t, _ in noisy):,} words"
    timed(name, cppt("correct", source, to=(fixed := args.work / "fixed.jsonl")))
    NOTES.append(f"Net fixed in the large file: {net_fixed(noisy, read(fixed), clean):.1f}.")


def onnx(args: argparse.Namespace) -> None:
    """On sentences that the models have no vectors for."""
    clean, noisy, source = large_file(args)
    model, student, stock = (args.work / name for name in ("teacher", "student", "stock"))
    if not model.exists():
        cppt("train", source, "--out", model)
    if not student.exists():
        cppt("export-onnx", "--model", model, "--out", student, "--distill", source)
    if not stock.exists():
        process(sys.executable, STOCK, "export", Settings.backbone, stock)
    scored = args.data / "spans/wikigold-distant/noisy.jsonl"
    timed("stock int8 encoder", process(sys.executable, STOCK, "score", stock, scored))
    # The student has learnt from a sample with the same seed.
    sentences = list(Sentences(read_records([str(source)])))
    learnt = {one.text for one in sample(sentences, MOST_FOR_STUDENT, 0, 0).sentences}
    unseen = islice((at for at, one in enumerate(sentences) if one.text not in learnt), UNSEEN)
    given, right = zip(*((noisy[at], clean[at]) for at in unseen), strict=True)
    # A student that needs its teacher is also measured without, as if it had passed alone.
    alone = shutil.copytree(student, args.work / "alone", dirs_exist_ok=True)
    card = Card.read(alone)
    replace(card, details=card.details | {"teacher": None}).write(alone)
    for name, folder in (("int8", model), ("its student", student), ("the student alone", alone)):
        timed(f"`score --model`, {name}", cppt("score", scored, "--model", folder))
        fixed, twin = (corrected(some, folder, args.work) for some in (given, right))
        changed = sum(len(record["cppt"]["edits"]) for record in twin if "cppt" in record)
        NOTES.append(
            f"{name}, on {len(given):,} unseen sentences: net fixed "
            f"{net_fixed(given, fixed, right):.1f}; edits on their clean twin, "
            f"{changed / sum(len(spans) for _, spans in right):.2%} of its spans."
        )


def corrected(sentences: Sequence, model: Path, work: Path) -> list[dict]:
    source = write(work / "part.jsonl", (in_tags(*sentence) for sentence in sentences))
    cppt("correct", source, "--model", model, to=work / "fixed.jsonl")
    return read(work / "fixed.jsonl")


def net_fixed(noisy: Sequence, fixed: list[dict], clean: Sequence) -> float:
    before = after = 0
    for (_, given), record, (_, right) in zip(noisy, fixed, clean, strict=True):
        before += len({*given} ^ {*right})
        after += len({*find_spans(record["ner_tags"])} ^ {*right})
    return 100 * (before - after) / before


def large_file(args: argparse.Namespace) -> tuple[list, list, Path]:
    """Its sentences as they should be and as they are, each as tokens and spans."""
    chance = random.Random(0)
    clean = recombined(real_sentences(args.data, args.work), args.sentences, chance)
    noisy = [(tokens, damaged(spans, chance)) for tokens, spans in clean]
    return clean, noisy, write(args.work / "large.jsonl", (in_tags(*one) for one in noisy))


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
    parts = {part.__name__: part for part in (repair, large, onnx)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("parts", nargs="*", choices=list(parts))
    parser.add_argument("--sentences", type=int, default=250_000)
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    header("Command", "Processor seconds", "Seconds", "Peak MB")
    for name in args.parts or parts:
        parts[name](args)
    print("", *NOTES, sep="\n")


if __name__ == "__main__":
    main()
