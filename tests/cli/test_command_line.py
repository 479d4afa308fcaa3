import os
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from in_process import cppt, jsonl, typed

from cppt_cli import __version__, cores, terminal
from cppt_cli.terminal import Reporter

COMMAND = [sys.executable, "-m", "cppt_cli"]
MANY = jsonl(typed("Ada", "PER")) * 5000
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}


@pytest.fixture
def data(tmp_path):
    path = tmp_path / "data.jsonl"
    path.write_bytes(MANY)
    return path


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "cppt_cli", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "convert" in done.stdout and "click" in imported
    assert not imported & {"numpy", "rich", "torch", "orjson"}


def test_a_quiet_training_says_nothing_as_its_process_ends(tmp_path, fit, noisy):
    command = [*COMMAND, "train", "-q", "--out", tmp_path / "m", *map(str, fit), "--epochs", "1"]
    done = subprocess.run(command, input=jsonl(*noisy), capture_output=True, check=True)
    assert done.stderr == b""


def test_exit_codes(monkeypatch):
    assert cppt("--version").out == f"cppt {__version__}\n".encode()
    assert cppt("nonsense").code == cppt("convert", "--to", "nonsense").code == 2
    missing = cppt("convert", "missing.jsonl")
    assert (missing.code, missing.err[:27]) == (2, "missing.jsonl: No such file")
    monkeypatch.setattr("cppt_cli.formats.pipeline.convert", lambda *_: 1 / 0)
    crash = cppt("convert")
    assert crash.code == 3 and "ZeroDivisionError" in crash.err and "Traceback" not in crash.err
    monkeypatch.setenv("CPPT_DEBUG", "1")
    assert "Traceback" in cppt("convert").err


@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.parametrize(
    ("words", "code"), [("convert", 0), ("check --format jsonl --against data.jsonl", 1)]
)
def test_a_closed_pipe_is_quiet_and_keeps_the_verdict(data, words, code, unbuffered):
    command, env = [*COMMAND, *words.split(), data], os.environ | {"PYTHONUNBUFFERED": unbuffered}
    with subprocess.Popen(command, cwd=data.parent, env=env, **PIPES) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", code)


@pytest.mark.parametrize(
    ("words", "code"),
    [
        ("convert data.jsonl --to afet -o out.jsonl", 0),
        ("bias kappa data.jsonl other.jsonl --min-kappa 0.9", 1),
        ("convert missing.jsonl", 2),
        ("convert --nonsense", 2),
    ],
)
def test_closed_stdout_and_stderr_change_no_result(tmp_path, words, code):
    for name, label in (("data", "PER"), ("other", "ORG")):
        (tmp_path / f"{name}.jsonl").write_bytes(jsonl(typed("Ada", label)))
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*COMMAND, *words.split()], cwd=tmp_path, stdout=writer, stderr=writer)
    os.close(writer)
    assert (done.returncode, (tmp_path / "out.jsonl").exists()) == (code, code == 0)


def test_an_error_is_one_line_whatever_the_name():
    assert cppt("convert", "a\n::error::b.jsonl").err.count("\n") == 1
    assert "\n::error" not in cppt("convert", "--field", "a\n::error::b").err


def test_importing_cppt_turns_telemetry_off():
    program = "import cppt_cli, os; print(*(f'{k}={v}' for k, v in os.environ.items()))"
    clean = {name: value for name, value in os.environ.items() if "TELEMETRY" not in name}
    found = subprocess.check_output([sys.executable, "-c", program], env=clean, text=True).split()
    assert {"ORT_DISABLE_TELEMETRY=1", "HF_HUB_DISABLE_TELEMETRY=1"} <= set(found)


@pytest.mark.parametrize(
    ("groups", "files", "threads", "expected"),
    [
        ("0::/", {"cpu.max": "250000 100000"}, "", 3),
        ("0::/a/b", {"a/cpu.max": "200000 100000", "a/b/cpu.max": "max 100000"}, "", 2),
        ("3:cpu,cpuacct:/x", {"cpu/cpu.cfs_quota_us": "50", "cpu/cpu.cfs_period_us": "99"}, "", 1),
        ("1:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "99"}, "many", 64),
        ("0::/", {}, "4,2", 4),
    ],
)
def test_quotas_limit_the_cores(tmp_path, monkeypatch, groups, files, threads, expected):
    for name, content in (files | {"own": groups}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content + "\n")
    monkeypatch.setattr(cores, "_CGROUPS", tmp_path)
    monkeypatch.setattr(cores, "_OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(cores, "_visible_cores", lambda: 64)
    monkeypatch.setenv("OMP_NUM_THREADS", threads)
    assert cores.usable_cores() == expected


def test_a_log_gets_plain_lines_of_progress(capsys, monkeypatch):
    monkeypatch.setattr(terminal, "_SECONDS_BETWEEN_LINES", 0.02)
    logged = ""
    with Reporter().progress("Training", 4) as advance:
        advance(1)
        for _ in range(1000):
            if "left.\n" in (logged := logged + capsys.readouterr().err):
                break
            time.sleep(0.01)
    assert "Training: 1 of 4, about 1 min left.\n" in logged


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_the_old_file(data, number):
    def listen():
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # Background jobs inherit "ignore".

    with subprocess.Popen([*COMMAND, "convert", "-o", data], preexec_fn=listen, **PIPES) as process:
        process.stdin.write(MANY)
        process.stdin.flush()
        while len(list(data.parent.iterdir())) < 2 and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(number)
        assert (process.stderr.read(), process.wait()) == (b"", 128 + number)
    assert list(data.parent.iterdir()) == [data] and data.read_bytes() == MANY


def test_a_write_that_fails_leaves_the_old_file(data):
    def leave_no_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    command = [*COMMAND, "convert", data, "--to", "afet", "-o", data]
    done = subprocess.run(command, capture_output=True, preexec_fn=leave_no_room, check=False)
    assert (done.returncode, done.stderr) == (3, b"cppt: File too large.\n")
    assert list(data.parent.iterdir()) == [data] and data.read_bytes() == MANY


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_behind_stdout(data):
    with Path("/dev/full").open("wb") as full:
        command = [*COMMAND, "check", data]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, check=False)
    assert (done.returncode, done.stderr) == (3, b"cppt: No space left on device.\n")


def test_users_text_stays_text(capsys):
    Reporter().table("[red]Edits", ["type", "n"], [["\x1b[2J", 5], ["北京\n", 120]])
    Reporter(quiet=True).say("unseen")
    assert capsys.readouterr().err.splitlines() == [
        *("[red]Edits", "  type       n", "  \\x1b[2J    5", "  北京\\n   120")
    ]
