"""Rates and peak memory of `cppt check` and `cppt convert`, as whole processes.

    python benchmarks/plumbing.py [--records 250000] [--repeats 3]

The records are made up from a seed: sentences of 25 tokens on average. Times are CPU times, the
best of the repeats. Each is also given as a multiple of a bare orjson loop that loads and dumps
the same records as JSONL in the same run, which holds better from machine to machine.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import orjson

CPPT = [sys.executable, "-m", "cppt_cli"]
BARE_LOOP = """
import orjson, sys
with open(1, "wb") as output:
    for line in open(sys.argv[1], "rb"):
        output.write(orjson.dumps(orjson.loads(line), option=orjson.OPT_APPEND_NEWLINE))
"""
# The command, its input, and the JSONL file that holds the same records.
CASES = [
    ("check", "mention.jsonl", "mention.jsonl"),
    ("check", "tags.jsonl", "tags.jsonl"),
    ("check", "spans.jsonl", "spans.jsonl"),
    ("convert --to jsonl", "tags.conll", "conll.jsonl"),
    ("convert --to conll", "conll.jsonl", "conll.jsonl"),
    ("convert --to conll", "tags.jsonl", "tags.jsonl"),
    ("convert --to spans", "tags.jsonl", "tags.jsonl"),
    ("convert --to tags", "spans.jsonl", "spans.jsonl"),
    ("convert --to afet", "mention.jsonl", "mention.jsonl"),
    ("convert --to csv", "mention.jsonl", "mention.jsonl"),
    ("convert --to jsonl", "mention.csv", "mention.jsonl"),
    ("convert --to jsonl", "spacy.json", "spans.jsonl"),
]
DERIVED = [
    ("tags.jsonl", "spans", "spans.jsonl"),
    ("tags.jsonl", "spacy", "spacy.json"),
    ("tags.jsonl", "conll", "tags.conll"),
    ("tags.conll", "jsonl", "conll.jsonl"),
    ("mention.jsonl", "csv", "mention.csv"),
]


def made_up(count: int) -> Iterator[tuple[dict, dict]]:
    """Each sentence as a one-mention record, and as a tagged one with 1.5 mentions on average."""
    rng = random.Random(0)
    words = ["".join(rng.choices("etaoinshrdlu", k=rng.randint(2, 7))) for _ in range(20_000)]
    for number in range(count):
        tokens = rng.choices(words, k=rng.randint(10, 40))
        parent = f"/{rng.choice(['person', 'location', 'organization', 'event'])}"
        mention = {
            "id": number,
            "left_context_token": tokens[:5],
            "mention_span": " ".join(tokens[5:7]),
            "right_context_token": tokens[7:],
            "y_str": [parent, f"{parent}/kind{rng.randrange(25)}"],
        }
        tags = ["O"] * len(tokens)
        for start in rng.sample(range(0, len(tokens) - 1, 2), rng.randint(0, 3)):
            name = rng.choice(["PER", "LOC", "ORG", "MISC"])
            tags[start : start + 2] = f"B-{name}", f"I-{name}"
        yield mention, {"tokens": tokens, "ner_tags": tags}


def write_inputs(folder: Path, count: int) -> None:
    with (folder / "mention.jsonl").open("wb") as one, (folder / "tags.jsonl").open("wb") as two:
        for mention, tagged in made_up(count):
            one.write(orjson.dumps(mention) + b"\n")
            two.write(orjson.dumps(tagged) + b"\n")
    for source, target, name in DERIVED:
        command = [*CPPT, "convert", "-q", source, "--to", target, "-o", name]
        subprocess.run(command, cwd=folder, check=True)


def measure(command: list[str], folder: Path) -> tuple[float, float]:
    """CPU seconds and peak megabytes."""
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed")
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return usage.ru_utime + usage.ru_stime, megabytes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=250_000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    print("| Command | Input | Records/s | Time ÷ bare loop | Peak MB |\n|---|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_inputs(folder, options.records)
        for words, source, twin in CASES:
            runs, bare = [], []
            for _ in range(options.repeats):
                runs.append(measure([*CPPT, *words.split(), "-q", source], folder))
                bare.append(measure([sys.executable, "-c", BARE_LOOP, twin], folder))
            seconds, megabytes = min(runs)
            rate, ratio = round(options.records / seconds, -3), seconds / min(bare)[0]
            cells = f"`{words}` | {source} | {rate:,.0f} | {ratio:.1f} | {megabytes:.0f}"
            print(f"| {cells} |", flush=True)


if __name__ == "__main__":
    main()
