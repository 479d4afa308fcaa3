"""Large inputs: samples, students, and work shared between processes."""

import json
import os
import runpy
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from conftest import make_backbone, make_records, succeeded, with_errors
from in_process import cppt, jsonl

from cppt_cli import api
from cppt_cli.judge.readout import judge_for_student
from cppt_cli.models.folder import check_target
from cppt_cli.neural.export import distill
from cppt_cli.neural.export.other_names import other_names
from cppt_cli.records.mention import Mention
from cppt_cli.records.stream import parse_records
from cppt_cli.scoring import streaming
from cppt_cli.scoring.model import Model


@pytest.fixture(scope="module")
def student(tmp_path_factory):
    """An encoder of another family, without a head."""
    from transformers import AutoModel

    folder = make_backbone(tmp_path_factory.mktemp("student"), "distilbert")
    AutoModel.from_pretrained(folder).save_pretrained(folder)
    return folder


@pytest.fixture(autouse=True)
def short_distilling(monkeypatch):
    monkeypatch.setattr(distill, "_EXAMPLES", 3000)
    monkeypatch.setattr(distill, "_RATE", 2e-3)
    monkeypatch.setattr(distill, "_MOST_LAYERS", 2)


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    (folder := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return lambda: list(folder.glob("cppt-*"))


def errors(records, clean):
    return sum(set(a["y_str"]) != set(b["y_str"]) for a, b in zip(records, clean, strict=True))


def test_a_student_of_unlabelled_records_corrects_new_ones(tmp_path, model, student):
    unlabelled = jsonl(*(record | {"y_str": []} for record in make_records(500, seed=1)))
    options = ("--out", tmp_path / "small", "--distill", "--student", student)
    figures = succeeded(cppt("export-onnx", "--model", model, *options, stdin=unlabelled))
    assert figures.records[0]["teacher_f1"] > 0.9
    card = (tmp_path / "small" / "cppt.json").read_text()
    assert (str(student.parent) in card, json.loads(card)["backbone"]["n_layers"]) == (False, 2)
    noisy = with_errors(clean := make_records(400, seed=2))
    fixed = succeeded(cppt("correct", "--model", tmp_path / "small", stdin=jsonl(*noisy))).records
    assert errors(fixed, clean) < errors(noisy, clean) / 3


def test_other_names_in_the_sentences_are_found():
    text = "Then Ann met Jo van Dam , Émile Roux -LRB- ACME -RRB- and ANN in Oslo , near Oslo ."
    found = [other.text for other in other_names([Mention(text, 5, 8, ("/person",))])]
    assert found == ["Jo", "Dam", "Émile Roux", "ACME", "Oslo"]


def test_a_student_needs_records(tmp_path, model, clean):
    options = ("--model", model, "--out", tmp_path / "small", "--distill")
    result = cppt("export-onnx", *options, stdin=jsonl(*clean[:20]))
    assert (result.code, list(tmp_path.iterdir())) == (2, [])
    assert "100 are needed" in result.err


def test_a_large_input_is_fitted_on_a_sample_and_streamed(tmp_path, fit, student, scratch):
    noisy = with_errors(clean := make_records(1200, seed=3))
    options = ("--sample", 400, "--distill", "--student", student, "--save-model", tmp_path / "m")
    result = succeeded(cppt("correct", *fit, *options, stdin=jsonl(*noisy)))
    assert "a sample of 400 out of 1,200" in result.err
    assert "Scoring with the student" in result.err
    assert errors(result.records, clean) < errors(noisy, clean) / 3
    assert cppt("correct", "--model", tmp_path / "m", stdin=jsonl(*noisy)).out == result.out
    assert scratch() == []


def test_a_student_that_edits_too_much_leaves_the_edits_to_its_teacher(
    tmp_path, fit, student, noisy, monkeypatch
):
    def confused(judge, taught, learnt):
        return judge_for_student(judge, taught[::-1], learnt)

    monkeypatch.setattr(distill, "judge_for_student", confused)
    saved, new = tmp_path / "m", jsonl(*with_errors(make_records(600, seed=4)))
    options = ("--sample", 200, "--distill", "--student", student, "--save-model", saved)
    result = succeeded(cppt("correct", *fit, *options, stdin=new))
    assert "Scoring with the student (with its teacher on doubtful mentions" in result.err
    assert cppt("correct", "--model", saved, stdin=new).out == result.out
    taught = cppt("correct", "--model", saved / "teacher", stdin=new).records
    pairs = zip(result.records, taught, strict=True)
    edits = [(ours["y_str"], theirs["y_str"]) for ours, theirs in pairs if ours["cppt"]["removed"]]
    assert len(edits) > 50
    assert all(ours == theirs for ours, theirs in edits)

    check_target(saved)
    (saved / "teacher" / "notes.txt").touch()
    assert "notes.txt" in cppt("train", "--out", saved, *fit, stdin=jsonl(*noisy)).err
    shutil.rmtree(saved / "teacher")
    refused = cppt("correct", "--model", saved, stdin=new)
    assert (refused.code, "teacher" in refused.err) == (2, True)


def test_a_student_with_other_edits_gives_way(fit, student, noisy, scratch, monkeypatch):
    notes = Model.notes

    def idle_if_student(model, mentions):
        is_student = "student" in model.card.settings
        return [{}] * len(mentions) if is_student else notes(model, mentions)

    monkeypatch.setattr(Model, "notes", idle_if_student)
    result = succeeded(cppt("score", *fit, "--distill", "--student", student, stdin=jsonl(*noisy)))
    assert "The student was refused: on 400 mentions it differs" in result.err
    assert "Scoring with the model in int8" in result.err
    assert (len(result.records), scratch()) == (len(noisy), [])


def test_a_model_that_cannot_be_saved_costs_no_output(tmp_path, fit, noisy, monkeypatch):
    def full(*args):
        raise RuntimeError("Error while serializing: No space left on device (os error 28)")

    monkeypatch.setattr("cppt_cli.models.card.Card.write", full)
    options = ("--save-model", tmp_path / "m", "-o", tmp_path / "fixed.jsonl", "--epochs", 1)
    result = cppt("correct", *fit, *options, stdin=jsonl(*noisy[:150]))
    assert (result.code, [file.name for file in tmp_path.iterdir()]) == (3, ["fixed.jsonl"])
    assert len((tmp_path / "fixed.jsonl").read_bytes().splitlines()) == 150
    assert result.err.endswith(f"{tmp_path / 'm'}: No space left on device.\n")


def test_an_interrupted_export_leaves_no_file(fit, noisy, scratch, monkeypatch):
    def interrupt(*args):
        assert scratch()
        raise KeyboardInterrupt

    monkeypatch.setattr("cppt_cli.neural.export.writer.trace", interrupt)
    result = cppt("correct", *fit, "--sample", 200, stdin=jsonl(*noisy))
    assert (result.code, result.out, scratch()) == (130, b"", [])


def test_repeated_mentions_are_worked_on_once_while_they_are_remembered(monkeypatch):
    distinct = [record | {"mention_span": str(record["id"])} for record in make_records(500)]

    def worked_on():
        seen = []

        def start(mentions):
            seen.extend(mentions)
            return lambda: [mention.text for mention in mentions]

        results = streaming.streamed(parse_records(distinct * 4), start, limit=64)
        assert [texts for _, texts in results] == [[str(at)] for at in range(500)] * 4
        return len(seen)

    assert worked_on() == 500
    monkeypatch.setattr(streaming, "_REMEMBERED_BYTES", 0)
    assert worked_on() == 2000


def test_two_processes_train_one_model(tmp_path, fit, noisy, clean):
    (file := tmp_path / "train.jsonl").write_bytes(jsonl(*noisy))
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    # Accelerate starts several processes only under --multi_gpu; --device decides where they run.
    launch = ["--multi_gpu", "--num_processes", 2, "--main_process_port", port, "-m", "cppt_cli"]
    train = ["train", file, "--out", tmp_path / "m", *fit, "--epochs", 20]
    command = [sys.executable, "-m", "accelerate.commands.launch", *launch, *train]
    environment = os.environ | {"OMP_NUM_THREADS": "1", "GLOO_SOCKET_IFNAME": "lo"}
    done = subprocess.run([*map(str, command)], capture_output=True, env=environment, timeout=300)
    assert done.returncode == 0, done.stderr.decode()
    # One process reports, and an epoch of 22 batches takes 11 steps.
    assert [json.loads(line)["step"] for line in done.stdout.splitlines()][:3] == [11, 22, 33]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["m", "train.jsonl"]
    assert api.evaluate(clean, model=tmp_path / "m")["macro_f1"] > 0.85


def test_the_ray_example_gives_the_results_of_one_process(tmp_path, onnx_model, monkeypatch):
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    ray = pytest.importorskip("ray")
    noisy = with_errors(make_records(300, seed=4))
    noisy[0] |= {"big": 2**70, "note": "a\u2028b\x85c"}
    lines = (json.dumps(record, ensure_ascii=False) + "\r\n" for record in noisy)
    (file := tmp_path / "in.jsonl").write_bytes("".join(lines).encode())
    example = runpy.run_path(Path(__file__).parents[2] / "examples" / "ray_data.py")
    ray.init("local", num_cpus=3, include_dashboard=False, _node_ip_address="127.0.0.1")
    try:
        example["correct"](str(onnx_model), str(file), str(tmp_path / "out"), actors=2, rows=70)
    finally:
        ray.shutdown()
    files = list((tmp_path / "out").iterdir())
    found = [json.loads(line) for file in files for line in file.read_bytes().splitlines()]
    assert len(files) > 1
    assert sorted(found, key=lambda r: r["id"]) == list(api.correct(noisy, model=onnx_model))
