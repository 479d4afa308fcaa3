"""Every core command and the Python API on inputs of unusual shapes.

    python benchmarks/wide.py DATA [--backbone NAME|DIR] [--shapes ...]

The default backbone is a tiny random one with BERT's multilingual vocabulary, so that the times
are cppt's own. What a real encoder adds depends only on the number of mentions.
"""

import argparse
import random
import tempfile
import time
from pathlib import Path

from harness import cppt, header, parts, read, row, write

from cppt_cli import api
from cppt_cli.neural.training.hub import silence_libraries

MENTIONS = 12_000
VOCABULARY = "google-bert/bert-base-multilingual-cased"


def tiny_backbone(folder: Path) -> Path:
    from transformers import AutoTokenizer, BertConfig, BertForMaskedLM, set_seed

    silence_libraries()
    set_seed(0)
    (tokenizer := AutoTokenizer.from_pretrained(VOCABULARY)).save_pretrained(folder)
    sizes = {"num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}
    BertForMaskedLM(BertConfig(vocab_size=len(tokenizer), hidden_size=32, **sizes)).save_pretrained(
        folder
    )
    return folder


def documents(records, size: int):
    """`size` one-mention records joined into each text with spans."""
    for at in range(0, len(records), size):
        pieces, spans, length = [], [], 0
        for record in records[at : at + size]:
            left, name, right = parts(record)
            start = length + len(left) + 1
            spans.append({"start": start, "end": start + len(name), "label": record["y_str"][0]})
            pieces.append(f"{left} {name} {right}\n")
            length += len(pieces[-1])
        yield {"text": "".join(pieces), "spans": spans}


def crowded(records, size: int):
    """Sentences that are lists of `size` names."""
    for at in range(0, len(records), size):
        tokens, tags = [], []
        for record in records[at : at + size]:
            words, name = record["mention_span"].split(), record["y_str"][0]
            tokens += [*words, ","]
            tags += [f"B-{name}", *[f"I-{name}"] * (len(words) - 1), "O"]
        yield {"tokens": tokens, "ner_tags": tags}


def shapes(data: Path, work: Path) -> dict:
    typing, chance = data / "typing", random.Random(0)
    plain = [
        r for name in ("figer", "ontonotes") for r in read(typing / name / "train-chatgpt.jsonl")
    ]
    plain = [record for record in plain if record["y_str"] and record["mention_span"]][:MENTIONS]
    types = (typing / "ultrafine" / "types.txt").read_text().split()
    cppt("convert", data / "ner/weibo_zh/weiboNER.conll.train", to=work / "chinese.jsonl")
    return {
        "plain": plain,
        "long-documents": list(documents(plain, 3000)),
        "crowded-sentences": list(crowded(plain, 200)),
        "10331-types": [
            record | {"y_str": sorted({types[at % len(types)], *chance.sample(types[:130], 3)})}
            for at, record in enumerate(plain)
        ],
        "chinese": read(work / "chinese.jsonl"),
    }


def measure(name: str, records: list[dict], backbone: Path | str, work: Path) -> None:
    file, one = write(work / "in.jsonl", records), write(work / "one.jsonl", records[:1])
    model, onnx, scored = work / "model", work / "onnx", work / "scored.jsonl"
    trusted = write(work / "trusted.jsonl", records[: max(len(records) // 120, 1)])
    runs = [
        cppt("train", file, "--out", model, "--backbone", backbone, "--layers", 1, "--epochs", 1),
        cppt("export-onnx", "--model", model, "--out", onnx),
        cppt("score", file, "--model", onnx, to=scored),
        cppt("score", one, "--model", onnx),
        cppt("correct", scored, to=work / "fixed.jsonl"),
        cppt("correct", scored, "--model", onnx, "--trusted", trusted),
        cppt("eval", work / "fixed.jsonl", "--gold", file),
        cppt("check", scored),
        cppt("review", scored, "-o", work / "review.html"),
        cppt("convert", file, "--to", "afet"),
    ]
    started = time.process_time()
    list(api.correct(records, model=onnx))
    seconds = time.process_time() - started
    row(name, *(f"{run.cpu_seconds:.1f} ({run.peak_mb:,.0f})" for run in runs), f"{seconds:.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--backbone")
    parser.add_argument("--shapes", nargs="+")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        backbone = arguments.backbone or tiny_backbone(work / "backbone")
        commands = "train export-onnx score one-record correct trusted eval check review convert"
        header("CPU seconds (peak MB)", *commands.split(), "api.correct")
        for name, records in shapes(arguments.data, work).items():
            if name in (arguments.shapes or [name]):
                measure(name, records, backbone, work)


if __name__ == "__main__":
    main()
