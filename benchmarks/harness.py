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
code = subprocess.run(sys.argv[1:]).returncode
seconds, usage = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
print(seconds, usage.ru_maxrss / 1024, usage.ru_utime + usage.ru_stime, file=sys.stderr)
sys.exit(code)
"""


class Run(NamedTuple):
    seconds: float
    peak_mb: float
    cpu_seconds: float

    @property
    def cells(self) -> tuple[str, str]:
        return f"{self.seconds:,.{2 if self.seconds < 10 else 0}f}", f"{self.peak_mb:,.0f}"


def cppt(*args, to: Path | None = None) -> Run:
    return process(sys.executable, "-m", "cppt_cli", *args, to=to)


def process(*args, to: Path | None = None) -> Run:
    """Run a whole process, with its stdout in the file `to`."""
    command = [*map(str, args)]
    with Path(to or os.devnull).open("wb") as stdout:
        done = subprocess.run(
            [sys.executable, "-c", MEASURE, *command], stdout=stdout, stderr=subprocess.PIPE
        )
    # `check` exits with 1 for a finding.
    if done.returncode not in (0, int("check" in command)):
        sys.exit(f"failed: {' '.join(command)}\n{done.stderr.decode()}")
    return Run(*map(float, done.stderr.split()[-3:]))


def read(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def write(path: Path, records) -> Path:
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def without_repeats(records: list[dict], copies: int = 5) -> list[dict]:
    """Copies of one-mention records, each with one more word, so that no prompt repeats."""
    return [
        record | {"left_context_token": [*record["left_context_token"], *["the"] * copy]}
        for copy in range(copies)
        for record in records
    ]


def labels(records) -> list[list[str]]:
    return [record["y_str"] for record in records]


def parts(record: dict) -> tuple[str, str, str]:
    """The left context, the mention and the right context."""
    left, right = (" ".join(record[f"{side}_context_token"]) for side in ("left", "right"))
    return left, record["mention_span"], right


def whole_prompt(record: dict) -> str:
    """The paper's prompt, on the whole sentence."""
    return "{0} {1} {2} [SEP] {1} belongs to [MASK] rather than [MASK]".format(*parts(record))


def row(*cells) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*names) -> None:
    print()
    row(*names)
    print("|---" * len(names) + "|")
