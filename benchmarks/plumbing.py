"""Every command that fits no model, on small and large inputs, by the CLI and the Python API.

    python benchmarks/plumbing.py [--records 100000] [--repeats 3] [--only WORD] [--work DIR]

The records are made up from a seed: sentences of 25 tokens on average, a tenth with a wrong label.
The models are tiny and in ONNX, so that the times are cppt's own. Times are CPU times, the best of
the repeats. The CLI's are of the whole process; the API is given dicts, and its time is the call's
alone. The bare loop loads and dumps the same records with orjson, and its multiples hold better
from machine to machine.
"""

import argparse
import random
import sys
import tempfile
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path

from harness import cppt, header, process, row, write

from cppt_cli.neural.training.hub import silence_libraries

FEW, FITTED, CHECKED = 100, 1500, 100
ROOTS, KINDS, WORDS_A_TYPE = ["person", "location", "organization", "event"], 25, 20
BARE_LOOP = """
import orjson, sys
with open(1, "wb") as output:
    for line in open(sys.argv[1], "rb"):
        output.write(orjson.dumps(orjson.loads(line), option=orjson.OPT_APPEND_NEWLINE))
"""
API_CALL = """
import orjson, re, sys, time
from cppt_cli import api
call, names = sys.argv[1], {"api": api}
for name in re.findall(r"\\w+(?=\\.jsonl)", call):
    names[name] = [orjson.loads(line) for line in open(f"{name}.jsonl", "rb")]
started = time.process_time()
eval(call.replace(".jsonl", ""), names)
print(time.process_time() - started)
"""
# A command ends with its input. In a call, a file's name stands for its records.
CASES = {
    **{f"check {name}.jsonl": f"api.check({name}.jsonl)" for name in ("mentions", "tags", "spans")},
    "convert --to jsonl tags.conll": "api.convert('tags.conll')",
    "convert --to conll conll.jsonl": None,
    "convert --to conll tags.jsonl": "api.convert(tags.jsonl, 'out.conll')",
    "convert --to spans tags.jsonl": "api.convert(tags.jsonl, to='spans')",
    "convert --to tags spans.jsonl": "api.convert(spans.jsonl, to='tags')",
    "convert --to afet mentions.jsonl": "api.convert(mentions.jsonl, to='afet')",
    "convert --to csv mentions.jsonl": "api.convert(mentions.jsonl, 'out.csv')",
    "convert --to jsonl mentions.csv": "api.convert('mentions.csv')",
    "convert --to jsonl spans.json": "api.convert('spans.json')",
    **{
        command.replace("X", name): call and call.replace("X", name)
        for name in ("mentions", "tags")
        for command, call in {
            "score --model ../X X.jsonl": "[*api.score(X.jsonl, model='../X')]",
            "predict --replace --model ../X X.jsonl": (
                "[*api.predict(X.jsonl, '../X', replace=True)]"
            ),
            "correct X_scored.jsonl": "[*api.correct(X_scored.jsonl)]",
            "correct --model ../X --trusted X_checked.jsonl X.jsonl": (
                "[*api.correct(X.jsonl, model='../X', trusted=X_checked.jsonl)]"
            ),
            "check X_scored.jsonl": "api.check(X_scored.jsonl)",
            "review X_scored.jsonl": "api.review(X_scored.jsonl, 'out.html')",
            "diff X_fixed.jsonl": "[*api.diff(X_fixed.jsonl)]",
            "undo X_fixed.jsonl": "[*api.undo(X_fixed.jsonl)]",
            "eval --gold X_clean.jsonl --before X.jsonl X_fixed.jsonl": (
                "api.evaluate(X_clean.jsonl, X_fixed.jsonl, before=X.jsonl)"
            ),
            "bias kappa a=X_clean.jsonl b=X.jsonl": None,
            "bias weigh --kappa-d 0.5 --kappa-t X_kappa.jsonl X.jsonl": None,
        }.items()
    },
}
DERIVED = {
    "spans.jsonl": "convert --to spans tags.jsonl",
    "spans.json": "convert --to spacy tags.jsonl",
    "tags.conll": "convert --to conll tags.jsonl",
    "conll.jsonl": "convert --to jsonl tags.conll",
    "mentions.csv": "convert --to csv mentions.jsonl",
    **{
        file.replace("X", name): command.replace("X", name)
        for name in ("mentions", "tags")
        for file, command in {
            "X_scored.jsonl": "score --model ../X X.jsonl",
            "X_fixed.jsonl": "correct X_scored.jsonl",
            "X_kappa.jsonl": "bias kappa a=X_clean.jsonl b=X.jsonl",
        }.items()
    },
}


def vocabulary() -> list[str]:
    """It begins with the words of names: those of each kind of each root."""
    rng = random.Random(0)
    words = ("".join(rng.choices("etaoinshrdlu", k=rng.randint(2, 7))) for _ in range(20_000))
    return list(dict.fromkeys(words))


