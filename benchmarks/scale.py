"""Time and memory on large inputs, as whole processes.

    python benchmarks/scale.py DATA [--records 250000] [--many-types] [--work DIR]

The input is every distinct labelled mention of DATA's English typing and NER sets, shuffled.
The ChatGPT and gold types of FIGER and OntoNotes stay, and all others become one of four roots.
With --many-types, Ultra-Fine's types stay too, below their roots.
Where the mentions run out, a mention takes the name of another with the same labels.
"""

import argparse
import random
import tempfile
from collections import defaultdict
from itertools import cycle, islice
from pathlib import Path

from harness import cppt, header, parts, read, row, write

CONLL = ("conll03/*", "wiki*/*.conll*", "wnut17/*")
ROOTS = {
    "/person": {"PER", "PERSON", "person"},
    "/location": {"LOC", "GPE", "FAC", "location", "place"},
    "/organization": {"ORG", "organization", "corporation", "group"},
}
SCORED, SHORT = 2_000_000, 5_000


def converted(data: Path, work: Path, shape: str) -> list[Path]:
    """DATA's English NER sets."""
    inputs = [(file,) for pattern in CONLL for file in sorted(data.glob(f"ner/{pattern}"))]
    for text in sorted(data.glob("ner/ontonotes5/*_text.txt")):
        inputs.append((text, "--tags-file", str(text).replace("_text", "_label_true")))
    files = [work / f"converted{number}.jsonl" for number in range(len(inputs))]
    for file, arguments in zip(files, inputs, strict=True):
        cppt("convert", *arguments, "--to", shape, to=file)
    return files


def real_mentions(data: Path, many_types: bool, work: Path) -> list[dict]:
    files = [file for file in sorted(data.glob("typing/*/*.jsonl")) if "authors" not in file.name]
    files += converted(data, work, "mention")
    kept = ("left_context_token", "mention_span", "right_context_token", "y_str")
    records = ({key: record[key] for key in kept} for file in files for record in read(file))
    mapped = (r | {"y_str": shared(r["y_str"], many_types)} for r in records if r["y_str"])
    return list({parts(record): record for record in mapped}.values())


def shared(labels: list[str], many_types: bool) -> list[str]:
    if labels[0].startswith("/"):
        return labels
    roots = [root for root, names in ROOTS.items() if names.intersection(labels)] or ["/other"]
    # Among the sets without paths, only Ultra-Fine gives a mention several types.
    return roots + [f"{roots[0]}/{name}" for name in labels if many_types and len(labels) > 1]


def large_input(data: Path, count: int, many_types: bool, work: Path) -> Path:
    real, chance, names = real_mentions(data, many_types, work), random.Random(0), defaultdict(list)
    print(f"{len(real):,} real mentions, {len({t for r in real for t in r['y_str']}):,} types")
    for record in real:
        names[frozenset(record["y_str"])].append(record["mention_span"])
    distinct = {parts(record): record for record in real}
    while len(distinct) < count:
        record = chance.choice(real)
        record = record | {"mention_span": chance.choice(names[frozenset(record["y_str"])])}
        distinct.setdefault(parts(record), record)
    return write(work / "large.jsonl", chance.sample(list(distinct.values()), count))


def lines(source: Path, count: int, target: Path) -> Path:
    with source.open("rb") as reader, target.open("wb") as writer:
        writer.writelines(islice(cycle(reader), count))
    return target


def measure(name: str, count: int, *args, to: Path | None = None) -> None:
    run = cppt(*args, to=to)
    row(name, f"{count:,}", *run.cells, f"{count / run.seconds:,.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--records", type=int, default=250_000)
    parser.add_argument("--many-types", action="store_true")
    parser.add_argument("--work", type=Path, help="keep the input, model and output here")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        work, count = arguments.work or Path(scratch), arguments.records
        work.mkdir(parents=True, exist_ok=True)
        large, model = (
            large_input(arguments.data, count, arguments.many_types, work),
            work / "model",
        )
        header("Job", "Records", "Seconds", "Peak MB", "Records a second")
        fit = ("correct", large, "--save-model", model)
        measure("`correct` with no model", count, *fit, to=work / "fixed.jsonl")
        for size in (SHORT, 10 * SHORT):
            score = ("score", lines(large, size, work / "part.jsonl"), "--model", model)
            measure("`score` with that model", size, *score, to=work / "scored.jsonl")
        for size in (SCORED // 10, SCORED):
            repeated = lines(work / "scored.jsonl", size, Path(scratch, "repeated.jsonl"))
            measure("`correct` on those scores, repeated", size, "correct", repeated)


if __name__ == "__main__":
    main()
