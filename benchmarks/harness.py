"""What the benchmarks share: running cppt as a user would, and printing tables."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

# A process inherits its parent's peak memory, so a small one starts and measures the command.
MEASURE = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
print(time.perf_counter() - started, peak, file=sys.stderr)
"""


class Run(NamedTuple):
    seconds: float
    peak_mb: float


def cppt(*args, to: Path | None = None) -> Run:
    """Run a whole process, with its stdout in the file `to`."""
    command = [sys.executable, "-m", "cppt_cli", *map(str, args)]
    with Path(to or os.devnull).open("wb") as stdout:
        done = subprocess.run(
            [sys.executable, "-c", MEASURE, *command], stdout=stdout, stderr=subprocess.PIPE
        )
    if done.returncode:
        sys.exit(f"failed: {' '.join(command)}\n{done.stderr.decode()}")
    return Run(*map(float, done.stderr.split()[-2:]))


def read(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def write(path: Path, records) -> Path:
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def labels(records) -> list[list[str]]:
    return [record["y_str"] for record in records]


def parts(record: dict) -> tuple[str, str, str]:
    """The left context, the mention and the right context."""
    left, right = (" ".join(record[f"{side}_context_token"]) for side in ("left", "right"))
    return left, record["mention_span"], right


def row(*cells) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*names) -> None:
    print()
    row(*names)
    print("|---" * len(names) + "|")