def made_up(count: int, seed: int, noise: float) -> Iterator[tuple[dict, dict]]:
    """Each sentence as a one-mention record, and as a tagged one with 1.5 mentions on average."""
    rng, words, types = random.Random(seed), vocabulary(), len(ROOTS) * KINDS
    fillers = words[types * WORDS_A_TYPE :]

    def named() -> tuple[list[str], str, int]:
        right, wrong = rng.randrange(types), rng.randrange(types)
        root, kind = divmod(wrong if rng.random() < noise else right, KINDS)
        name = rng.choices(words[right * WORDS_A_TYPE : (right + 1) * WORDS_A_TYPE], k=2)
        return [word.title() for word in name], ROOTS[root], kind

    for number in range(count):
        tokens, (name, root, kind) = rng.choices(fillers, k=rng.randint(10, 40)), named()
        mention = {
            "id": number,
            "left_context_token": tokens[:5],
            "mention_span": " ".join(name),
            "right_context_token": tokens[7:],
            "y_str": [f"/{root}", f"/{root}/kind{kind}"],
        }
        tags = ["O"] * len(tokens)
        for start in rng.sample(range(0, len(tokens) - 1, 3), rng.randint(0, 3)):
            tokens[start : start + 2], root, _ = named()
            tags[start : start + 2] = f"B-{root}", f"I-{root}"
        yield mention, {"tokens": tokens, "ner_tags": tags}


def write_records(count: int, seed: int) -> None:
    for suffix, size, noise in (("", count, 0.1), ("_clean", count, 0), ("_checked", CHECKED, 0)):
        for side, name in enumerate(("mentions", "tags")):
            records = (pair[side] for pair in made_up(size, seed, noise))
            write(Path(f"{name}{suffix}.jsonl"), records)


def write_backbone(folder: str) -> None:
    """A random BERT, but with the words of a type alike, as pre-training would leave them."""
    import torch
    from transformers import BertConfig, BertForMaskedLM, BertTokenizer

    silence_libraries()
    words = [*vocabulary(), "[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    BertTokenizer({word: at for at, word in enumerate(words)}).save_pretrained(folder)
    torch.manual_seed(0)
    sizes = {"num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 32}
    model = BertForMaskedLM(BertConfig(vocab_size=len(words), hidden_size=32, **sizes))
    table = model.get_input_embeddings().weight.data
    for size in (WORDS_A_TYPE, KINDS * WORDS_A_TYPE):
        for group in table[: len(ROOTS) * KINDS * WORDS_A_TYPE].split(size):
            group += 0.05 * torch.randn(table.shape[1])
    model.save_pretrained(folder)


def prepare(counts: list[int]) -> None:
    """Two models, and a folder of inputs for each count. What is already there is kept."""
    if not Path("tags").exists():
        write_backbone("backbone")
        write_records(FITTED, seed=1)
        for name in ("mentions", "tags"):
            fit = "--backbone", "backbone", "--layers", 1, "--device", "cpu"
            cppt("train", f"{name}.jsonl", "--out", f"{name}.torch", *fit)
            cppt("export-onnx", "--model", f"{name}.torch", "--out", name)
    for count in counts:
        if not (folder := Path(str(count))).exists():
            folder.mkdir()
            with chdir(folder):
                write_records(count, seed=2)
                for name, command in DERIVED.items():
                    cppt(*command.split(), to=Path(name))


def api_seconds(call: str) -> float:
    process(sys.executable, "-c", API_CALL, call, to=Path("seconds"))
    return float(Path("seconds").read_text())


def measure(command: str, call: str | None, count: int, repeats: int) -> None:
    words, turns = command.split(), range(repeats)
    records = Path(words[-1].rpartition("=")[2]).with_suffix(".jsonl")
    with chdir(str(FEW)):
        start = min(cppt(*words).cpu_seconds for _ in turns)
    with chdir(str(count)):
        run = min((cppt(*words) for _ in turns), key=lambda run: run.cpu_seconds)
        bare = min(process(sys.executable, "-c", BARE_LOOP, records).cpu_seconds for _ in turns)
        called = min(api_seconds(call) for _ in turns) if call else None
    rates = (
        f"{round(count / took, -2):,.0f}" if took else "" for took in (run.cpu_seconds, called)
    )
    cells = f"{start:.2f}", *rates, f"{run.cpu_seconds / bare:.1f}", f"{run.peak_mb:.0f}"
    row(f"`{command.replace('../', '').replace('.jsonl', '')}`", *cells)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=100_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", default="", help="run the commands that hold this word")
    parser.add_argument("--work", help="a folder that keeps the models and inputs for later runs")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, chdir(options.work or scratch):
        prepare([FEW, options.records])
        columns = "Records/s", "API, records/s", "Time ÷ bare loop", "Peak MB"
        header("Command", f"Seconds for {FEW}", *columns)
        for command, call in CASES.items():
            if options.only in command:
                measure(command, call, options.records, options.repeats)


if __name__ == "__main__":
    main()
